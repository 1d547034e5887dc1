#pragma once

#include <span>
#include <string>
#include <string_view>

namespace rt::audio {

struct LanguageName {
  std::string_view code, name;
};

/// The languages of Whisper. Some have several rows, for their other names.
std::span<const LanguageName> language_names();

/// Whisper's code for "DE", "German", "de-AT" or "<|de|>". Other text comes back in lower case.
std::string language_code(std::string_view typed);

}  // namespace rt::audio
