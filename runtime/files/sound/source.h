#pragma once

#include <sndfile.h>

#include <cstdint>
#include <filesystem>
#include <string>

namespace rt::io {

/// The bytes of a file or a pipe, which libsndfile can be shown from any start and with any length.
class SoundSource {
 public:
  /// Throws std::runtime_error if it cannot be opened.
  explicit SoundSource(const std::filesystem::path& path);
  SoundSource(const SoundSource&) = delete;
  SoundSource& operator=(const SoundSource&) = delete;
  ~SoundSource();

  bool is_pipe() const { return is_pipe_; }
  /// These three are for a file. The bytes are fewer than `count` at its end.
  int64_t size() const { return size_; }
  std::string bytes(int64_t offset, size_t count) const;
  /// Of the next byte that libsndfile would read.
  int64_t offset() const { return start_ + position_; }

  /// Shows libsndfile the bytes from `start` on, as a file of `length` bytes. A pipe goes on from
  /// where it is. Null on failure.
  SNDFILE* open(int64_t start, int64_t length, SF_INFO& info);
  /// Lets libsndfile read a pipe's header in its own way, without seeking.
  SNDFILE* open_pipe(SF_INFO& info) const;

 private:
  int64_t read(void* target, int64_t count);

  int descriptor_;
  bool is_pipe_ = false;
  int64_t size_ = 0, start_ = 0, length_ = 0, position_ = 0;
};

}  // namespace rt::io
