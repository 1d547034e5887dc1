// The part of the compatibility test that needs the optional text library.
#include <doctest/doctest.h>

#include "rt/generate.h"
#include "tests/recording/recording.h"

namespace rt::test {
namespace {

TEST_CASE("a decoder of format version 1 still generates its text") {
  const Recording recording(RT_VERSION_1_FILES "/decoder");
  Result<Generator> generator = Generator::create(recording.model());
  REQUIRE(generator.ok());
  CHECK(*generator->tokenizer().encode("Maps run") == std::vector<int64_t>{1, 3, 4, 5});

  const Result<Generation> generation =
      generator->complete("Maps run", {.max_tokens = 20, .sampler = {.temperature = 0}});
  REQUIRE(generation.ok());
  CHECK(generation->tokens == std::vector<int64_t>{5, 5, 7, 3, 5, 4, 7, 2});
  CHECK(generation->text == " run run fast map runs fast");
  CHECK(generation->stop_reason == StopReason::EndToken);
}

}  // namespace
}  // namespace rt::test
