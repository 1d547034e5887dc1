// Reads tokenizer.json.
#include <utility>

#include "runtime/core/base/error.h"
#include "runtime/tasks/text/bpe.h"
#include "runtime/tasks/text/document.h"
#include "runtime/tasks/text/heap.h"
#include "runtime/tasks/text/pipeline.h"
#include "runtime/tasks/text/read_stages.h"
#include "runtime/tasks/text/word_piece.h"

namespace rt::text {
namespace {

constexpr size_t kMaxMarkers = 1024;

/// Early files leave the model's type out.
std::string model_type(const Json& json) {
  if (json.contains("type")) return type_of(json);
  if (json.contains("merges")) return "BPE";
  if (json.at("vocab").is_array()) return "Unigram";
  return json.contains("continuing_subword_prefix") ? "WordPiece" : "WordLevel";
}

Bpe read_bpe(const Json& json, const std::shared_ptr<const Vocabulary>& vocabulary,
             const std::vector<std::string>& merges) {
  if (const Json& dropout = member(json, "dropout"); !dropout.is_null() && dropout != 0) {
    throw Unsupported("dropout", dropout.dump(), "none");
  }
  Bpe model{.vocabulary = vocabulary,
            .prefix = text_of(json, "continuing_subword_prefix"),
            .suffix = text_of(json, "end_of_word_suffix"),
            .fuse_unknown = json.value("fuse_unk", false),
            .byte_fallback = json.value("byte_fallback", false),
            .ignore_merges = json.value("ignore_merges", false)};
  if (!member(json, "unk_token").is_null()) {
    model.unknown_id = vocabulary->find(text_of(json, "unk_token"));
  }
  model.merges.reserve(merges.size() / 2);
  for (size_t i = 0; i < merges.size(); i += 2) model.add_merge(merges[i], merges[i + 1], i / 2);
  return model;
}

WordModel read_model(const Json& json, const std::shared_ptr<const Vocabulary>& vocabulary,
                     const std::vector<std::string>& merges) {
  const std::string type = model_type(json);
  if (type != "BPE" && type != "WordPiece") throw Unsupported("model", type, "BPE and WordPiece");
  if (!json.at("vocab").is_object()) throw std::runtime_error("the vocabulary is not a map");
  if (type == "BPE") return read_bpe(json, vocabulary, merges);
  return WordPiece{
      .vocabulary = vocabulary,
      .prefix = text_of(json, "continuing_subword_prefix"),
      .unknown_id = vocabulary->at(text_of(json, "unk_token")),
      .max_characters = static_cast<size_t>(natural(json.at("max_input_chars_per_word")))};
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
      (texts == 0 ? markers.before : markers.after).push_back(natural(id));
      if (markers.before.size() + markers.after.size() > kMaxMarkers) {
        throw std::runtime_error("a template has too many special tokens");
      }
    }
  }
  if (texts != 1) throw Unsupported("template", "single", "one that holds the text once");
  return markers;
}

Markers read_one_post_processor(const Json& json) {
  const std::string type = type_of(json);
  if (type == "ByteLevel") return {};  // It only trims offsets.
  if (type == "TemplateProcessing") return read_template(json);
  if (type == "BertProcessing" || type == "RobertaProcessing") {
    return {{natural(json.at("cls").at(1))}, {natural(json.at("sep").at(1))}};
  }
  throw Unsupported("post-processor", type,
                    "TemplateProcessing, BertProcessing, RobertaProcessing and ByteLevel");
}

Markers read_post_processor(const Json& json) {
  Markers all;
  for (const Json* stage : stages_of(json, "processors")) {
    const Markers outer = read_one_post_processor(*stage);
    all.before.insert(all.before.begin(), outer.before.begin(), outer.before.end());
    all.after.insert(all.after.end(), outer.after.begin(), outer.after.end());
  }
  return all;
}

void read_added_token(const Json& json, Pipeline& pipeline, Budget& budget) {
  AddedToken token{.content = json.at("content").get<std::string>(),
                   .id = natural(json.at("id")),
                   .single_word = json.value("single_word", false),
                   .strip_left = json.value("lstrip", false),
                   .strip_right = json.value("rstrip", false)};
  const bool special = json.value("special", false);
  pipeline.added_vocabulary.add(token.content, token.id);
  if (special) pipeline.special_ids.insert(token.id);
  if (json.value("normalized", !special)) {
    token.content = pipeline.normalize(token.content, budget);
    pipeline.normalized_tokens.add(token);
  } else {
    pipeline.raw_tokens.add(token);
  }
}

}  // namespace

Result<Pipeline> read_pipeline(std::string_view json) {
  try {
    Document document(json);
    const Json& root = document.root;
    Pipeline pipeline;
    pipeline.vocabulary = std::make_shared<Vocabulary>(std::move(document.vocabulary));
    pipeline.encode_word = read_model(root.at("model"), pipeline.vocabulary, document.merges);
    pipeline.normalize = read_normalizer(member(root, "normalizer"));
    pipeline.split_words = read_pre_tokenizer(member(root, "pre_tokenizer"));
    pipeline.markers = read_post_processor(member(root, "post_processor"));
    Budget budget(json.size());
    for (const Json& token : member(root, "added_tokens")) {
      read_added_token(token, pipeline, budget);
    }
    try {
      pipeline.decode = read_decoder(member(root, "decoder"));
    } catch (const Unsupported& error) {
      pipeline.decode = Status(Code::Unsupported, error.what());
    }
    return pipeline;
  } catch (const Unsupported& error) {
    return Status(Code::Unsupported, error.what());
  } catch (const std::bad_alloc&) {
    return out_of_memory();
  } catch (const std::exception& error) {
    return rt::error(Code::InvalidArgument,
                     "not a valid tokenizer.json; get it again from the model's source: {}",
                     {error.what()});
  }
}

}  // namespace rt::text
