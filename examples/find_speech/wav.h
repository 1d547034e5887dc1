// Reads a WAV file from start to end, so it may come through a pipe.
#pragma once

#include <bit>
#include <cstdint>
#include <istream>
#include <span>
#include <stdexcept>
#include <string>

class WavReader {
 public:
  /// Reads up to the first sample. Throws std::runtime_error for a file that it cannot play.
  explicit WavReader(std::istream& file) : file_(file) {
    const std::string start = text(12);
    if (!start.starts_with("RIFF") || !start.ends_with("WAVE")) {
      throw std::runtime_error("it is not a WAV file");
    }
    for (std::string chunk = text(4); chunk != "data"; chunk = text(4)) {
      const uint64_t size = number(4);
      const uint64_t used = chunk == "fmt " ? read_format(size) : 0;
      file_.ignore(size + size % 2 - used);
      if (!file_) throw std::runtime_error("it ends before its sound starts");
    }
    // A recorder that writes to a pipe cannot know the size, and leaves it at 0 or at its highest.
    if (const uint64_t size = number(4); size != 0 && size != UINT32_MAX) bytes_left_ = size;
    const bool integers = encoding_ == kIntegers && bytes_ >= 1 && bytes_ <= 4;
    const bool floats = encoding_ == kFloats && (bytes_ == 4 || bytes_ == 8);
    if (channels_ == 0 || !(integers || floats)) {
      throw std::runtime_error("its samples are not plain integers or floats");
    }
  }

  uint64_t rate() const { return rate_; }

  /// Gives the mean of the channels, from -1 to 1, and says how many samples were left to give.
  size_t read(std::span<float> samples) {
    for (size_t count = 0; count < samples.size(); ++count) {
      if (bytes_left_ < channels_ * bytes_) return count;
      bytes_left_ -= channels_ * bytes_;
      float sum = 0;
      for (uint64_t channel = 0; channel < channels_; ++channel) sum += sample();
      if (!file_) return count;
      samples[count] = sum / channels_;
    }
    return samples.size();
  }

 private:
  static constexpr uint64_t kIntegers = 1, kFloats = 3, kExtensible = 0xFFFE;

  /// Gives how many bytes of the chunk it has read.
  uint64_t read_format(uint64_t size) {
    if (size < 16) return 0;
    encoding_ = number(2);
    channels_ = number(2);
    rate_ = number(4);
    file_.ignore(6);
    bytes_ = (number(2) + 7) / 8;
    if (encoding_ != kExtensible || size < 26) return 16;
    file_.ignore(8);
    encoding_ = number(2);
    return 26;
  }

  float sample() {
    const uint64_t bits = number(bytes_);
    if (bytes_ == 8) return std::bit_cast<double>(bits);
    if (encoding_ == kFloats) return std::bit_cast<float>(static_cast<uint32_t>(bits));
    // Samples of one byte are unsigned, and wider ones signed.
    if (bytes_ == 1) return bits / 128.0F - 1;
    return static_cast<int32_t>(bits << (32 - 8 * bytes_)) / 0x1p31F;
  }

  /// Little-endian.
  uint64_t number(uint64_t bytes) {
    uint64_t value = 0;
    for (uint64_t i = 0; i < bytes; ++i) value |= static_cast<uint64_t>(file_.get() & 255) << 8 * i;
    return value;
  }

  std::string text(size_t length) {
    std::string result(length, ' ');
    file_.read(result.data(), length);
    return result;
  }

  std::istream& file_;
  uint64_t encoding_ = 0, channels_ = 0, rate_ = 0;
  /// Of one sample of one channel.
  uint64_t bytes_ = 0;
  uint64_t bytes_left_ = UINT64_MAX;
};
