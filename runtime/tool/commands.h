// The commands of the rt tool. Each throws std::runtime_error with a message for the user.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "rt/audio.h"
#include "rt/generate.h"

namespace rt::tool {

/// Generous: the machine's memory, and minutes of arithmetic.
ModelOptions default_limits();

struct TokenizeOptions {
  std::string text;
  std::optional<std::string> file, pair;
  EncodeOptions encoding;
};

enum class TextSource : uint8_t { Argument, File, Lines };

/// For embed, classify and rerank.
struct EncoderOptions {
  /// Each is a text, or the name of a file.
  std::vector<std::pair<std::string, TextSource>> texts;
  std::string prompt_name, query;
  std::optional<std::string> pair, question;
};

struct SpeechOptions {
  std::string sound;
  /// "text", "srt" or "vtt".
  std::string format = "text";
  TranscribeOptions transcription;
};

struct Options {
  std::string model;
  std::string graph;
  ModelOptions limits = default_limits();
  /// Each is FILE or NAME=FILE.
  std::vector<std::string> inputs;
  std::string output_dir;
  /// For a model with a task.
  std::string overlay;
  std::optional<size_t> top;
  std::optional<float> threshold, iou;
  size_t threads = 1;
  std::string isa;
  bool skip_range_check = false, skip_finite_check = false;
  /// Zero means as many as fit in about a second.
  size_t runs = 0;
  bool stream = false;
  bool profile = false;
  bool json = false;
  TokenizeOptions tokenize;
  EncoderOptions encoder;
  SpeechOptions speech;

  std::string prompt;
  std::optional<std::string> prompt_file;
  std::optional<std::string> system;
  bool chat = false;
  GenerateOptions generation;
  /// Each takes the place of the model's own setting.
  std::optional<float> temperature, top_p, repetition_penalty;
  std::optional<size_t> top_k;
  std::optional<size_t> max_new_tokens;

  /// Of the random numbers that a model draws.
  uint64_t seed = 0;
};

void run(const Options& options);
void embed(const Options& options);
void classify(const Options& options);
void rerank(const Options& options);
void bench(const Options& options);
void inspect(const Options& options);
void verify(const Options& options);
void tokenize(const Options& options);
void generate(const Options& options);
void chat(const Options& options);
void transcribe(const Options& options);

}  // namespace rt::tool
