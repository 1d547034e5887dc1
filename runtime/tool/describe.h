// Text about a model, for tables and messages.
#pragma once

#include <string>

#include "rt/model.h"
#include "rt/tensor.h"
#include "runtime/files/printable.h"

namespace rt::tool {

using io::printable;

/// Such as "[1, 3, 224, 224]".
std::string describe(const Shape& shape);
/// Such as "input_ids: int64 [1, sequence_length=1:256]".
std::string describe(const PortInfo& port);

}  // namespace rt::tool
