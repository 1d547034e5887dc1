// Text about a model, for tables and messages.
#pragma once

#include <string>
#include <string_view>

#include "rt/model.h"
#include "rt/tensor.h"

namespace rt::tool {

/// Such as "[1, 3, 224, 224]".
std::string describe(const Shape& shape);
/// Such as "input_ids: int64 [1, sequence_length=1:256]".
std::string describe(const PortInfo& port);
/// A name from a model, without the control characters that a terminal would act on.
std::string printable(std::string_view name);

}  // namespace rt::tool
