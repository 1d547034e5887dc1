#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace rt::converter {

/// Why the device would refuse this tokenizer.json, or would give other ids or text than the
/// `tokenizers` package does.
std::optional<std::string> find_tokenizer_fault(std::string_view json);

}  // namespace rt::converter
