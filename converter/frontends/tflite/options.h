// Which options the file gives an operator, whether or not the converter's schema has them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "converter/frontends/tflite/tflite_generated.h"

namespace rt::converter::tflite {

/// The options that are set, by their names in tflite.fbs. A field that is not there is named by
/// its position, and ends the list. `node` lies in `flatbuffer`, which has been verified.
std::vector<std::string> given_options(const file::Operator& node,
                                       std::span<const std::byte> flatbuffer);

}  // namespace rt::converter::tflite
