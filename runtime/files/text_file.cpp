#include "runtime/files/text_file.h"

#include <utf8cpp/utf8.h>

#include <algorithm>
#include <cstdint>
#include <stdexcept>

#include "runtime/files/file.h"

namespace rt::io {
namespace {

/// Where the text stops being UTF-16, the result ends in a byte that is not UTF-8.
std::string from_utf16(std::string_view bytes, bool big_endian) {
  std::u16string units(bytes.size() / 2, 0);
  for (size_t i = 0; i < 2 * units.size(); ++i) {
    units[i / 2] |= static_cast<uint8_t>(bytes[i]) << ((i % 2 == 0) == big_endian ? 8 : 0);
  }
  std::string text;
  try {
    utf8::utf16to8(units.begin(), units.end(), std::back_inserter(text));
  } catch (const utf8::exception&) {
    return text + '\xFF';
  }
  return bytes.size() % 2 == 0 ? text : text + '\xFF';
}

}  // namespace

std::string decode_text(std::string_view bytes, std::string_view name) {
  const bool big_endian = bytes.starts_with("\xFE\xFF");
  std::string converted;
  if (big_endian || bytes.starts_with("\xFF\xFE")) {
    converted = from_utf16(bytes, big_endian);
    bytes = converted;
  }
  if (bytes.starts_with(kByteOrderMark)) bytes.remove_prefix(kByteOrderMark.size());

  const size_t fault = std::min(utf8::find_invalid(bytes), bytes.find('\0'));
  std::string text;
  for (char previous = 0; const char c : bytes.substr(0, fault)) {
    if (c != '\n' || previous != '\r') text += c == '\r' ? '\n' : c;
    previous = c;
  }
  if (fault == std::string_view::npos) return text;
  throw std::runtime_error("'" + std::string(name) + "' is not UTF-8 text in line " +
                           std::to_string(std::ranges::count(text, '\n') + 1) +
                           "; save it as UTF-8, or download it again if it is cut off");
}

std::string read_text(const std::filesystem::path& path) {
  const std::vector<std::byte> bytes = read_file(path);
  return decode_text({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, path.string());
}

std::vector<std::string_view> filled_lines(std::string_view text) {
  constexpr std::string_view kBlank = " \t\n";
  std::vector<std::string_view> lines;
  for (size_t start = 0; (start = text.find_first_not_of(kBlank, start)) != text.npos;) {
    const std::string_view line = text.substr(start, text.find('\n', start) - start);
    lines.push_back(line.substr(0, line.find_last_not_of(kBlank) + 1));
    start += line.size();
  }
  return lines;
}

}  // namespace rt::io
