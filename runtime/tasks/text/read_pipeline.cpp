// Reads tokenizer.json.
#include <algorithm>
#include <utility>

#include "runtime/core/base/error.h"
#include "runtime/tasks/text/bpe.h"
#include "runtime/tasks/text/document.h"
#include "runtime/tasks/text/heap.h"
#include "runtime/tasks/text/pipeline.h"
#include "runtime/tasks/text/read_stages.h"
#include "runtime/tasks/text/unigram.h"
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

Unigram read_unigram(const Json& json, const std::shared_ptr<const Vocabulary>& vocabulary,
                     std::vector<double> scores) {
  // As in SentencePiece.
  constexpr double kUnknownPenalty = 10;
  if (scores.empty() || scores.size() != vocabulary->size()) {
    throw std::runtime_error("the vocabulary is not a list of pieces with their scores");
  }
  const double lowest = *std::ranges::min_element(scores);
  Unigram model{.vocabulary = vocabulary,
                .scores = std::move(scores),
                .unknown_score = lowest - kUnknownPenalty,
                .byte_fallback = json.value("byte_fallback", false)};
  if (const Json& id = member(json, "unk_id"); !id.is_null()) {
    model.unknown_id = natural(id);
    if (std::cmp_greater_equal(natural(id), model.scores.size())) {
      throw std::runtime_error("the unknown token is not in the vocabulary");
    }
  }
  return model;
}

WordModel read_word_level(const Json& json, const std::shared_ptr<const Vocabulary>& vocabulary) {
  return [vocabulary, unknown = text_of(json, "unk_token")](
             std::string_view word, const IdSet& banned, std::vector<Piece>& pieces, Budget&) {
    const auto id = vocabulary->find(word);
    pieces.push_back(
        {id && !banned.contains(*id) ? *id : vocabulary->at(unknown), {0, word.size()}});
  };
}

WordModel read_model(Document& document, const std::shared_ptr<const Vocabulary>& vocabulary) {
  const Json& json = document.root.at("model");
  const std::string type = model_type(json);
  if (type == "Unigram") return read_unigram(json, vocabulary, std::move(document.scores));
  if (type != "BPE" && type != "WordPiece" && type != "WordLevel") {
    throw Unsupported("model", type, "BPE, Unigram, WordLevel and WordPiece");
  }
  if (!json.at("vocab").is_object()) throw std::runtime_error("the vocabulary is not a map");
  if (type == "BPE") return read_bpe(json, vocabulary, document.merges);
  if (type == "WordLevel") return read_word_level(json, vocabulary);
  return WordPiece{
      .vocabulary = vocabulary,
      .prefix = text_of(json, "continuing_subword_prefix"),
      .unknown_id = vocabulary->at(text_of(json, "unk_token")),
      .max_characters = static_cast<size_t>(natural(json.at("max_input_chars_per_word")))};
}

std::vector<Slot> read_slots(const Json& items, const Json& special_tokens) {
  std::vector<Slot> slots;
  for (const Json& item : items) {
    if (item.contains("Sequence")) {
      const Json& text = item["Sequence"];
      slots.push_back(
          {.text = text_of(text, "id") == "B" ? 1 : 0, .segment = count_of(text, "type_id")});
      continue;
    }
    const Json& marker = item.at("SpecialToken");
    for (const Json& id : special_tokens.at(text_of(marker, "id")).at("ids")) {
      slots.push_back({.marker = natural(id), .segment = count_of(marker, "type_id")});
      if (slots.size() > kMaxMarkers) {
        throw std::runtime_error("a template has too many special tokens");
      }
    }
  }
  return slots;
}

void read_template(const Json& json, Layout& layout) {
  const auto holds = [](const std::vector<Slot>& slots, int firsts, int seconds) {
    return std::ranges::count(slots, 0, &Slot::text) == firsts &&
           std::ranges::count(slots, 1, &Slot::text) == seconds;
  };
  layout.single = read_slots(json.at("single"), member(json, "special_tokens"));
  if (!holds(layout.single, 1, 0)) {
    throw Unsupported("template", "single", "one that holds the text once");
  }
  layout.pair = read_slots(member(json, "pair"), member(json, "special_tokens"));
  if (!holds(layout.pair, 1, 1)) layout.pair.clear();
}

void read_markers(const Json& json, Layout& layout) {
  const std::string type = type_of(json);
  if (type == "TemplateProcessing") {
    read_template(json, layout);
    return;
  }
  if (type != "BertProcessing" && type != "RobertaProcessing") {
    throw Unsupported("post-processor", type,
                      "TemplateProcessing, BertProcessing, RobertaProcessing and ByteLevel");
  }
  const Slot start{.marker = natural(json.at("cls").at(1))};
  const Slot end{.marker = natural(json.at("sep").at(1))};
  layout.single = {start, {.text = 0}, end};
  if (type == "BertProcessing") {
    layout.pair = {
        start, {.text = 0}, end, {.text = 1, .segment = 1}, {.marker = end.marker, .segment = 1}};
  } else {
    layout.pair = {start, {.text = 0}, end, end, {.text = 1}, end};
  }
}

Layout read_layout(const Json& root) {
  Layout layout;
  layout.truncates_left = text_of(member(root, "truncation"), "direction") == "Left";
  bool has_markers = false;
  for (const Json* stage : stages_of(member(root, "post_processor"), "processors")) {
    const std::string type = type_of(*stage);
    if ((type == "ByteLevel" || type == "RobertaProcessing") &&
        stage->value("trim_offsets", true)) {
      layout.trims_offsets = true;
      layout.has_prefix_space = stage->value("add_prefix_space", true);
    }
    if (type == "ByteLevel") continue;
    if (std::exchange(has_markers, true)) {
      throw Unsupported("post-processor", "Sequence", "with one stage that adds tokens");
    }
    read_markers(*stage, layout);
  }
  return layout;
}

/// As in the reference, the ids that the file states do not count: a token that the model lacks
/// takes the next id after the model's.
void read_added_tokens(const Json& list, Pipeline& pipeline, Budget& budget) {
  auto next_id = static_cast<int32_t>(pipeline.vocabulary->size());
  for (const Json& json : list) {
    AddedToken token{.content = json.at("content").get<std::string>(),
                     .single_word = json.value("single_word", false),
                     .strip_left = json.value("lstrip", false),
                     .strip_right = json.value("rstrip", false)};
    if (token.content.empty()) continue;
    auto id = pipeline.added_vocabulary.find(token.content);
    if (!id) id = pipeline.vocabulary->find(token.content);
    token.id = id ? *id : next_id++;
    pipeline.added_vocabulary.add(token.content, token.id);
    const bool special = json.value("special", false);
    if (special) pipeline.special_ids.insert(token.id);
    if (!json.value("normalized", !special)) {
      pipeline.raw_tokens.add(token);
      continue;
    }
    const AlignedText normalized =
        pipeline.normalize(AlignedText::original(token.content, 0).view(), budget);
    if (normalized.view().text != token.content) {
      pipeline.changed_tokens[token.id] = token.content = normalized.view().text;
    }
    pipeline.normalized_tokens.add(token);
  }
}

}  // namespace

Result<Pipeline> read_pipeline(std::string_view json) {
  try {
    Document document(json);
    const Json& root = document.root;
    Pipeline pipeline;
    pipeline.vocabulary = std::make_shared<Vocabulary>(std::move(document.vocabulary));
    pipeline.encode_word = read_model(document, pipeline.vocabulary);
    pipeline.normalize = read_normalizer(member(root, "normalizer"));
    pipeline.split_words = read_pre_tokenizer(member(root, "pre_tokenizer"));
    pipeline.layout = read_layout(root);
    Budget budget(json.size());
    read_added_tokens(member(root, "added_tokens"), pipeline, budget);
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
