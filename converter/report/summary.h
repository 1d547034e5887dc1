#pragma once

#include <string>

#include "converter/quantize/outcome.h"
#include "rt/model.h"

namespace rt::converter::report {

/// The indented lines that end a conversion. They stay few however large the model is.
std::string summary(const Model& model, const Outcome& outcome);

}  // namespace rt::converter::report
