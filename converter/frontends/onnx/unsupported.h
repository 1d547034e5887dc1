#pragma once

#include <string>

#include "converter/frontends/onnx/model.h"

namespace rt::converter::onnx {

/// Whether the model has an unsupported operator outside its branches. One inside a branch matters
/// only if that branch is taken, which lowering finds out.
bool needs_unsupported(const Model& model);
/// One message that lists every unsupported operator, each with the name of a node.
std::string describe_unsupported(const Model& model);

}  // namespace rt::converter::onnx
