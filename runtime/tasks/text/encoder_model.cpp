#include "runtime/tasks/text/encoder_model.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "kernels/kernel_set.h"
#include "kernels/vector_kernels.h"
#include "runtime/core/base/error.h"
#include "runtime/tasks/text/encoder_keys.h"

namespace rt::text {
namespace {

struct TaskWords {
  const char* does;
  const char* remedy;
};

/// In the order of TextTask.
constexpr std::array<TaskWords, 5> kWords = {{
    {"embed texts", "`rt embed` or embed()"},
    {"classify texts", "`rt classify` or classify(); for a cross-encoder, `rt rerank` or rerank()"},
    {"label tokens", "`rt classify` or find_entities()"},
    {"answer questions", "`rt classify --question` or answer()"},
    {"fill masks",
     "`rt classify` or fill_masks(). For embeddings, save it with sentence-transformers and "
     "convert that folder"},
}};

std::string_view first_output(const Model& model, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (model.find_output(name).ok()) return name;
  }
  return {};
}

}  // namespace

Result<EncoderModel> EncoderModel::create(const Model& model, const SessionOptions& options) {
  RT_REQUIRE(model.context() == 0, "the model is a decoder; use `rt generate` or a Generator");
  Result<Tokenizer> tokenizer = Tokenizer::from_model(model);
  RT_TRY(tokenizer.status());
  Result<Session> session = Session::create(model, options);
  RT_TRY(session.status());
  EncoderModel made(std::move(*tokenizer), std::move(*session));
  RT_TRY(made.read_inputs(model));
  RT_TRY(made.read_outputs(model));
  return made;
}

Status EncoderModel::read_inputs(const Model& model) {
  for (size_t i = 0; i < model.input_count(); ++i) {
    const PortInfo port = model.input(i);
    const std::optional<TokenInput> input = token_input(port.name);
    RT_REQUIRE(input && port.max_shape.rank() == 2 &&
                   (port.dtype == DType::Int64 || port.dtype == DType::Int32),
               "a text cannot feed input '{}': an encoder takes input_ids, attention_mask and "
               "token_type_ids, as int32 or int64 [batch, tokens]; convert it with --fix for any "
               "other input, or use a Session",
               port.name);
    inputs_.push_back(*input);
    if (*input != TokenInput::Ids) continue;
    batch_ = static_cast<size_t>(std::max<int64_t>(port.min_shape[0], 1));
    min_tokens_ = static_cast<size_t>(std::max<int64_t>(port.min_shape[1], 1));
    max_tokens_ = static_cast<size_t>(port.max_shape[1]);
  }
  RT_REQUIRE(max_tokens_ > 0, "the model has no input 'input_ids' for a text; use a Session");
  return {};
}

Status EncoderModel::read_outputs(const Model& model) {
  for (std::string_view rest = model.metadata("labels").value_or(""); !rest.empty();) {
    labels_.push_back(rest.substr(0, rest.find('\n')));
    rest.remove_prefix(std::min(labels_.back().size() + 1, rest.size()));
  }
  logits_ = first_output(model, {"logits", "prediction_logits"});
  states_ = first_output(model, {"last_hidden_state", "token_embeddings"});
  if (has_output("start_logits") && has_output("end_logits")) {
    task_ = TextTask::Answer;
  } else if (logits_.empty()) {
    RT_REQUIRE(has_output("sentence_embedding") || !states_.empty(),
               "the model has none of the outputs sentence_embedding, last_hidden_state, logits "
               "and start_logits; use `rt run` or a Session");
  } else if (model.output(*model.find_output(logits_)).max_shape.rank() == 2) {
    task_ = TextTask::Classify;
  } else {
    task_ = labels_.empty() ? TextTask::FillMasks : TextTask::FindEntities;
  }
  return {};
}

Status EncoderModel::require(TextTask task) const {
  const bool embeds = has_output("sentence_embedding") || !states_.empty();
  const TaskWords& own = kWords[static_cast<size_t>(task_)];
  RT_REQUIRE(task == task_ || (task == TextTask::Embed && embeds),
             "the model is made to {}, not to {}; use {}", own.does,
             kWords[static_cast<size_t>(task)].does, own.remedy);
  return {};
}

std::string EncoderModel::label(size_t index) const {
  const bool named = index < labels_.size() && !labels_[index].empty();
  return named ? std::string(labels_[index]) : "LABEL_" + std::to_string(index);
}

Status EncoderModel::run(Encoding encoding, size_t prompt) {
  tokens_ = encoding.ids.size();
  RT_REQUIRE(tokens_ > 0, "the text has no tokens; give one that is not empty");
  RT_REQUIRE(tokens_ >= min_tokens_ || std::ranges::count(inputs_, TokenInput::Mask) > 0,
             "the model takes at least {} tokens, and has no attention_mask to hide padding; "
             "convert it with a range of lengths (--dim NAME=1:{})",
             min_tokens_, max_tokens_);
  if (metadata(kSegmentsKey) == "false") std::ranges::fill(encoding.segment_ids, 0);
  const size_t length = std::max(tokens_, min_tokens_);
  const Shape shape = {static_cast<int64_t>(batch_), static_cast<int64_t>(length)};
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const std::vector<int64_t> wide = fill_input(inputs_[i], encoding, batch_, length, prompt);
    if (session_.model().input(i).dtype == DType::Int64) {
      RT_TRY(session_.set_input(i, {DType::Int64, shape, wide.data()}));
    } else {
      const std::vector<int32_t> narrow(wide.begin(), wide.end());
      RT_TRY(session_.set_input(i, {DType::Int32, shape, narrow.data()}));
    }
  }
  return session_.run();
}

Result<Rows> EncoderModel::first_rows(std::string_view name, bool by_token) const {
  const Result<TensorView> tensor = session_.find_output(name);
  RT_TRY(tensor.status());
  const Shape& shape = tensor->shape;
  const bool fits = by_token ? (shape.rank() == 2 || shape.rank() == 3) &&
                                   shape[1] >= static_cast<int64_t>(tokens_)
                             : shape.rank() == 2;
  RT_REQUIRE(fits && tensor->dtype == DType::Float32 && tensor->elements() > 0,
             "output '{}' is {} {}, but must be float32 with a row for each {}; use a Session",
             name, tensor->dtype, shape, by_token ? +"token" : +"text");
  const auto columns = static_cast<size_t>(shape.elements(by_token ? 2 : 1));
  const Rows rows = {tensor->as<float>().first((by_token ? tokens_ : 1) * columns), columns};
  RT_REQUIRE(std::ranges::all_of(rows.values, [](float x) { return std::isfinite(x); }),
             "output '{}' is not finite for this text; check the model's weights", name);
  return rows;
}

Result<Rows> EncoderModel::text_output(std::string_view name) const {
  return first_rows(name, /*by_token=*/false);
}

Result<Rows> EncoderModel::token_output(std::string_view name) const {
  return first_rows(name, /*by_token=*/true);
}

std::vector<float> softmax(std::span<const float> logits) {
  std::vector<float> shares(logits.size());
  kernels::best_kernel_set().vector->softmax({.x = logits.data(),
                                              .y = shares.data(),
                                              .stride = logits.size(),
                                              .rows = 1,
                                              .count = logits.size(),
                                              .scale = 1});
  return shares;
}

float sigmoid(float x) { return softmax(std::array{x, 0.0F})[0]; }

std::vector<size_t> best_places(std::span<const float> scores, size_t top) {
  std::vector<size_t> places(scores.size());
  std::iota(places.begin(), places.end(), size_t{0});
  const auto last = places.begin() + static_cast<ptrdiff_t>(std::min(top, places.size()));
  std::partial_sort(places.begin(), last, places.end(), [&](size_t a, size_t b) {
    return scores[a] != scores[b] ? scores[a] > scores[b] : a < b;
  });
  places.erase(last, places.end());
  return places;
}

}  // namespace rt::text
