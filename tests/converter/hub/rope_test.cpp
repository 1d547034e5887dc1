// The expected values were computed in double from the formulas of transformers.
#include "converter/frontends/hub/rope.h"

#include <doctest/doctest.h>

#include <array>
#include <cmath>

#include "converter/error.h"

namespace rt::converter::hub {
namespace {

doctest::Approx near(double value, double tolerance) {
  return doctest::Approx(value).epsilon(tolerance).scale(0);
}

Rope rope_of(const std::string& settings, int context = 16) {
  const std::string config =
      R"({"max_position_embeddings": 16384, "rope_scaling": {)" + settings + "}}";
  return read_rope(Json::parse(config, "config.json"), 128, context);
}

Rope yarn_of(const std::string& more) {
  return rope_of(R"("type": "yarn", "original_max_position_embeddings": 4096)" + more);
}

void check_frequencies(const Rope& rope, const std::array<double, 5>& expected) {
  REQUIRE(rope.frequencies.size() == 64);
  constexpr std::array kPairs = {0, 21, 32, 45, 63};
  for (size_t i = 0; i < kPairs.size(); ++i) {
    CHECK(rope.frequencies[kPairs[i]] == near(expected[i], 1e-8));
  }
}

TEST_CASE("YaRN's ramp widens to whole pairs only with truncate") {
  Yarn yarn = {.head_size = 128, .base = 10000, .original_context = 4096};
  CHECK(correction_ramp(yarn).low == 20);
  CHECK(correction_ramp(yarn).high == 46);
  yarn.truncate = false;
  CHECK(correction_ramp(yarn).low == near(20.944481620636051, 1e-15));
  CHECK(correction_ramp(yarn).high == near(45.026881273754547, 1e-15));
}

TEST_CASE("YaRN's frequencies") {
  constexpr std::array kTruncated = {1.0, 0.0472920385, 0.00653846154, 0.000429402589,
                                     2.88695496e-5};
  check_frequencies(yarn_of(R"(, "factor": 4)"), kTruncated);
  check_frequencies(yarn_of(R"(, "factor": null)"), kTruncated);
  check_frequencies(yarn_of(R"(, "factor": 4, "truncate": false)"),
                    {1, 0.0486125552, 0.00655697152, 0.000386270805, 2.88695496e-5});
}

TEST_CASE("YaRN's attention factor") {
  CHECK(yarn_of("").attention_factor == near(1.138629436, 1e-9));
  CHECK(yarn_of(R"(, "mscale": 2)").attention_factor == near(1.138629436, 1e-9));
  CHECK(yarn_of(R"(, "mscale": 2, "mscale_all_dim": 1)").attention_factor ==
        near(1.277258872 / 1.138629436, 1e-9));
  CHECK(yarn_of(R"(, "attention_factor": 0.5)").attention_factor == 0.5);
  CHECK(yarn_of(R"(, "factor": 0.5)").attention_factor == 1);
}

TEST_CASE("the tables hold the attention factor") {
  const RopeTables tables = tabulate({.frequencies = {1, 0.25}, .attention_factor = 2}, 3);
  CHECK(tables.cosines.as<float>()[0] == 2);
  CHECK(tables.cosines.as<float>()[5] == near(2 * std::cos(0.5), 1e-7));
  CHECK(tables.sines.as<float>()[4] == near(2 * std::sin(2.0), 1e-7));
}

TEST_CASE("a kind of RoPE that no table can hold is refused") {
  const std::string longrope = R"("type": "longrope", "original_max_position_embeddings": 4096)";
  CHECK_THROWS_WITH_AS(rope_of(longrope, 4097), doctest::Contains("--context 4096"), Error);
  CHECK_THROWS_WITH_AS(rope_of(R"("rope_type": "spiral")"), doctest::Contains("spiral"), Error);
  const std::string dynamic = R"("type": "dynamic", "factor": 2)";
  CHECK(rope_of(dynamic, 16384).frequencies == rope_of("").frequencies);
  CHECK_THROWS_WITH_AS(rope_of(dynamic, 16385), doctest::Contains("--context 16384"), Error);
}

}  // namespace
}  // namespace rt::converter::hub
