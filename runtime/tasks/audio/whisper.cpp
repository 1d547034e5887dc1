// Probabilities come from the runtime's own softmax and are added in order, so no choice depends on
// the CPU or on the C library.
#include "runtime/tasks/audio/whisper.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "kernels/kernel_set.h"
#include "kernels/vector_kernels.h"
#include "runtime/core/base/error.h"
#include "runtime/tasks/text/encoder_decoder.h"

namespace rt::audio {
namespace {

constexpr float kNever = -std::numeric_limits<float>::infinity();

/// The first of the largest. A NaN never wins.
size_t likeliest(std::span<const float> scores) {
  size_t best = 0;
  float largest = kNever;
  for (size_t id = 0; id < scores.size(); ++id) {
    if (scores[id] > largest) {
      largest = scores[id];
      best = id;
    }
  }
  return best;
}

/// Puts the window after the first margin. The recording is mirrored at its two ends for the length
/// of a margin, and zeros fill the rest.
void place(const Excerpt& excerpt, size_t margin, std::span<float> input) {
  const std::span<const float> samples = excerpt.samples, before = excerpt.before;
  const size_t first = margin - before.size();
  const size_t end = std::min(margin + samples.size(), input.size());
  std::ranges::fill(input, 0.0F);
  std::ranges::copy(before, input.subspan(first).begin());
  std::ranges::copy(samples.first(end - margin), input.subspan(margin).begin());
  for (size_t i = 1; i <= margin && first + i < end; ++i) {
    if (i <= first) input[first - i] = input[first + i];
    if (end - 1 + i < input.size()) input[end - 1 + i] = input[end - 1 - i];
  }
}

}  // namespace

Whisper::Whisper(Session session, Tokenizer tokenizer, Settings settings)
    : session_(std::move(session)),
      tokenizer_(std::move(tokenizer)),
      settings_(std::move(settings)) {}

Result<Whisper> Whisper::create(const Model& model, const SessionOptions& options) {
  RT_TRY(check_takes_speech(model));
  Result<Tokenizer> tokenizer = Tokenizer::from_model(model);
  RT_TRY(tokenizer.status());
  // Every run sets its input anew, so the arena need not keep it.
  SessionOptions lean = options;
  lean.keep_inputs = false;
  // Calibration tells nothing about how loud a recording may be.
  lean.check_ranges = false;
  Result<Session> session = Session::create(model, lean);
  RT_TRY(session.status());
  RT_TRY(session->select(text::kEncoderGraph));
  const Model encoder = session->model();
  RT_TRY(session->select(text::kDecoderGraph));
  Result<Settings> settings = read_settings(encoder, session->model(), *tokenizer);
  RT_TRY(settings.status());
  return Whisper(std::move(*session), std::move(*tokenizer), std::move(*settings));
}

Result<float> Whisper::encode(const Excerpt& excerpt) {
  const size_t window = settings_.window, margin = settings_.margin;
  RT_TRY(session_.select(text::kEncoderGraph));
  const size_t frames = std::min(excerpt.samples.size(), window) / settings_.samples_per_frame();
  RT_TRY(session_.set_dimension(text::kFramesDimension, static_cast<int64_t>(frames)));
  const double decades =
      std::clamp<double>(text::kQuietnessDecades / 2.0 - excerpt.peak, 0, text::kQuietnessDecades);
  RT_TRY(session_.set_dimension(text::kQuietnessDimension,
                                static_cast<int64_t>(decades * text::kQuietnessSteps)));
  const Result<std::span<std::byte>> input =
      session_.resize_input(0, {1, static_cast<int64_t>(window + 2 * margin)});
  RT_TRY(input.status());
  place(excerpt, margin, {reinterpret_cast<float*>(input->data()), input->size() / sizeof(float)});
  RT_TRY(session_.run());
  const std::span<const float> peak = session_.output(1).as<float>();
  RT_REQUIRE(peak.size() == 1, "the encoder gives no peak; convert the model again");
  return peak[0];
}

Result<Impression> Whisper::listen(const Excerpt& excerpt) {
  const Result<float> peak = encode(excerpt);
  RT_TRY(peak.status());
  RT_TRY(session_.select(text::kDecoderGraph));
  RT_TRY(session_.rewind(0));
  RT_TRY(session_.set_dimension("logit_rows", 1));
  RT_TRY(feed({&settings_.start, 1}));
  Impression impression = {.peak = *peak,
                           .no_speech = softmax(scores_, false)[settings_.no_speech()]};
  const auto best = std::ranges::max_element(
      settings_.languages, {}, [&](const auto& language) { return scores_[language.second]; });
  if (best != settings_.languages.end()) impression.language = best->first;
  return impression;
}

Result<Decoded> Whisper::decode(const Prompt& prompt, bool with_probability) {
  std::vector<size_t> fresh;
  if (!settings_.languages.empty()) {
    fresh = {settings_.languages.at(prompt.language),
             prompt.translate ? settings_.translate : settings_.transcribe};
  }
  if (!prompt.timestamps) fresh.push_back(settings_.no_timestamps);

  Decoded decoded;
  size_t chosen = 0;
  while (!decoded.ended && session_.position() + fresh.size() < settings_.context) {
    RT_TRY(feed(fresh));
    for (const size_t id : settings_.suppressed) scores_[id] = kNever;
    if (decoded.tokens.empty()) {
      for (const size_t id : settings_.suppressed_at_start) scores_[id] = kNever;
    }
    if (prompt.timestamps) apply_timestamp_rules(decoded.tokens);
    const size_t token = likeliest(scores_);
    RT_REQUIRE(scores_[token] > kNever,
               "the model gives no token a score; see whether its source transcribes this sound");
    if (with_probability) decoded.log_probability += softmax(scores_, true)[token];
    ++chosen;
    decoded.ended = token == settings_.end;
    if (!decoded.ended) decoded.tokens.push_back(token);
    fresh.assign(1, token);
  }
  RT_REQUIRE(chosen > 0, "the model's context holds only the prompt; convert without --context");
  decoded.log_probability /= static_cast<double>(chosen);
  return decoded;
}

Status Whisper::feed(std::span<const size_t> tokens) {
  while (!tokens.empty()) {
    const std::span<const size_t> chunk = tokens.first(std::min(tokens.size(), settings_.chunk));
    tokens = tokens.subspan(chunk.size());
    const std::vector<int64_t> ids(chunk.begin(), chunk.end());
    RT_TRY(session_.set_input(0, {DType::Int64, {1, std::ssize(ids)}, ids.data()}));
    RT_TRY(session_.run());
    const std::span<const float> logits = session_.output(0).as<float>();
    RT_REQUIRE(logits.size() == settings_.vocabulary,
               "the model gave a wrong number of logits; convert it again");
    scores_.assign(logits.begin(), logits.end());
  }
  return {};
}

void Whisper::forbid(size_t first, size_t last) {
  last = std::min(last, scores_.size());
  if (first < last) std::ranges::fill(std::span(scores_).subspan(first, last - first), kNever);
}

// A segment is a timestamp, text and a later timestamp. The next may start where that one ends.
void Whisper::apply_timestamp_rules(std::span<const size_t> tokens) {
  const size_t zero = settings_.first_timestamp(), all = scores_.size();
  const auto is_timestamp = [zero](size_t token) { return token >= zero; };
  scores_[settings_.no_timestamps] = kNever;
  if (tokens.empty()) {
    forbid(0, zero);
    forbid(zero + settings_.latest_first_timestamp.value_or(all) + 1, all);
    return;
  }
  const bool at_timestamp = is_timestamp(tokens.back());
  if (at_timestamp && (tokens.size() == 1 || is_timestamp(tokens[tokens.size() - 2]))) {
    forbid(zero, all);
    return;
  }
  if (at_timestamp) forbid(0, settings_.end);
  const size_t latest = *std::find_if(tokens.rbegin(), tokens.rend(), is_timestamp);
  forbid(zero, at_timestamp ? latest : latest + 1);

  // A timestamp comes if all of them together are likelier than any other token. The best of those
  // is put just before them, so that the softmax can leave the rest out.
  scores_[zero - 1] = scores_[likeliest(std::span(scores_).first(zero))];
  const std::span<const float> shares = softmax(std::span(scores_).subspan(zero - 1), false);
  scores_[zero - 1] = kNever;
  if (std::accumulate(shares.begin() + 1, shares.end(), 0.0) > shares[0]) forbid(0, zero);
}

std::span<const float> Whisper::softmax(std::span<const float> scores, bool logarithm) {
  probabilities_.resize(settings_.vocabulary);
  kernels::best_kernel_set().vector->softmax({.x = scores.data(),
                                              .y = probabilities_.data(),
                                              .stride = scores.size(),
                                              .rows = 1,
                                              .count = scores.size(),
                                              .scale = 1,
                                              .logarithm = logarithm});
  return std::span(probabilities_).first(scores.size());
}

}  // namespace rt::audio
