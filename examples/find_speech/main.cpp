// Streams a sound file through Silero's voice detector, and prints each stretch of speech as it
// ends.
//
//   convert silero_vad_16k_op15.onnx -o voice.rtm --fix sr=16000 --state state=stateN
//           --dim sequence=576
//   find_speech voice.rtm talk.wav
#include <fcntl.h>
#include <rt/audio.h>
#include <rt/session.h>
#include <sndfile.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

constexpr int kRate = 16000;
/// A frame is 32 ms of new sound, after the end of the frame before.
constexpr int kOverlap = 64, kHop = 512;

/// Turns the probabilities of frames into stretches of speech. Times count samples.
class Segmenter {
 public:
  void add(int64_t time, float speech) {
    if (speech >= kStartAbove) {
      if (!start_) start_ = time;
      pause_.reset();
    } else if (start_ && speech < kEndBelow) {
      if (!pause_) pause_ = time;
      if (time - *pause_ >= kShortestPause) finish(*pause_);
    }
  }

  void finish(int64_t end) {
    if (start_ && end - *start_ > kShortestSpeech) {
      std::printf("speech from %.3f s to %.3f s\n", 1.0 * *start_ / kRate, 1.0 * end / kRate);
      std::fflush(stdout);
    }
    start_ = pause_ = std::nullopt;
  }

 private:
  static constexpr float kStartAbove = 0.5F, kEndBelow = 0.35F;
  static constexpr int kShortestPause = kRate / 10, kShortestSpeech = kRate / 4;
  std::optional<int64_t> start_, pause_;
};

void check(const rt::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

/// A file, or a pipe, as one channel at the model's rate.
class Sound {
 public:
  explicit Sound(const std::string& path) : path_(path) {
    const int descriptor = open(path.c_str(), O_RDONLY);
    if (descriptor < 0) throw std::runtime_error("cannot open " + path);
    open_with_libsndfile(descriptor);
    // A recorder that writes a WAV to a pipe cannot know its size, and may state 0.
    if (info_.frames == 0 && lseek(descriptor, 0, SEEK_CUR) < 0) {
      info_.format = SF_FORMAT_RAW | SF_ENDIAN_LITTLE | (info_.format & SF_FORMAT_SUBMASK);
      open_with_libsndfile(descriptor);
    }
    if (info_.frames == 0) throw std::runtime_error(path + " states that it has no samples");
    rt::Result<rt::Resampler> made = rt::Resampler::create(
        {static_cast<uint32_t>(info_.samplerate), static_cast<uint32_t>(info_.channels)}, kRate);
    check(made.status());
    resampler_ = std::move(*made);
  }

  /// Says how many samples were left to give.
  size_t read(std::span<float> samples) {
    std::vector<float> piece(static_cast<size_t>(kHop) * info_.channels);
    while (!ended_ && pending_.size() < samples.size()) {
      const auto count = static_cast<size_t>(sf_readf_float(file_.get(), piece.data(), kHop));
      ended_ = count == 0;
      check(ended_ ? resampler_->finish(pending_)
                   : resampler_->feed(std::span(piece).first(count * info_.channels), pending_));
    }
    const size_t count = std::min(samples.size(), pending_.size());
    std::copy_n(pending_.begin(), count, samples.begin());
    pending_.erase(pending_.begin(), pending_.begin() + count);
    return count;
  }

 private:
  void open_with_libsndfile(int descriptor) {
    file_.reset(sf_open_fd(descriptor, SFM_READ, &info_, SF_FALSE));
    if (file_) return;
    throw std::runtime_error(path_ + " is no readable sound file: " + sf_strerror(nullptr));
  }

  std::string path_;
  SF_INFO info_ = {};
  std::unique_ptr<SNDFILE, decltype(&sf_close)> file_ = {nullptr, sf_close};
  std::optional<rt::Resampler> resampler_;
  std::vector<float> pending_;
  bool ended_ = false;
};

void find_speech(const char* model_path, const char* sound_path) {
  const rt::Result<rt::Model> model = rt::Model::open(model_path);
  check(model.status());
  if (model->input_count() != 1 || model->output(0).dtype != rt::DType::Float32) {
    throw std::runtime_error("convert Silero with --fix sr=16000 --state state=stateN");
  }
  rt::Result<rt::Session> session = rt::Session::create(*model);
  check(session.status());
  Sound sound(sound_path);

  // The session reads each frame where it lies, and carries the model's state from run to run.
  alignas(16) std::array<float, kOverlap + kHop> frame = {};
  check(session->bind_input(0, {rt::DType::Float32, {1, frame.size()}, frame.data()}));
  Segmenter segmenter;
  int64_t time = 0;
  while (const size_t count = sound.read(std::span(frame).last(kHop))) {
    std::fill(frame.begin() + kOverlap + count, frame.end(), 0);
    check(session->run());
    segmenter.add(time, session->output(0).as<float>()[0]);
    std::copy(frame.end() - kOverlap, frame.end(), frame.begin());
    time += count;
  }
  segmenter.finish(time);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fputs("usage: find_speech MODEL.rtm SOUND\n", stderr);
    return 2;
  }
  try {
    find_speech(argv[1], argv[2]);
  } catch (const std::runtime_error& error) {
    std::fprintf(stderr, "find_speech: %s\n", error.what());
    return 1;
  }
}
