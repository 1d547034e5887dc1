// The two ways in which a vocabulary of text holds single bytes.
#pragma once

#include <string>
#include <string_view>

#include "runtime/tasks/text/aligned_text.h"

namespace rt::text {

/// GPT-2's way: each byte is a visible character, such as "Ġ" for a space.
void append_byte_level(AlignedText& text, AlignedView bytes);
/// A token with any other character stays as it is.
std::string from_byte_level(std::string_view token);

/// SentencePiece's way: a token such as "<0x0A>".
std::string byte_token(char byte);
/// Any other token stays as it is.
std::string from_byte_token(std::string_view token);

}  // namespace rt::text
