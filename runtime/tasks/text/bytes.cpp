#include "runtime/tasks/text/bytes.h"

#include <array>
#include <charconv>
#include <cstdint>

#include "runtime/tasks/text/unicode.h"

namespace rt::text {
namespace {

/// Visible Latin-1 stands for itself, and the other bytes follow it in order.
constexpr auto kCharacterOf = [] {
  std::array<char32_t, 256> characters{};
  char32_t spare = 256;
  for (char32_t byte = 0; byte < 256; ++byte) {
    const bool visible = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    characters[byte] = visible ? byte : spare++;
  }
  return characters;
}();

constexpr auto kByteOf = [] {
  std::array<int16_t, 512> bytes{};
  bytes.fill(-1);
  for (size_t byte = 0; byte < 256; ++byte) bytes[kCharacterOf[byte]] = static_cast<int16_t>(byte);
  return bytes;
}();

}  // namespace

void append_byte_level(AlignedText& text, AlignedView bytes) {
  for (size_t i = 0; i < bytes.text.size(); ++i) {
    text.append(kCharacterOf[static_cast<uint8_t>(bytes.text[i])], bytes.origins[i]);
  }
}

std::string from_byte_level(std::string_view token) {
  std::string bytes;
  for (std::string_view rest = token; !rest.empty();) {
    const char32_t character = pop_front(rest);
    if (character >= kByteOf.size() || kByteOf[character] < 0) return std::string(token);
    bytes += static_cast<char>(kByteOf[character]);
  }
  return bytes;
}

std::string byte_token(char byte) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  const auto value = static_cast<uint8_t>(byte);
  return {'<', '0', 'x', kDigits[value / 16], kDigits[value % 16], '>'};
}

std::string from_byte_token(std::string_view token) {
  uint8_t byte = 0;
  if (token.size() == 6 && token.starts_with("<0x") && token.ends_with('>') &&
      std::from_chars(&token[3], &token[5], byte, 16).ptr == &token[5]) {
    return {static_cast<char>(byte)};
  }
  return std::string(token);
}

}  // namespace rt::text
