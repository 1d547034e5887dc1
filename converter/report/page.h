#pragma once

#include <string>
#include <string_view>

#include "converter/convert.h"
#include "rt/model.h"

namespace rt::converter::report {

/// The HTML that --report writes. It has no script and loads nothing. `model` is the file that was
/// made of the conversion's graph.
std::string page(std::string_view title, const Conversion& conversion, const Model& model);

}  // namespace rt::converter::report
