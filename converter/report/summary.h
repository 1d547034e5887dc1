#pragma once

#include <string>

#include "converter/convert.h"
#include "rt/model.h"

namespace rt::converter::report {

/// The indented lines that end a conversion. They stay few however large the model is.
std::string summary(const Model& model, const Conversion& conversion);

}  // namespace rt::converter::report
