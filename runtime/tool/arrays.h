// NumPy makes arrays of float64 and int64, or on some systems int32, unless it is told otherwise.
#pragma once

#include <string>

#include "rt/model.h"
#include "runtime/files/npy.h"

namespace rt::tool {

/// Reads an .npy for an input. An array of one of NumPy's default types is converted to the input's
/// type, and any other is left as it is. A float may be rounded to another float; for any other
/// change of a value this throws std::runtime_error.
io::Array read_array_for(const PortInfo& input, const std::string& file);

}  // namespace rt::tool
