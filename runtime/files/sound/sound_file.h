// WAV, FLAC, Ogg, MP3 and whatever else libsndfile reads, for calibration and for the rt tool.
#pragma once

#include <filesystem>
#include <memory>
#include <span>

#include "rt/audio.h"

namespace rt::io {

/// Reads a file or a pipe piece by piece. One that is empty, cut off or no sound throws
/// std::runtime_error, when it is opened if that shows already.
class SoundFile {
 public:
  explicit SoundFile(const std::filesystem::path& path);
  ~SoundFile();

  SoundFormat format() const;
  /// The next samples, which are valid until the next call. There are none at the end.
  std::span<const float> read();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

/// Whether its extension is one that sound files have.
bool is_named_as_sound(const std::filesystem::path& file);

}  // namespace rt::io
