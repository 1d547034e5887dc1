// Speaks a text in a voice of Piper, writes the sound as a WAV file, and prints the phonemes.
//
//   convert en_US-ljspeech-medium.onnx -o voice.rtm --dim phonemes=1:256
//   speak voice.rtm en_US-ljspeech-medium.onnx.json "Hello, world." hello.wav
#include <rt/session.h>
#include <sndfile.h>

#include <array>
#include <cstdio>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <vector>

#include "phonemes.h"

namespace {

using Ids = std::vector<int64_t>;

constexpr double kSecondsBetweenSentences = 0.2;

void check(const rt::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

/// What a voice's .onnx.json says.
class Voice {
 public:
  explicit Voice(const std::string& path) {
    std::ifstream file(path);
    if (!file) throw std::runtime_error("cannot open " + path);
    try {
      const nlohmann::json config = nlohmann::json::parse(file);
      if (config.value("phoneme_type", "espeak") != "espeak") {
        throw std::runtime_error(path +
                                 " takes other phonemes than espeak-ng's; use another voice");
      }
      config.at("espeak").at("voice").get_to(language);
      config.at("audio").at("sample_rate").get_to(rate);
      const nlohmann::json inference = config.value("inference", nlohmann::json::object());
      scales = {inference.value("noise_scale", 0.667F), inference.value("length_scale", 1.0F),
                inference.value("noise_w", 0.8F)};
      config.at("phoneme_id_map").get_to(ids_);
      if (config.contains("phoneme_map")) config.at("phoneme_map").get_to(replacements_);
    } catch (const std::exception& error) {
      throw std::runtime_error(path + ": " + error.what() + "; give the voice's .onnx.json");
    }
  }

  /// Padding follows the start and each phoneme. Those that the voice lacks are left out.
  Ids ids_of(std::u32string_view phonemes) const {
    Ids ids;
    const auto add = [&](const std::string& symbol) {
      const auto found = ids_.find(symbol);
      if (found != ids_.end()) ids.insert(ids.end(), found->second.begin(), found->second.end());
      return found != ids_.end();
    };
    add("^");
    add("_");
    for (const char32_t phoneme : phonemes) {
      for (const std::string& symbol : symbols_of(phoneme)) {
        if (add(symbol)) add("_");
      }
    }
    add("$");
    return ids;
  }

  void warn_of_missing(std::u32string_view phonemes) const {
    for (const char32_t phoneme : phonemes) {
      for (const std::string& symbol : symbols_of(phoneme)) {
        if (ids_.contains(symbol)) continue;
        std::fprintf(stderr, "speak: the voice lacks the phoneme '%s'\n", symbol.c_str());
      }
    }
  }

  std::string language;
  int rate = 0;
  /// Of the noise in the sound, of the durations, and of the noise in those.
  std::array<float, 3> scales = {};

 private:
  std::vector<std::string> symbols_of(char32_t phoneme) const {
    const std::string symbol = encoded({&phoneme, 1});
    return replacements_.contains(symbol) ? replacements_.at(symbol) : std::vector{symbol};
  }

  std::map<std::string, Ids> ids_;
  std::map<std::string, std::vector<std::string>> replacements_;
};

/// How many of a sentence's first phonemes to speak at once, if the model takes `most` ids. A long
/// sentence is cut after a clause, or else after a word.
size_t length_of_part(std::u32string_view sentence, const Voice& voice, size_t most) {
  size_t length = std::min(sentence.size(), most);
  while (length > 1 && voice.ids_of(sentence.substr(0, length)).size() > most) --length;
  if (length == sentence.size()) return length;
  for (const std::u32string_view marks : {U",:;", U" "}) {
    const size_t mark = sentence.substr(0, length).find_last_of(marks);
    if (mark != std::u32string_view::npos) return mark + 1;
  }
  return length;
}

/// Valid until the session's next run.
std::span<const float> synthesize(rt::Session& session, const Voice& voice, Ids ids) {
  int64_t count = std::ssize(ids);
  int64_t speaker = 0;
  std::array<float, 3> scales = voice.scales;
  check(session.set_input("input", {rt::DType::Int64, {1, count}, ids.data()}));
  check(session.set_input("input_lengths", {rt::DType::Int64, {1}, &count}));
  check(session.set_input("scales", {rt::DType::Float32, {3}, scales.data()}));
  if (session.model().find_input("sid").ok()) {
    check(session.set_input("sid", {rt::DType::Int64, {1}, &speaker}));
  }
  check(session.run());
  return session.output(0).as<float>();
}

void write_wav(const std::string& path, const std::vector<float>& sound, int rate) {
  SF_INFO info = {.samplerate = rate, .channels = 1, .format = SF_FORMAT_WAV | SF_FORMAT_PCM_16};
  SNDFILE* file = sf_open(path.c_str(), SFM_WRITE, &info);
  if (file == nullptr) throw std::runtime_error("cannot write " + path + ": " + sf_strerror(file));
  sf_command(file, SFC_SET_CLIPPING, nullptr, SF_TRUE);
  const bool whole = sf_write_float(file, sound.data(), std::ssize(sound)) == std::ssize(sound);
  const std::string reason = sf_strerror(file);
  if (sf_close(file) != 0 || !whole) {
    throw std::runtime_error("cannot write all of " + path + ": " + reason);
  }
}

void speak(const char* model_path, const char* config_path, const char* text, const char* wav) {
  const rt::Result<rt::Model> model = rt::Model::open(model_path);
  check(model.status());
  const rt::Result<size_t> input = model->find_input("input");
  if (!input.ok() || !model->find_input("scales").ok() ||
      model->input(*input).max_shape.rank() != 2 || model->output(0).dtype != rt::DType::Float32) {
    throw std::runtime_error(std::string(model_path) +
                             " is no voice of Piper; convert one with --dim phonemes=1:256");
  }
  const auto most = static_cast<size_t>(model->input(*input).max_shape[1]);
  const Voice voice(config_path);
  const std::vector<Phonemes> sentences = sentences_of(text, voice.language);
  if (sentences.empty()) throw std::runtime_error("the text has nothing to say");
  rt::Result<rt::Session> session = rt::Session::create(*model);
  check(session.status());

  std::vector<float> sound;
  for (std::u32string_view sentence : sentences) {
    voice.warn_of_missing(sentence);
    if (!sound.empty()) {
      sound.resize(sound.size() + static_cast<size_t>(kSecondsBetweenSentences * voice.rate));
    }
    while (!sentence.empty()) {
      const std::u32string_view part = sentence.substr(0, length_of_part(sentence, voice, most));
      std::puts(encoded(part).c_str());
      const std::span<const float> samples = synthesize(*session, voice, voice.ids_of(part));
      sound.insert(sound.end(), samples.begin(), samples.end());
      sentence.remove_prefix(
          std::min(sentence.find_first_not_of(U' ', part.size()), sentence.size()));
    }
  }
  write_wav(wav, sound, voice.rate);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) {
    std::fputs("usage: speak VOICE.rtm VOICE.onnx.json TEXT SOUND.wav\n", stderr);
    return 2;
  }
  try {
    speak(argv[1], argv[2], argv[3], argv[4]);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "speak: %s\n", error.what());
    return 1;
  }
}
