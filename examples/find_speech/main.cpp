// Streams a WAV file through Silero's voice detector, and prints each stretch of speech as it ends.
//
//   convert silero_vad_16k_op15.onnx -o voice.rtm --fix sr=16000 --state state=stateN
//           --dim sequence=576
//   find_speech voice.rtm talk.wav
#include <rt/session.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <fstream>
#include <optional>
#include <stdexcept>
#include <string>

#include "wav.h"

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

WavReader open_wav(std::istream& file, const std::string& path) {
  if (!file) throw std::runtime_error("cannot open " + path);
  try {
    const WavReader wav(file);
    if (wav.rate() == kRate) return wav;
    throw std::runtime_error("its rate is " + std::to_string(wav.rate()) + " Hz, not 16000");
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(path + ": " + error.what() + "; convert it, as with: ffmpeg -i " +
                             path + " -ar 16000 out.wav");
  }
}

void find_speech(const char* model_path, const char* wav_path) {
  const rt::Result<rt::Model> model = rt::Model::open(model_path);
  check(model.status());
  if (model->input_count() != 1 || model->output(0).dtype != rt::DType::Float32) {
    throw std::runtime_error("convert Silero with --fix sr=16000 --state state=stateN");
  }
  rt::Result<rt::Session> session = rt::Session::create(*model);
  check(session.status());
  std::ifstream file(wav_path, std::ios::binary);
  WavReader wav = open_wav(file, wav_path);

  // The session reads each frame where it lies, and carries the model's state from run to run.
  alignas(16) std::array<float, kOverlap + kHop> frame = {};
  check(session->bind_input(0, {rt::DType::Float32, {1, frame.size()}, frame.data()}));
  Segmenter segmenter;
  int64_t time = 0;
  while (const size_t count = wav.read(std::span(frame).last(kHop))) {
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
    std::fputs("usage: find_speech MODEL.rtm SOUND.wav\n", stderr);
    return 2;
  }
  try {
    find_speech(argv[1], argv[2]);
  } catch (const std::runtime_error& error) {
    std::fprintf(stderr, "find_speech: %s\n", error.what());
    return 1;
  }
}
