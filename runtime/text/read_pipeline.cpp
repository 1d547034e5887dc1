// Reads tokenizer.json. Faults are exceptions here, and become a Status before they leave.
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <utility>

#include "runtime/text/bert.h"
#include "runtime/text/pipeline.h"
#include "runtime/text/word_piece.h"

namespace rt::text {
namespace {

using Json = nlohmann::json;

struct Unsupported : std::runtime_error {
  Unsupported(const std::string& stage, const std::string& type, const std::string& supported)
      : std::runtime_error("the tokenizer's " + stage + " '" + type + "' is not supported (only " +
                           supported + "); tokenize with another library and pass the ids") {}
};

/// A missing member is the same as null.
const Json& member(const Json& object, const char* key) {
  static const Json null;
  return object.contains(key) ? object[key] : null;
}

std::string type_of(const Json& stage) { return stage.at("type").get<std::string>(); }

Normalizer read_normalizer(const Json& json) {
  if (json.is_null()) return [](std::string_view text) { return std::string(text); };
  if (type_of(json) != "BertNormalizer") {
    throw Unsupported("normalizer", type_of(json), "BertNormalizer");
  }
  const bool lowercase = json.value("lowercase", true);
  const Json& strip = member(json, "strip_accents");
  return BertNormalizer{.clean = json.value("clean_text", true),
                        .separate_ideographs = json.value("handle_chinese_chars", true),
                        .remove_accents = strip.is_null() ? lowercase : strip.get<bool>(),
                        .to_lowercase = lowercase};
}

PreTokenizer read_pre_tokenizer(const Json& json) {
  if (json.is_null()) return [](std::string_view text) { return std::vector{std::string(text)}; };
  if (type_of(json) == "BertPreTokenizer") return split_bert_words;
  throw Unsupported("pre-tokenizer", type_of(json), "BertPreTokenizer");
}

/// Early files leave the model's type out.
std::string model_type(const Json& json) {
  if (json.contains("type")) return type_of(json);
  if (json.contains("merges")) return "BPE";
  if (json.at("vocab").is_array()) return "Unigram";
  return json.contains("continuing_subword_prefix") ? "WordPiece" : "WordLevel";
}

WordModel read_model(const Json& json) {
  if (model_type(json) != "WordPiece") throw Unsupported("model", model_type(json), "WordPiece");
  WordPiece model;
  json.at("vocab").get_to(model.vocabulary);
  json.at("continuing_subword_prefix").get_to(model.prefix);
  json.at("max_input_chars_per_word").get_to(model.max_characters);
  json.at("vocab").at(json.at("unk_token").get<std::string>()).get_to(model.unknown_id);
  return model;
}

Markers read_template(const Json& json) {
  Markers markers;
  int texts = 0;
  for (const Json& item : json.at("single")) {
    if (item.contains("Sequence")) {
      ++texts;
      continue;
    }
    const auto name = item.at("SpecialToken").at("id").get<std::string>();
    for (const Json& id : json.at("special_tokens").at(name).at("ids")) {
      (texts == 0 ? markers.before : markers.after).push_back(id.get<int64_t>());
    }
  }
  if (texts != 1) throw Unsupported("template", "single", "one that holds the text once");
  return markers;
}

Markers read_post_processor(const Json& json) {
  if (json.is_null()) return {};
  const std::string type = type_of(json);
  if (type == "TemplateProcessing") return read_template(json);
  if (type == "BertProcessing" || type == "RobertaProcessing") {
    return {{json.at("cls").at(1).get<int64_t>()}, {json.at("sep").at(1).get<int64_t>()}};
  }
  throw Unsupported("post-processor", type,
                    "TemplateProcessing, BertProcessing and RobertaProcessing");
}

void read_added_token(const Json& json, Pipeline& pipeline) {
  AddedToken token{.content = json.at("content").get<std::string>(),
                   .id = json.at("id").get<int64_t>(),
                   .single_word = json.value("single_word", false),
                   .strip_left = json.value("lstrip", false),
                   .strip_right = json.value("rstrip", false)};
  if (json.value("normalized", !json.value("special", false))) {
    token.content = pipeline.normalize(token.content);
    pipeline.normalized_tokens.add(std::move(token));
  } else {
    pipeline.raw_tokens.add(std::move(token));
  }
}

}  // namespace

Result<Pipeline> read_pipeline(std::string_view json) {
  try {
    const Json root = Json::parse(json);
    Pipeline pipeline;
    pipeline.encode_word = read_model(root.at("model"));
    pipeline.normalize = read_normalizer(member(root, "normalizer"));
    pipeline.split_words = read_pre_tokenizer(member(root, "pre_tokenizer"));
    pipeline.markers = read_post_processor(member(root, "post_processor"));
    for (const Json& token : member(root, "added_tokens")) read_added_token(token, pipeline);
    return pipeline;
  } catch (const Unsupported& error) {
    return Status(Code::Unsupported, error.what());
  } catch (const Json::exception& error) {
    return Status(
        Code::InvalidArgument,
        std::string("not a valid tokenizer.json; get it again from the model's source: ") +
            error.what());
  }
}

}  // namespace rt::text
