// The calls of rt::Encoder that give one result for a whole text.
#include "rt/encoder.h"

#include <algorithm>
#include <cmath>

#include "runtime/core/base/error.h"
#include "runtime/core/base/float_mode.h"
#include "runtime/tasks/text/encoder_keys.h"
#include "runtime/tasks/text/encoder_model.h"
#include "runtime/tasks/text/heap.h"

namespace rt {
namespace {

using text::EncoderModel;
using text::Rows;

std::optional<std::string_view> named_prompt(const EncoderModel& model, std::string_view name) {
  return model.metadata(text::kPromptKeyStart + std::string(name));
}

std::string_view default_prompt(const EncoderModel& model) {
  return model.metadata(text::kDefaultPromptKey).value_or("");
}

/// The first of these that the model has, and else its default one.
std::string_view first_prompt(const EncoderModel& model,
                              std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    const std::string_view prompt = named_prompt(model, name).value_or("");
    if (!prompt.empty()) return prompt;
  }
  return default_prompt(model);
}

Status unknown_prompt(const Model& model, std::string_view name) {
  const std::string_view start = text::kPromptKeyStart;
  std::string names;
  for (size_t i = 0; i < model.metadata_count(); ++i) {
    const std::string_view key = model.metadata_key(i);
    if (key.starts_with(start)) names.append(names.empty() ? "" : ", ").append(key, start.size());
  }
  const std::string remedy = names.empty() ? "leave the name out" : "name one of " + names;
  return error(Code::InvalidArgument, "the model has no prompt '{}'; {}", {name, remedy});
}

/// As sentence-transformers counts them: with the markers before it, but not the one after it.
Result<size_t> count_prompt_tokens(const Tokenizer& tokenizer, std::string_view prompt) {
  if (prompt.empty()) return size_t{0};
  const Result<Encoding> alone = tokenizer.tokenize(prompt);
  RT_TRY(alone.status());
  const bool ends_in_marker = !alone->ids.empty() && alone->sources.back().text < 0;
  return alone->ids.size() - (ends_in_marker ? 1 : 0);
}

std::vector<float> mean_row(const Rows& rows) {
  const size_t count = rows.values.size() / rows.columns;
  std::vector<double> sums(rows.columns);
  for (size_t i = 0; i < rows.values.size(); ++i) sums[i % rows.columns] += rows.values[i];
  std::vector<float> means(rows.columns);
  for (size_t i = 0; i < means.size(); ++i) {
    means[i] = static_cast<float>(sums[i] / static_cast<double>(count));
  }
  return means;
}

Result<TextEmbedding> embed_after(EncoderModel& model, std::string_view prompt,
                                  std::string_view text) {
  const Result<Encoding> encoding = model.tokenizer().tokenize(std::string(prompt).append(text),
                                                               {.max_tokens = model.max_tokens()});
  RT_TRY(encoding.status());
  const Result<size_t> prompt_tokens = count_prompt_tokens(model.tokenizer(), prompt);
  RT_TRY(prompt_tokens.status());
  RT_TRY(model.run(*encoding, *prompt_tokens));
  const Result<Rows> rows = model.has_output("sentence_embedding")
                                ? model.text_output("sentence_embedding")
                                : model.token_output(model.states());
  RT_TRY(rows.status());
  return TextEmbedding{mean_row(*rows), encoding->truncated};
}

struct Scores {
  std::vector<float> values;
  size_t truncated = 0;
};

/// `key` names the metadata that says what to apply to the logits.
Result<Scores> score(EncoderModel& model, std::string_view text,
                     std::optional<std::string_view> pair, const char* key) {
  const std::string first = std::string(default_prompt(model)).append(text);
  const EncodeOptions options = {.max_tokens = model.max_tokens()};
  const Result<Encoding> encoding = pair ? model.tokenizer().tokenize_pair(first, *pair, options)
                                         : model.tokenizer().tokenize(first, options);
  RT_TRY(encoding.status());
  RT_TRY(model.run(*encoding));
  const Result<Rows> logits = model.text_output(model.logits());
  RT_TRY(logits.status());
  const std::string_view function =
      model.metadata(key).value_or(logits->columns == 1 ? "sigmoid" : "softmax");
  if (function == "softmax") return Scores{text::softmax(logits->values), encoding->truncated};
  std::vector<float> values(logits->values.begin(), logits->values.end());
  for (float& x : values) {
    if (function == "sigmoid") x = text::sigmoid(x);
    if (function == "tanh") x = text::sigmoid(2 * x) - text::sigmoid(-2 * x);
  }
  return Scores{std::move(values), encoding->truncated};
}

/// Distances are negated, so that more is always closer.
float similarity(std::string_view kind, std::span<const float> a, std::span<const float> b) {
  double product = 0, a_squares = 0, b_squares = 0, squares = 0, distance = 0;
  for (size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    const double x = a[i], y = b[i];
    product += x * y;
    a_squares += x * x;
    b_squares += y * y;
    squares += (x - y) * (x - y);
    distance += std::abs(x - y);
  }
  if (kind == "dot") return static_cast<float>(product);
  if (kind == "euclidean") return static_cast<float>(-std::sqrt(squares));
  if (kind == "manhattan") return static_cast<float>(-distance);
  return product == 0 ? 0 : static_cast<float>(product / std::sqrt(a_squares * b_squares));
}

using Documents = std::span<const std::string_view>;
using Ranking = std::vector<RankedText>;

Result<Ranking> compare_embeddings(EncoderModel& model, std::string_view query,
                                   Documents documents) {
  const Result<TextEmbedding> wanted = embed_after(model, first_prompt(model, {"query"}), query);
  RT_TRY(wanted.status());
  const std::string_view prompt = first_prompt(model, {"document", "passage", "corpus"});
  const std::string_view kind = model.metadata(text::kSimilarityKey).value_or("cosine");
  Ranking ranking;
  for (const std::string_view document : documents) {
    const Result<TextEmbedding> found = embed_after(model, prompt, document);
    RT_TRY(found.status());
    ranking.push_back({ranking.size(), similarity(kind, wanted->values, found->values),
                       wanted->truncated + found->truncated});
  }
  return ranking;
}

Result<Ranking> read_pairs(EncoderModel& model, std::string_view query, Documents documents) {
  Ranking ranking;
  for (const std::string_view document : documents) {
    const Result<Scores> scores = score(model, query, document, text::kRankFunctionKey);
    RT_TRY(scores.status());
    RT_REQUIRE(scores->values.size() == 1,
               "the model gives {} scores for a pair, but ranking needs one; use `rt classify "
               "--pair` or classify()",
               scores->values.size());
    ranking.push_back({ranking.size(), scores->values[0], scores->truncated});
  }
  return ranking;
}

}  // namespace

Encoder::Encoder(std::unique_ptr<EncoderModel> model) : model_(std::move(model)) {}
Encoder::Encoder(Encoder&& other) noexcept = default;
Encoder& Encoder::operator=(Encoder&& other) noexcept = default;
Encoder::~Encoder() = default;

Result<Encoder> Encoder::create(const Model& model, const SessionOptions& options) {
  return text::using_heap([&]() -> Result<Encoder> {
    Result<EncoderModel> made = EncoderModel::create(model, options);
    RT_TRY(made.status());
    return Encoder(std::make_unique<EncoderModel>(std::move(*made)));
  });
}

TextTask Encoder::task() const { return model_->task(); }
size_t Encoder::max_tokens() const { return model_->max_tokens(); }
Session& Encoder::session() { return model_->session(); }

Result<TextEmbedding> Encoder::embed(std::string_view text, std::string_view prompt_name) {
  const StandardFloatMode mode;
  return text::using_heap([&]() -> Result<TextEmbedding> {
    RT_TRY(model_->require(TextTask::Embed));
    const std::optional<std::string_view> prompt =
        prompt_name.empty() ? default_prompt(*model_) : named_prompt(*model_, prompt_name);
    if (!prompt) return unknown_prompt(session().model(), prompt_name);
    return embed_after(*model_, *prompt, text);
  });
}

Result<TextClasses> Encoder::classify(std::string_view text, std::optional<std::string_view> pair) {
  const StandardFloatMode mode;
  return text::using_heap([&]() -> Result<TextClasses> {
    RT_TRY(model_->require(TextTask::Classify));
    const Result<Scores> scores = score(*model_, text, pair, text::kClassFunctionKey);
    RT_TRY(scores.status());
    TextClasses classes = {.truncated = scores->truncated};
    for (const size_t index : text::best_places(scores->values, scores->values.size())) {
      classes.labels.push_back({index, model_->label(index), scores->values[index]});
    }
    return classes;
  });
}

Result<Ranking> Encoder::rerank(std::string_view query, Documents documents) {
  const StandardFloatMode mode;
  return text::using_heap([&]() -> Result<Ranking> {
    const bool reads_pairs = task() == TextTask::Classify;
    if (!reads_pairs) RT_TRY(model_->require(TextTask::Embed));
    Result<Ranking> ranking = reads_pairs ? read_pairs(*model_, query, documents)
                                          : compare_embeddings(*model_, query, documents);
    RT_TRY(ranking.status());
    std::ranges::sort(*ranking, [](const RankedText& a, const RankedText& b) {
      return a.score != b.score ? a.score > b.score : a.index < b.index;
    });
    return ranking;
  });
}

}  // namespace rt
