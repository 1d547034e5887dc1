#include <doctest/doctest.h>

#include <array>
#include <cfenv>
#include <cmath>
#include <limits>

#include "rt/generate.h"

namespace rt {
namespace {

using Four = std::array<float, 4>;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

/// Draws from the probabilities 0.1, 0.4, 0.2 and 0.3, and expects shares in these proportions.
void check_shares(const SamplerOptions& options, const Four& weights) {
  constexpr int kDraws = 20000;
  const Four logits = {std::log(1.0F), std::log(4.0F), std::log(2.0F), std::log(3.0F)};
  auto sampler = Sampler::create(options);
  REQUIRE(sampler.ok());
  Four counts{};
  for (int i = 0; i < kDraws; ++i) ++counts.at(*sampler->sample(logits));
  for (size_t id = 0; id < counts.size(); ++id) {
    const float share = weights[id] / (weights[0] + weights[1] + weights[2] + weights[3]);
    const float deviation = std::sqrt(kDraws * share * (1 - share));
    CHECK(std::abs(counts[id] - kDraws * share) <= 4 * deviation);
  }
}

TEST_CASE("tokens are drawn in proportion") {
  check_shares({}, {0, 1, 0, 0});
  check_shares({.temperature = 1}, {1, 4, 2, 3});
  check_shares({.temperature = 0.5F}, {1, 16, 4, 9});
  check_shares({.temperature = 1e-44F}, {0, 1, 0, 0});
  check_shares({.temperature = 1, .top_k = 2}, {0, 4, 0, 3});
  check_shares({.temperature = 1, .top_k = 9}, {1, 4, 2, 3});
  check_shares({.temperature = 1, .top_p = 0.75F}, {0, 4, 2, 3});
  check_shares({.temperature = 1, .top_p = 0}, {0, 1, 0, 0});
  check_shares({.temperature = 1, .top_k = 3, .top_p = 0.75F}, {0, 4, 0, 3});
}

TEST_CASE("logits that are not finite still give a token") {
  auto sampler = Sampler::create({.temperature = 1, .top_k = 2, .top_p = 0.9F});
  CHECK(*sampler->sample(Four{-kInfinity, -kInfinity, 0, -kInfinity}) == 2);
  CHECK(*sampler->sample(Four{0, kInfinity, 0, 0}) == 1);
  CHECK(*sampler->sample(Four{kNaN, 0, kNaN, 100}) == 3);
  CHECK(!sampler->sample(Four{kNaN, kNaN, kNaN, kNaN}).ok());
  CHECK(!Sampler::create()->sample(Four{kNaN, kNaN, kNaN, kNaN}).ok());
  CHECK(!sampler->sample({}).ok());
}

#if defined(__GLIBC__)
TEST_CASE("sampling sets off no trap that the app has enabled") {
  const Four logits = {kNaN, -1000, 0.1F, -kInfinity};
  auto sampler = Sampler::create({.temperature = 0.3F, .top_p = 0.9F});
  std::feclearexcept(FE_ALL_EXCEPT);
  feenableexcept(FE_ALL_EXCEPT);
  const Result<int64_t> id = sampler->sample(logits);
  fedisableexcept(FE_ALL_EXCEPT);
  CHECK(*id == 2);
}
#endif

TEST_CASE("options out of range are refused") {
  for (const float value : {-1.0F, kInfinity, kNaN}) {
    CHECK(!Sampler::create({.temperature = value}).ok());
    CHECK(!Sampler::create({.top_p = value}).ok());
  }
}

TEST_CASE("the repetition penalty lowers each earlier token once") {
  auto sampler = Sampler::create({.repetition_penalty = 2});
  REQUIRE(sampler.ok());
  const std::array<int64_t, 4> earlier = {0, 0, -1, 4};
  CHECK(*sampler->sample(Four{4, 3, 0, 0}, earlier) == 1);
  CHECK(*sampler->sample(Four{4, 1.5F, 0, 0}, earlier) == 0);
  CHECK(*sampler->sample(Four{-1, -1.5F, -9, -9}, earlier) == 1);
  CHECK_FALSE(Sampler::create({.repetition_penalty = 0}).ok());
  CHECK_FALSE(Sampler::create({.repetition_penalty = kNaN}).ok());
}

}  // namespace
}  // namespace rt
