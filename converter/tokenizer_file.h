// --tokenizer
#pragma once

#include <filesystem>
#include <string>

namespace rt::converter {

/// The text of a tokenizer.json. It refuses what is none, so that the device does not have to.
std::string read_tokenizer(const std::filesystem::path& file);

}  // namespace rt::converter
