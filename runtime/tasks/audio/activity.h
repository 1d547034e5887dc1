// Whisper puts words to silence and to hiss, and is often sure of them. The level tells those
// sounds from speech, which rises and falls with each syllable.
#pragma once

#include <cstdint>
#include <span>

namespace rt::audio {

enum class Activity : uint8_t {
  /// Nowhere louder than the dither of a 16-bit recording.
  Silent,
  Steady,
  Varying,
};

Activity activity_of(std::span<const float> samples, uint32_t rate);

}  // namespace rt::audio
