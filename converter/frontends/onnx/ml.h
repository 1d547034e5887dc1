// The domain ai.onnx.ml, in which skl2onnx writes scikit-learn's models.
#pragma once

#include "converter/frontends/onnx/operators.h"

namespace rt::converter::onnx {

inline constexpr std::string_view kMlDomain = "ai.onnx.ml";

Operators ml_preprocessing_operators();
Operators ml_model_operators();

/// A graph has no strings. Where a classifier gives the name of a class, this makes it give the
/// index, and puts the names into the model's metadata as its labels.
void number_classes(Model& model);

}  // namespace rt::converter::onnx
