#include "runtime/tasks/text/normalizers.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "runtime/tasks/text/unicode.h"

namespace rt::text {
namespace {

/// The CJK blocks as the reference has them; its Extension E starts at 2B920, not at 2B820.
constexpr std::array<std::pair<char32_t, char32_t>, 7> kIdeographs = {{
    {0x3400, 0x4DBF},
    {0x4E00, 0x9FFF},
    {0xF900, 0xFAFF},
    {0x20000, 0x2A6DF},
    {0x2A700, 0x2B81F},
    {0x2B920, 0x2CEAF},
    {0x2F800, 0x2FA1F},
}};

bool is_ideograph(char32_t character) {
  return std::ranges::any_of(kIdeographs, [&](const auto& block) {
    return character >= block.first && character <= block.second;
  });
}

bool is_noise(char32_t character) {
  if (character == '\t' || character == '\n' || character == '\r') return false;
  return character == 0xFFFD || is_control(character);
}

int combining_class(utf8proc_int32_t character) {
  return utf8proc_get_property(character)->combining_class;
}

struct Characters {
  std::vector<utf8proc_int32_t> codes;
  std::vector<Origin> origins;
};

/// NFD or NFKD. The library's own takes quadratic time on a long run of marks.
Characters decompose(AlignedView text, bool compatible) {
  struct Part {
    utf8proc_int32_t code;
    bool starts_character;
  };
  const auto options =
      static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | (compatible ? UTF8PROC_COMPAT : 0));
  std::vector<Part> parts;
  std::vector<Origin> origins;
  text.for_each([&](char32_t character, Origin origin) {
    std::array<utf8proc_int32_t, 18> codes{};  // No decomposition is longer.
    const auto count = utf8proc_decompose_char(static_cast<utf8proc_int32_t>(character),
                                               codes.data(), 18, options, nullptr);
    for (size_t i = 0; std::cmp_less(i, count) && i < codes.size(); ++i) {
      parts.push_back({codes[i], i == 0});
    }
    origins.push_back(origin);
  });
  const auto class_of = [](const Part& part) { return combining_class(part.code); };
  for (auto end = parts.begin(); end != parts.end();) {
    const auto marks = std::find_if(end, parts.end(), class_of);
    end = std::find_if_not(marks, parts.end(), class_of);
    if (end - marks > 1) std::ranges::stable_sort(marks, end, {}, class_of);
  }
  // Marks that change places do not take their origins along, so offsets never run backwards.
  Characters result;
  size_t started = 0;
  for (const Part& part : parts) {
    if (part.starts_character) ++started;
    result.codes.push_back(part.code);
    result.origins.push_back(origins[std::max<size_t>(started, 1) - 1]);
  }
  return result;
}

std::optional<utf8proc_int32_t> composite_of(utf8proc_int32_t starter, utf8proc_int32_t next) {
  constexpr auto kCompose = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE);
  constexpr utf8proc_int32_t kFirstMark = 0x300;
  // Older releases of utf8proc lose this vowel after a Hangul syllable.
  constexpr utf8proc_int32_t kVowel = 0x11A7;
  if (next < kFirstMark || next == kVowel) return std::nullopt;
  std::array pair = {starter, next};
  if (utf8proc_normalize_utf32(pair.data(), 2, kCompose) != 1) return std::nullopt;
  return pair[0];
}

/// Unicode's canonical composition. A composite has the origin of its first character.
void compose(Characters& text) {
  std::vector<utf8proc_int32_t>& codes = text.codes;
  size_t kept = 0, starter = SIZE_MAX;
  for (size_t i = 0; i < codes.size(); ++i) {
    const int own_class = combining_class(codes[i]);
    const bool reaches_starter =
        starter != SIZE_MAX &&
        (kept == starter + 1 || combining_class(codes[kept - 1]) < own_class);
    if (const auto both = reaches_starter ? composite_of(codes[starter], codes[i]) : std::nullopt) {
      codes[starter] = *both;
      continue;
    }
    if (own_class == 0) starter = kept;
    codes[kept] = codes[i];
    text.origins[kept++] = text.origins[i];
  }
  codes.resize(kept);
}

AlignedText without(bool (*dropped)(char32_t), AlignedView text) {
  AlignedText result;
  text.for_each([&](char32_t character, Origin origin) {
    if (!dropped(character)) result.append(character, origin);
  });
  return result;
}

}  // namespace

AlignedText NormalForm::operator()(AlignedView text) const {
  if (is_ascii(text.text)) return AlignedText(text);
  Characters characters = decompose(text, compatible);
  if (composed) compose(characters);
  AlignedText result;
  for (size_t i = 0; i < characters.codes.size(); ++i) {
    result.append(static_cast<char32_t>(characters.codes[i]), characters.origins[i]);
  }
  return result;
}

AlignedText BertNormalizer::operator()(AlignedView text) const {
  AlignedText result;
  text.for_each([&](char32_t character, Origin origin) {
    if (clean && is_noise(character)) return;
    const bool separate = separate_ideographs && is_ideograph(character);
    if (separate) result.append(U' ', origin);
    result.append(clean && is_whitespace(character) ? U' ' : character, origin);
    if (separate) result.append(U' ', origin);
  });
  if (remove_accents && !is_ascii(text.text)) {
    result = without(is_nonspacing_mark, NormalForm()(result.view()).view());
  }
  if (to_lowercase) result = text::to_lowercase(result.view());
  return result;
}

AlignedText to_lowercase(AlignedView text) {
  AlignedText result;
  text.for_each(
      [&](char32_t character, Origin origin) { result.append(lowercase(character), origin); });
  return result;
}

AlignedText without_marks(AlignedView text) { return without(is_mark, text); }

AlignedText clean_for_nmt(AlignedView text) {
  constexpr std::u32string_view kSpaces =
      U"\t\n\f\r\u1680\u200B\u200C\u200D\x200E\x200F\u2028\u2029\u2581\uFEFF\uFFFD";
  AlignedText result;
  text.for_each([&](char32_t character, Origin origin) {
    const bool control = (character > 0 && character < ' ') || character == 0x7F ||
                         character == 0x8F || character == 0x9F;
    if (kSpaces.find(character) != std::u32string_view::npos) {
      result.append(U' ', origin);
    } else if (!control) {
      result.append(character, origin);
    }
  });
  return result;
}

AlignedText with_prefix(std::string_view prefix, AlignedView text) {
  AlignedText result;
  if (!text.text.empty()) result.append(prefix, text.origins.front());
  result.append(text);
  return result;
}

}  // namespace rt::text
