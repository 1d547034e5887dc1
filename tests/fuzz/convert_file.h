// What the fuzzers of the front ends share.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>

#include "converter/options.h"

namespace rt::fuzz {

/// A folder of this process alone, in memory where the system has that. It is removed at exit.
const std::filesystem::path& scratch_folder();

/// Writes a file in scratch_folder(), and gives its path.
std::filesystem::path write_scratch_file(const std::filesystem::path& name,
                                         std::span<const uint8_t> bytes);

/// Converts a model under low limits, loads the result, and runs it if it is small. Dimensions that
/// need a bound get a small one. Tells whether the model converted.
///
/// A refusal is no fault. Any other exception is, since its message names no cause, and so is a
/// converted model that does not load: both abort.
bool convert_file(const std::filesystem::path& model, converter::Options options = {});

}  // namespace rt::fuzz
