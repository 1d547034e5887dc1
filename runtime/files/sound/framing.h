// libsndfile plays what there is of a file that is cut off, and says nothing. These read just
// enough of each container to tell.
#pragma once

#include <cstdint>
#include <optional>

#include "runtime/files/sound/source.h"

namespace rt::io {

/// Where a container starts, after any ID3 tags and their padding at `start`.
int64_t skip_tags(const SoundSource& source, int64_t start = 0);

/// The size that an RF64 file states, which is a WAV for more than 4 GiB. It is 0 for any other
/// file, and at most 8 for one that was streamed.
int64_t stated_rf64_size(const SoundSource& source, int64_t start);

struct Mp3Header {
  /// Whether a Xing or Info frame says how many frames follow.
  bool states_length = false;
  /// The least that the file must have: what that frame says, or 0.
  int64_t bytes = 0;
};

/// None if no MPEG frame starts there.
std::optional<Mp3Header> read_mp3_header(const SoundSource& source, int64_t start);

enum class OggEnd : uint8_t { Whole, CutOff, OtherStream };

/// By the last page. Some recorders never mark it as the last, so that is not asked of it.
OggEnd check_ogg_end(const SoundSource& source, int64_t start);

}  // namespace rt::io
