// The options of a custom operator, where they are a FlexBuffers map.
#pragma once

#include <flatbuffers/flexbuffers.h>

#include <span>
#include <vector>

#include "converter/frontends/reads.h"

namespace rt::converter::tflite {

/// Without a fallback, an option is required.
class Settings {
 public:
  explicit Settings(std::span<const std::byte> bytes);

  float real(const char* key) const { return required(key).AsFloat(); }
  /// These are not negative.
  int integer(const char* key) const;
  int integer(const char* key, int fallback) const;
  std::vector<int32_t> integers(const char* key) const;

  /// Refuses an option that has not been read.
  void refuse_unread(Inert inert = {}) const;

 private:
  flexbuffers::Map all() const;
  flexbuffers::Reference find(const char* key) const;
  flexbuffers::Reference required(const char* key) const;

  /// A copy, for its alignment, and then a zero: the verifier passes a key that has no end.
  std::vector<uint8_t> bytes_;
  mutable Reads reads_;
};

}  // namespace rt::converter::tflite
