// Turns text into the phonemes that Piper's voices were trained on: those of espeak-ng in IPA, with
// the punctuation that ends each clause.
#pragma once

#include <espeak-ng/speak_lib.h>
#include <utf8proc.h>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

/// Each code point is a phoneme.
using Phonemes = std::u32string;

/// In canonical decomposition, so that a diacritic is a phoneme of its own.
inline std::u32string decoded(std::string_view text) {
  const auto decompose = [&](std::vector<utf8proc_int32_t>& to) {
    return utf8proc_decompose(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                              std::ssize(text), to.data(), std::ssize(to), UTF8PROC_DECOMPOSE);
  };
  std::vector<utf8proc_int32_t> points;
  const utf8proc_ssize_t count = decompose(points);
  if (count < 0) throw std::runtime_error("the text is not UTF-8; convert it with iconv");
  points.resize(static_cast<size_t>(count));
  decompose(points);
  return {points.begin(), points.end()};
}

inline std::string encoded(std::u32string_view points) {
  std::string text;
  for (const char32_t point : points) {
    utf8proc_uint8_t bytes[4];
    text.append(bytes, bytes + utf8proc_encode_char(static_cast<utf8proc_int32_t>(point), bytes));
  }
  return text;
}

/// The first punctuation after the last word of a clause. Without any it is a space, or at the end
/// of a paragraph a period.
inline char32_t ending_of(std::u32string_view clause) {
  constexpr std::u32string_view kMarks = U".?!,:;。？！，、：；؟،؛।";
  constexpr std::u32string_view kSpoken = U".?!,:;.?!,,:;?,;.";
  char32_t ending = U' ';
  int line_ends = 0;
  for (; !clause.empty(); clause.remove_suffix(1)) {
    const auto point = static_cast<utf8proc_int32_t>(clause.back());
    const char kind = utf8proc_category_string(point)[0];
    if (kind == 'L' || kind == 'M' || kind == 'N') break;
    if (clause.back() == U'\n') ++line_ends;
    if (const size_t mark = kMarks.find(clause.back()); mark != kMarks.npos) ending = kSpoken[mark];
  }
  return ending == U' ' && line_ends > 1 ? U'.' : ending;
}

/// espeak-ng puts marks such as "(en)" around words of another language.
inline Phonemes without_languages(Phonemes phonemes) {
  for (size_t open = 0; (open = phonemes.find(U'(', open)) != Phonemes::npos;) {
    phonemes.erase(open, std::min(phonemes.find(U')', open), phonemes.size()) + 1 - open);
  }
  return phonemes;
}

/// `language` names a voice of espeak-ng, such as "en-us".
inline std::vector<Phonemes> sentences_of(const std::string& text, const std::string& language) {
  decoded(text);  // espeak-ng would take other encodings in silence.
  if (espeak_Initialize(AUDIO_OUTPUT_SYNCHRONOUS, 0, nullptr, espeakINITIALIZE_DONT_EXIT) < 0 ||
      espeak_SetVoiceByName(language.c_str()) != EE_OK) {
    throw std::runtime_error("espeak-ng has no voice '" + language + "'; install espeak-ng-data");
  }
  std::vector<Phonemes> sentences(1);
  const char* start = text.c_str();
  for (const void* next = start; next != nullptr;) {
    const Phonemes clause = without_languages(
        decoded(espeak_TextToPhonemes(&next, espeakCHARS_UTF8, espeakPHONEMES_IPA)));
    // It does not tell how the clause ended, but has read just one character of the next.
    const char* end = text.c_str() + text.size();
    if (next != nullptr) {
      end = std::clamp(static_cast<const char*>(next) - 1, start, end);
      while (end > start && (*end & 0xC0) == 0x80) --end;
    }
    const char32_t ending = ending_of(decoded({start, end}));
    start = end;
    if (clause.find_first_not_of(U' ') == Phonemes::npos) continue;
    sentences.back() += clause + ending;
    if (ending == U'.' || ending == U'?' || ending == U'!') {
      sentences.emplace_back();
    } else if (ending != U' ') {
      sentences.back() += U' ';
    }
  }
  espeak_Terminate();
  if (sentences.back().ends_with(U' ')) sentences.back().pop_back();
  if (sentences.back().empty()) sentences.pop_back();
  return sentences;
}
