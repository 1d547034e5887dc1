// The normalizers that work character by character.
#pragma once

#include <string_view>

#include "runtime/tasks/text/aligned_text.h"

namespace rt::text {

/// NFD by default; NFC is composed, and the NFK forms are compatible.
struct NormalForm {
  bool composed = false, compatible = false;

  AlignedText operator()(AlignedView text) const;
};

struct BertNormalizer {
  /// Drops control characters, and turns all whitespace into spaces.
  bool clean = true;
  /// Makes each Chinese character a word.
  bool separate_ideographs = true;
  bool remove_accents = true;
  bool to_lowercase = true;

  AlignedText operator()(AlignedView text) const;
};

AlignedText to_lowercase(AlignedView text);
/// Drops combining marks, but does not decompose.
AlignedText without_marks(AlignedView text);
/// SentencePiece's cleaning for translation: drops controls, and turns odd spaces into plain ones.
AlignedText clean_for_nmt(AlignedView text);
/// An empty text stays empty.
AlignedText with_prefix(std::string_view prefix, AlignedView text);

}  // namespace rt::text
