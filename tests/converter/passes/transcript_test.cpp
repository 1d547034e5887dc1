#include "converter/measure/transcript.h"

#include <doctest/doctest.h>

#include <cmath>
#include <map>

#include "tests/support/random.h"

namespace rt::converter {
namespace {

constexpr size_t kClasses = 10;

/// Each frame is sure of its class.
Constant spelled(const std::vector<size_t>& classes) {
  std::vector<float> logits(classes.size() * kClasses, -30);
  for (size_t i = 0; i < classes.size(); ++i) logits[i * kClasses + classes[i]] = 0;
  return {{1, std::ssize(classes), int64_t{kClasses}}, logits};
}

double divergence(const Constant& expected, const Constant& actual) {
  return Transcripts(expected, 0).divergence(actual.as<float>());
}

/// Of each transcript, by trying every path through frames of three classes.
std::map<std::vector<size_t>, double> probabilities(const std::vector<float>& logits) {
  std::map<std::vector<size_t>, double> all;
  const size_t frames = logits.size() / 3;
  for (size_t path = 0; path < static_cast<size_t>(std::pow(3, frames)); ++path) {
    std::vector<size_t> tokens;
    double probability = 1;
    for (size_t frame = 0, rest = path, last = 0; frame < frames; ++frame, rest /= 3) {
      const float* row = &logits[3 * frame];
      const size_t own = rest % 3;
      probability *= std::exp(row[own]) / (std::exp(row[0]) + std::exp(row[1]) + std::exp(row[2]));
      if (own != 0 && own != last) tokens.push_back(own);
      last = own;
    }
    all[tokens] += probability;
  }
  return all;
}

TEST_CASE("a token may move by a few frames, but not change or vanish") {
  const Constant expected = spelled({0, 1, 0, 1, 2, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0});
  CHECK(Transcripts(expected, 0).length() == 3);
  const auto from = [&](const std::vector<size_t>& classes) {
    return divergence(expected, spelled(classes));
  };
  CHECK(from({1, 1, 0, 0, 1, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}) < 1e-9);
  CHECK(from({0, 1, 1, 1, 2, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}) > 20);
  CHECK(from({0, 1, 0, 1, 3, 3, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}) > 20);
  CHECK(from({0, 1, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2}) > 20);
}

TEST_CASE("the estimate is near the divergence of all transcripts") {
  test::Random random;
  double exact = 0;
  double estimated = 0;
  for (int trial = 0; trial < 100; ++trial) {
    std::vector<float> expected;
    std::vector<float> actual;
    for (int i = 0; i < 5 * 3; ++i) {
      expected.push_back(static_cast<float>(random.integer(-200, 200)) / 100);
      actual.push_back(expected.back() + static_cast<float>(random.integer(-20, 20)) / 100);
    }
    const auto others = probabilities(actual);
    for (const auto& [tokens, p] : probabilities(expected)) {
      exact += p * std::log(p / others.at(tokens));
    }
    estimated += divergence({{1, 5, 3}, expected}, {{1, 5, 3}, actual});
  }
  CHECK(estimated / exact == doctest::Approx(1).epsilon(0.1));
}

TEST_CASE("CTC shows by its blank and its brief spikes") {
  const auto blank_of = [](size_t pause, size_t spike) {
    std::vector<size_t> classes;
    for (size_t letter = 0; letter + 1 < kClasses; ++letter) {
      classes.insert(classes.end(), pause, kClasses - 1);
      classes.insert(classes.end(), spike, letter);
    }
    return find_blank(std::vector{spelled(classes)});
  };
  CHECK(blank_of(2, 1) == kClasses - 1);
  CHECK(!blank_of(10, 5));
  CHECK(!blank_of(0, 1));
}

}  // namespace
}  // namespace rt::converter
