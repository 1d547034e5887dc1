#include "converter/measure/output_error.h"

#include <doctest/doctest.h>

#include <cmath>

#include "converter/samples/hold_out.h"

namespace rt::converter {
namespace {

Difference compare(const Constant& expected, const Constant& actual, OutputKind kind) {
  return ExpectedOutput({expected}, kind).compare(0, actual.view());
}

double error_of(const Constant& expected, const Constant& actual) {
  return compare(expected, actual, OutputKind::Values).error;
}

TEST_CASE("the error is relative to the deviation, whatever the mean") {
  std::vector<float> expected;
  std::vector<float> actual;
  for (int i = 0; i < 32; ++i) {
    expected.push_back(i % 2 == 0 ? 48 : 52);
    actual.push_back(expected.back() + 0.5F);
  }
  CHECK(error_of({{32}, expected}, {{32}, actual}) == doctest::Approx(0.25 * 0.25));
  CHECK(error_of({{32}, expected}, {{32}, expected}) == 0);
  CHECK(error_of({{32}, expected}, {{2, 16}, expected}) == kWorstError);
  actual[3] = NAN;
  CHECK(error_of({{32}, expected}, {{32}, actual}) == kWorstError);
}

TEST_CASE("boxes do not drown scores, and classes that never come up do not count") {
  // Each anchor has a box in pixels, the score of a rare class, and that of an absent one.
  const auto detections = [](float found, float absent) {
    std::vector<float> values;
    for (int anchor = 0; anchor < 1000; ++anchor) {
      const auto place = static_cast<float>(anchor % 640);
      values.insert(values.end(),
                    {place, 640 - place, place + 30, 670 - place, anchor % 100 == 0 ? found : 0,
                     absent * static_cast<float>(anchor % 3)});
    }
    return Constant({1, 1000, 6}, values);
  };
  // The score's squared error is (0.3 / 0.9)² / 0.99, and there are five channels that count.
  CHECK(error_of(detections(0.9F, 1e-4F), detections(0.6F, 1e-4F)) ==
        doctest::Approx(1 / 9.0 / 0.99 / 5));
  CHECK(error_of(detections(0.9F, 1e-4F), detections(0.9F, 5e-4F)) < 1e-8);
}

TEST_CASE("scores are compared by the KL divergence of their softmaxes, and by the best class") {
  // The probabilities are (1/4, 3/4) against (1/2, 1/2), and then the same whatever is added.
  const Constant expected({2, 2}, std::vector<float>{0, std::log(3.0F), 4, 3});
  const Constant actual({2, 2}, std::vector<float>{1e-6F, 0, 14, 13});
  const Difference difference = compare(expected, actual, OutputKind::Scores);
  CHECK(difference.error == doctest::Approx((0.25 * std::log(0.5) + 0.75 * std::log(1.5)) / 2));
  CHECK(difference.agreement == 0.5);
}

TEST_CASE("a sure row does not hide the error of its scores") {
  const Constant expected({1, 2}, std::vector<float>{30, 0});
  const Constant actual({1, 2}, std::vector<float>{28, 0});
  // Had the two been tied, (1/2, 1/2) would have become the softmax of (-2, 0).
  const double p = 1 / (1 + std::exp(2.0));
  const double if_tied = 0.5 * std::log(0.5 / p) + 0.5 * std::log(0.5 / (1 - p));
  CHECK(compare(expected, actual, OutputKind::Scores).error == doctest::Approx(if_tied / 4));
}

TEST_CASE("a detector's background does not hide the error of its finds") {
  // Five of twelve rows lean to class 0, and the others are surely background.
  const auto scores = [](float lead) {
    std::vector<float> logits;
    for (int row = 0; row < 12; ++row) logits.insert(logits.end(), {row < 5 ? lead : -30, 0});
    return Constant({1, 12, 2}, logits);
  };
  ExpectedOutput alone({scores(1)}, OutputKind::Scores);
  ExpectedOutput paired = alone;
  ExpectedOutput({Constant({1, 12, 4}, std::vector<float>(48))}, OutputKind::Values)
      .pair_with_scores(paired);
  const double p = 1 / (1 + std::exp(-1.0));
  const double q = 1 / (1 + std::exp(-0.5));
  const double divergence = p * std::log(p / q) + (1 - p) * std::log((1 - p) / (1 - q));
  CHECK(alone.compare(0, scores(0.5F).view()).error == doctest::Approx(5 * divergence / 12));
  CHECK(paired.compare(0, scores(0.5F).view()).error == doctest::Approx(5 * divergence / 4));
}

TEST_CASE("features are compared by the cosine of each row, so a short row counts in full") {
  const Constant expected({2, 2}, std::vector<float>{300, 400, 1, 0});
  const Constant actual({2, 2}, std::vector<float>{600, 800, 3, 4});
  CHECK(compare(expected, actual, OutputKind::Features).error == doctest::Approx((1 - 0.6) / 2));
}

class Numbers final : public Samples {
 public:
  explicit Numbers(int count) : count_(count) {}
  size_t size() const override { return count_; }
  void for_each(const std::function<void(const Sample&)>& visit) const override {
    for (int i = 0; i < count_; ++i) visit({Constant({}, std::vector{i})});
  }

 private:
  int count_;
};

TEST_CASE("each sample is either held out or calibrated on") {
  for (const bool sequence : {false, true}) {
    for (const int count : {8, 9, 63, 640}) {
      const Numbers numbers(count);
      const Split split = hold_out(numbers, sequence);
      std::vector<int> times(count);
      const auto note = [&](const Sample& sample) { ++times[sample[0].as<int>()[0]]; };
      split.calibration->for_each(note);
      std::ranges::for_each(split.trials, note);
      CHECK(times == std::vector(count, 1));
      CHECK(split.held_out);
      CHECK(std::ssize(split.trials) <= count / 4);
      CHECK(std::ssize(split.trials) >= count / 10);
    }
  }
  const Numbers few(7);
  CHECK(!hold_out(few, false).held_out);
  CHECK(hold_out(few, false).trials.size() == 7);
}

}  // namespace
}  // namespace rt::converter
