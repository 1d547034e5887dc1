// Probabilities come from the runtime's own softmax and are then added as integers, and the
// standard fixes the engine's output, so nothing here depends on the CPU or on the C++ library.
#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/kernel_set.h"
#include "kernels/vector_kernels.h"
#include "rt/generate.h"
#include "runtime/core/base/error.h"
#include "runtime/core/base/float_mode.h"
#include "runtime/tasks/text/heap.h"

namespace rt {
namespace {

/// The weight of a probability of 1.
constexpr float kCertain = 0x1p40F;

/// The first of the largest. A NaN never wins.
int64_t likeliest(std::span<const float> logits) {
  size_t best = 0;
  float largest = -std::numeric_limits<float>::infinity();
  for (size_t id = 0; id < logits.size(); ++id) {
    if (logits[id] > largest) {
      largest = logits[id];
      best = id;
    }
  }
  return static_cast<int64_t>(best);
}

}  // namespace

Result<Sampler> Sampler::create(const SamplerOptions& options) {
  const StandardFloatMode mode;
  RT_REQUIRE(std::isfinite(options.temperature) && options.temperature >= 0,
             "the temperature must be a number, 0 or more");
  RT_REQUIRE(options.top_p >= 0 && options.top_p <= 1, "top-p must be a number from 0 to 1");
  RT_REQUIRE(std::isfinite(options.repetition_penalty) && options.repetition_penalty > 0,
             "the repetition penalty must be a number above 0; 1 turns it off");
  return Sampler(options);
}

Result<int64_t> Sampler::sample(std::span<const float> logits, std::span<const int64_t> earlier) {
  RT_REQUIRE(!logits.empty() && logits.size() <= INT32_MAX,
             "there are {} logits to choose from; give one for each token", logits.size());
  const StandardFloatMode mode;
  RT_REQUIRE(!std::ranges::all_of(logits, [](float logit) { return std::isnan(logit); }),
             "every logit is NaN, so no token can be chosen; see whether the source model gives "
             "numbers for this prompt");
  return text::using_heap([&]() -> Result<int64_t> {
    const std::span<const float> scores = penalize(logits, earlier);
    return options_.temperature == 0 ? likeliest(scores) : draw(scores);
  });
}

std::span<const float> Sampler::penalize(std::span<const float> logits,
                                         std::span<const int64_t> earlier) {
  const float penalty = options_.repetition_penalty;
  if (penalty == 1) return logits;
  penalized_.assign(logits.begin(), logits.end());
  for (const int64_t id : earlier) {
    if (id < 0 || id >= std::ssize(logits)) continue;
    const float logit = logits[static_cast<size_t>(id)];
    penalized_[static_cast<size_t>(id)] = logit < 0 ? logit * penalty : logit / penalty;
  }
  return penalized_;
}

int64_t Sampler::draw(std::span<const float> logits) {
  probabilities_.resize(logits.size());
  kernels::best_kernel_set().vector->softmax({.x = logits.data(),
                                              .y = probabilities_.data(),
                                              .stride = logits.size(),
                                              .rows = 1,
                                              .count = logits.size(),
                                              .scale = 1 / options_.temperature});

  candidates_.clear();
  for (uint32_t id = 0; id < logits.size(); ++id) {
    // Sorting needs an order, which a NaN would break.
    if (probabilities_[id] * kCertain >= 1 && !std::isnan(logits[id])) candidates_.push_back(id);
  }
  // A logit that is not finite, or a temperature so low that it makes one, leaves no candidate.
  if (candidates_.empty()) return likeliest(logits);

  const auto weight = [&](uint32_t id) {
    return static_cast<uint64_t>(probabilities_[id] * kCertain);
  };
  const auto likelier = [&](uint32_t a, uint32_t b) {
    return logits[a] != logits[b] ? logits[a] > logits[b] : a < b;
  };
  if (options_.top_k > 0 && options_.top_k < candidates_.size()) {
    std::ranges::partial_sort(candidates_, candidates_.begin() + std::ptrdiff_t(options_.top_k),
                              likelier);
    candidates_.resize(options_.top_k);
  }
  uint64_t total = 0;
  for (const uint32_t id : candidates_) total += weight(id);

  if (options_.top_p < 1) {
    const auto wanted = static_cast<uint64_t>(static_cast<double>(total) * options_.top_p);
    // Tokens this unlikely all fall in the tail that top-p drops, so they need no sorting.
    const uint64_t light = (total - wanted) / candidates_.size();
    std::erase_if(candidates_, [&](uint32_t id) { return weight(id) < light; });
    std::ranges::sort(candidates_, likelier);
    total = 0;
    for (const uint32_t id : candidates_) {
      total += weight(id);
      if (total >= wanted) break;
    }
  }

  uint64_t rest = random_() % total;
  auto chosen = candidates_.begin();
  for (; rest >= weight(*chosen); ++chosen) rest -= weight(*chosen);
  return *chosen;
}

}  // namespace rt
