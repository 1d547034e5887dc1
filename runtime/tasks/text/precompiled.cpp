#include "runtime/tasks/text/precompiled.h"

#include <utf8proc.h>

#include <stdexcept>

#include "runtime/tasks/text/unicode.h"

namespace rt::text {
namespace {

/// The reference looks up a grapheme cluster as a whole only if it is shorter than this.
constexpr size_t kLongCluster = 6;

[[noreturn]] void damaged() { throw std::runtime_error("the precompiled normalizer is damaged"); }

std::string from_base64(std::string_view text) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string bytes;
  uint32_t bits = 0, count = 0;
  for (const char digit : text.substr(0, text.find('='))) {
    const size_t value = kDigits.find(digit);
    if (value == std::string_view::npos) damaged();
    bits = (bits & 0xFF) << 6 | static_cast<uint32_t>(value);
    count += 6;
    if (count < 8) continue;
    count -= 8;
    bytes += static_cast<char>(bits >> count);
  }
  return bytes;
}

uint32_t little_endian(std::string_view bytes) {
  uint32_t value = 0;
  for (size_t i = 4; i-- > 0;) value = value << 8 | static_cast<uint8_t>(bytes[i]);
  return value;
}

// The fields of a unit of the trie.
bool has_leaf(uint32_t unit) { return (unit & 0x100U) != 0; }
uint32_t label_of(uint32_t unit) { return unit & 0x800000FFU; }
uint32_t value_of(uint32_t unit) { return unit & 0x7FFFFFFFU; }
uint32_t offset_of(uint32_t unit) { return (unit >> 10) << ((unit & 0x200U) != 0 ? 8 : 0); }

/// The bytes of the grapheme cluster that a text starts with.
size_t cluster_size(std::string_view text) {
  utf8proc_int32_t state = 0;
  std::string_view rest = text;
  for (auto last = static_cast<utf8proc_int32_t>(pop_front(rest)); !rest.empty();) {
    const size_t size = text.size() - rest.size();
    const auto next = static_cast<utf8proc_int32_t>(pop_front(rest));
    if (utf8proc_grapheme_break_stateful(last, next, &state)) return size;
    last = next;
  }
  return text.size();
}

}  // namespace

Precompiled::Precompiled(std::string_view base64) {
  const std::string bytes = from_base64(base64);
  if (bytes.size() < 4) damaged();
  const std::string_view tables = std::string_view(bytes).substr(4);
  const size_t trie_bytes = little_endian(bytes);
  if (trie_bytes == 0 || trie_bytes % 4 != 0 || trie_bytes > tables.size()) damaged();
  units_.reserve(trie_bytes / 4);
  for (size_t i = 0; i < trie_bytes; i += 4) units_.push_back(little_endian(tables.substr(i)));
  replacements_ = tables.substr(trie_bytes);
  if (find_invalid_utf8(replacements_)) damaged();
}

std::optional<std::string_view> Precompiled::find(std::string_view text) const {
  uint32_t node = offset_of(units_[0]);
  for (const char character : text) {
    const auto byte = static_cast<uint8_t>(character);
    node ^= byte;
    if (byte == 0 || node >= units_.size() || label_of(units_[node]) != byte) break;
    const uint32_t unit = units_[node];
    node ^= offset_of(unit);
    if (!has_leaf(unit)) continue;
    if (node >= units_.size()) damaged();
    const size_t start = value_of(units_[node]);
    if (start >= replacements_.size() || (replacements_[start] & 0xC0) == 0x80) damaged();
    return std::string_view(&replacements_[start]);
  }
  return std::nullopt;
}

bool Precompiled::append_replacement(AlignedView text, AlignedText& result, Budget& budget) const {
  const std::optional<std::string_view> replacement = find(text.text);
  if (!replacement) return false;
  budget.spend_bytes(replacement->size());
  // Each new character takes the place of an old one, and any more share that of the last.
  std::string_view rest = *replacement;
  text.for_each([&](char32_t /*character*/, Origin origin) {
    if (!rest.empty()) result.append(pop_front(rest), origin);
  });
  result.append(rest, text.origins.back());
  return true;
}

AlignedText Precompiled::operator()(AlignedView text, Budget& budget) const {
  AlignedText result;
  for (size_t start = 0; start < text.text.size();) {
    const size_t size = cluster_size(text.text.substr(start));
    const AlignedView cluster = text[{start, start + size}];
    start += size;
    if (size < kLongCluster && append_replacement(cluster, result, budget)) continue;
    for (std::string_view rest = cluster.text; !rest.empty();) {
      const size_t begin = size - rest.size();
      pop_front(rest);
      const AlignedView character = cluster[{begin, size - rest.size()}];
      if (!append_replacement(character, result, budget)) result.append(character);
    }
  }
  return result;
}

}  // namespace rt::text
