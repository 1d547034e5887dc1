#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <stdexcept>
#include <string>

#include "runtime/files/path.h"
#include "runtime/files/printable.h"
#include "runtime/files/sound/sound_file.h"
#include "runtime/tool/commands.h"
#include "runtime/tool/json.h"
#include "runtime/tool/load.h"

namespace rt::tool {

#ifdef RT_HAS_AUDIO

namespace {

/// As in 01:02:03.450, with `point` before the milliseconds.
std::string clock_time(double seconds, char point) {
  const long long time = std::llround(seconds * 1000);
  char text[48];
  std::snprintf(text, sizeof(text), "%02lld:%02lld:%02lld%c%03lld", time / 3'600'000,
                time / 60'000 % 60, time / 1000 % 60, point, time % 1000);
  return text;
}

/// WebVTT reads these three characters as markup.
std::string escaped(const std::string& text) {
  std::string result;
  for (const char c : text) {
    result += c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : std::string(1, c);
  }
  return result;
}

/// Prints each segment as it comes.
class Printer {
 public:
  explicit Printer(const SpeechOptions& options)
      : format_(options.format), timestamps_(options.transcription.timestamps) {}

  bool print(const SpeechSegment& segment) {
    std::string text = segment.text;
    // A blank line would end a subtitle.
    std::ranges::replace_if(
        text, [](char c) { return c == '\n' || c == '\r' || c == '\t'; }, ' ');
    text = io::printable(text);
    const char point = format_ == "srt" ? ',' : '.';
    const std::string times =
        clock_time(segment.start, point) + " --> " + clock_time(segment.end, point);
    if (count_++ == 0) print_header();
    if (format_ == "srt") {
      std::printf("%zu\n%s\n%s\n\n", count_, times.c_str(), text.c_str());
    } else if (format_ == "vtt") {
      std::printf("%s\n%s\n\n", times.c_str(), escaped(text).c_str());
    } else if (timestamps_) {
      std::printf("[%s] %s\n", times.c_str(), text.c_str());
    } else {
      std::puts(text.c_str());
    }
    return std::fflush(stdout) == 0;
  }

  void finish() const {
    if (count_ == 0) print_header();
  }

 private:
  void print_header() const {
    if (format_ == "vtt") std::puts("WEBVTT\n");
  }

  std::string format_;
  bool timestamps_;
  size_t count_ = 0;
};

void print_transcript(const Transcript& transcript, double milliseconds) {
  Json segments = Json::array();
  for (const SpeechSegment& segment : transcript.segments) {
    segments.push_back({{"start", segment.start}, {"end", segment.end}, {"text", segment.text}});
  }
  print_json({{"text", transcript.text},
              {"language", transcript.language.empty() ? Json() : Json(transcript.language)},
              {"segments", segments},
              {"tokens", transcript.tokens},
              {"run_ms", milliseconds}});
}

}  // namespace

void transcribe(const Options& options) {
  const Model model = open_model(options);
  io::SoundFile sound(io::path_of(options.speech.sound));
  Transcriber transcriber = value_of(Transcriber::create(model, session_options(options)));

  Printer printer(options.speech);
  TranscribeOptions chosen = options.speech.transcription;
  if (options.speech.format != "text") chosen.timestamps = true;
  chosen.collect = options.json;
  if (!options.json) {
    chosen.on_segment = [&](const SpeechSegment& segment) { return printer.print(segment); };
  }
  check(transcriber.start(sound.format(), chosen));

  using Clock = std::chrono::steady_clock;
  std::chrono::duration<double, std::milli> elapsed(0);
  const auto timed = [&](const auto& step) {
    const Clock::time_point start = Clock::now();
    auto result = step();
    elapsed += Clock::now() - start;
    return result;
  };
  for (std::span<const float> piece = sound.read(); !piece.empty(); piece = sound.read()) {
    const Status status = timed([&] { return transcriber.feed(piece); });
    // Only the printer cancels, and main() tells that the output has failed.
    if (status.code() == Code::Cancelled) return;
    check(status);
  }
  const Transcript transcript = value_of(timed([&] { return transcriber.finish(); }));
  if (options.json) {
    print_transcript(transcript, elapsed.count());
  } else {
    printer.finish();
  }
}

#else

void transcribe(const Options& /*options*/) {
  throw std::runtime_error(
      "this build cannot transcribe; build it with RT_BUILD_AUDIO on, and with the libraries for "
      "text and sound for this target, as docs/cross-compiling.md describes");
}

#endif

}  // namespace rt::tool
