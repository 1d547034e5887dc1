#include "runtime/tasks/audio/settings.h"

#include <charconv>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "runtime/core/base/error.h"
#include "runtime/tasks/audio/languages.h"
#include "runtime/tasks/text/encoder_decoder.h"

namespace rt::audio {
namespace {

using Json = nlohmann::json;

/// Of the models that OpenAI released, those of English alone have fewer tokens.
constexpr size_t kMultilingualVocabulary = 51865;

/// Reads generation_config.json. Older folders leave tokens out of it, and those are looked up by
/// name. A fault throws std::invalid_argument with the key.
class Config {
 public:
  Config(const Json& json, const Tokenizer& tokenizer, size_t vocabulary)
      : json_(json), tokenizer_(tokenizer), vocabulary_(vocabulary) {}

  /// A missing member is null.
  static const Json& member(const Json& object, const char* key) {
    static const Json null;
    return object.contains(key) ? object[key] : null;
  }
  const Json& operator[](const char* key) const { return member(json_, key); }

  size_t token(const Json& id, const char* name) const {
    const Json by_name(tokenizer_.find(name).value_or(-1));
    // No copy, which would recurse as deep as a damaged value is nested.
    const Json& known = id.is_null() ? by_name : id;
    if (!is_token(known)) throw std::invalid_argument(name);
    return known.get<size_t>();
  }

  /// As in transformers, ids past the vocabulary have no effect.
  std::vector<size_t> tokens(const char* key) const {
    std::vector<size_t> ids;
    for (const Json& id : (*this)[key]) {
      if (is_token(id)) ids.push_back(id.get<size_t>());
    }
    return ids;
  }

  std::map<std::string, size_t> languages() const {
    std::map<std::string, size_t> ids;
    const Json &listed = (*this)["lang_to_id"], &multilingual = (*this)["is_multilingual"];
    if (multilingual == false) return ids;
    if (listed.is_object()) {
      for (const auto& entry : listed.items()) {
        ids[language_code(entry.key())] = token(entry.value(), "lang_to_id");
      }
    } else if (multilingual == true || vocabulary_ >= kMultilingualVocabulary) {
      for (const LanguageName& language : language_names()) {
        const std::string code(language.code), name = "<|" + code + "|>";
        if (tokenizer_.find(name)) ids[code] = token(nullptr, name.c_str());
      }
    }
    return ids;
  }

 private:
  bool is_token(const Json& id) const {
    return id.is_number_integer() && id.get<uint64_t>() < vocabulary_;
  }

  const Json& json_;
  const Tokenizer& tokenizer_;
  size_t vocabulary_;
};

void read_defaults(const Config& config, Settings& settings) {
  const Json &language = config["language"], &task = config["task"];
  if (language.is_string()) settings.default_language = language_code(language.get<std::string>());
  settings.default_translate = task == "translate";
  if (!language.is_null() || !task.is_null()) return;
  // The older way to say the same: pairs of a position in the prompt and its token.
  for (const Json& pair : config["forced_decoder_ids"]) {
    if (!pair.is_array() || pair.size() != 2) continue;
    if (pair[1] == settings.translate) settings.default_translate = true;
    for (const auto& [code, id] : settings.languages) {
      if (pair[1] == id) settings.default_language = code;
    }
  }
}

void read_config(const Config& config, Settings& settings) {
  settings.start = config.token(config["decoder_start_token_id"], "<|startoftranscript|>");
  const Json& end = config["eos_token_id"];
  settings.end = config.token(end.is_array() && !end.empty() ? end[0] : end, "<|endoftext|>");
  settings.no_timestamps = config.token(config["no_timestamps_token_id"], "<|notimestamps|>");
  if (settings.end >= settings.no_timestamps) throw std::invalid_argument("<|notimestamps|>");
  settings.suppressed = config.tokens("suppress_tokens");
  settings.suppressed_at_start = config.tokens("begin_suppress_tokens");
  if (const Json& latest = config["max_initial_timestamp_index"]; latest.is_number_unsigned()) {
    settings.latest_first_timestamp =
        static_cast<size_t>(std::min<uint64_t>(latest.get<uint64_t>(), settings.vocabulary));
  }
  settings.default_timestamps = config["return_timestamps"] == true;
  settings.languages = config.languages();
  if (settings.languages.empty()) return;
  const Json& tasks = config["task_to_id"];
  settings.transcribe = config.token(Config::member(tasks, "transcribe"), "<|transcribe|>");
  settings.translate = config.token(Config::member(tasks, "translate"), "<|translate|>");
  read_defaults(config, settings);
}

Status damaged(std::string_view part) {
  return error(Code::InvalidModel,
               "the model has no valid {}; convert it again, from a Whisper folder that has its "
               "generation_config.json and tokenizer",
               {part});
}

}  // namespace

Status check_takes_speech(const Model& model) {
  RT_REQUIRE(model.metadata(text::kSamplingRateKey) && model.metadata(text::kStartTokenKey),
             "this model cannot transcribe speech; convert the hub folder of a Whisper model");
  return {};
}

Result<Settings> read_settings(const Model& encoder, const Model& decoder,
                               const Tokenizer& tokenizer) {
  const PortInfo samples = encoder.input(0), ids = decoder.input(0), logits = decoder.output(0);
  if (samples.max_shape.rank() != 2 || samples.dtype != DType::Float32 ||
      encoder.output(1).dtype != DType::Float32 || encoder.output(1).name != text::kPeakOutput ||
      ids.max_shape.rank() != 2 || ids.max_shape[1] < 1 || logits.max_shape.rank() != 3 ||
      logits.dtype != DType::Float32) {
    return damaged("inputs and outputs");
  }
  const int64_t window = samples.min_shape[1], margin = (samples.max_shape[1] - window) / 2;
  Settings settings = {.window = static_cast<size_t>(window),
                       .margin = static_cast<size_t>(margin),
                       .context = decoder.context(),
                       .chunk = static_cast<size_t>(ids.max_shape[1]),
                       .vocabulary = static_cast<size_t>(logits.max_shape[2])};
  const std::string_view rate = decoder.metadata(text::kSamplingRateKey).value_or("");
  std::from_chars(rate.data(), rate.data() + rate.size(), settings.rate);
  if (settings.samples_per_step() < 2 || settings.window < settings.samples_per_step()) {
    return damaged("sampling rate");
  }
  const Json json =
      Json::parse(decoder.metadata(text::kGenerationConfigKey).value_or("{}"), nullptr, false);
  if (!json.is_object()) return damaged(text::kGenerationConfigKey);
  try {
    read_config(Config(json, tokenizer, settings.vocabulary), settings);
  } catch (const std::invalid_argument& fault) {
    return damaged(fault.what());
  }
  return settings;
}

}  // namespace rt::audio
