#include "runtime/io/text_file.h"

#include <algorithm>
#include <cstdint>
#include <stdexcept>

#include "runtime/io/file.h"
#include "runtime/io/utf8.h"

namespace rt::io {
namespace {

/// A stray half of a character comes out as bytes that are not UTF-8.
std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](size_t at) -> char32_t {
    if (at + 2 > bytes.size()) return 0xD800;
    const char32_t first = static_cast<uint8_t>(bytes[at]);
    const char32_t second = static_cast<uint8_t>(bytes[at + 1]);
    return big_endian ? first << 8 | second : second << 8 | first;
  };
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += 2) {
    char32_t code = unit(at);
    if ((code & 0xFC00) == 0xD800 && (unit(at + 2) & 0xFC00) == 0xDC00) {
      at += 2;
      code = 0x10000 + ((code & 0x3FF) << 10 | (unit(at) & 0x3FF));
    }
    append_character(text, code);
  }
  return text;
}

}  // namespace

std::string decode_text(std::string_view bytes, std::string_view name) {
  std::string converted;
  if (const bool big_endian = bytes.starts_with("\xFE\xFF");
      big_endian || bytes.starts_with("\xFF\xFE")) {
    converted = from_utf16(bytes, big_endian);
    bytes = converted;
  }
  if (bytes.starts_with(kByteOrderMark)) bytes.remove_prefix(kByteOrderMark.size());

  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    const std::optional<Character> next = first_character(bytes);
    if (!next || next->code == 0) {
      throw std::runtime_error("'" + std::string(name) + "' is not UTF-8 text in line " +
                               std::to_string(std::ranges::count(text, '\n') + 1) +
                               "; save it as UTF-8, or download it again if it is cut off");
    }
    text += next->code == '\r' ? "\n" : bytes.substr(0, next->bytes);
    bytes.remove_prefix(bytes.starts_with("\r\n") ? 2 : next->bytes);
  }
  return text;
}

std::string read_text(const std::filesystem::path& path) {
  const std::vector<std::byte> bytes = read_file(path);
  return decode_text({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, path.string());
}

}  // namespace rt::io
