#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>

namespace rt::text {

/// The work that a tokenizer may do on one text. A tokenizer.json is a small program, whose
/// patterns can backtrack and whose stages can each double the text. Charging every stage to this
/// keeps time and memory in proportion to the text's length, whatever the file says.
class Budget {
 public:
  explicit Budget(size_t text_bytes) : left_(kFreeSteps + kStepsPerByte * text_bytes) {}

  /// A step is about one comparison. Throws std::runtime_error when too few are left.
  void spend(uint64_t steps) {
    if (!try_spend(steps)) throw exhausted();
  }
  /// For text that a stage makes.
  void spend_bytes(size_t bytes) { spend(kStepsPerByteMade * (uint64_t{bytes} + 1)); }

  bool try_spend(uint64_t steps) {
    if (steps > left_) return false;
    left_ -= steps;
    return true;
  }
  static std::runtime_error exhausted() {
    return std::runtime_error("it takes far more work than the length of the text warrants");
  }

 private:
  static constexpr uint64_t kFreeSteps = 1 << 16;
  static constexpr uint64_t kStepsPerByte = 2048;
  static constexpr uint64_t kStepsPerByteMade = 4;

  uint64_t left_;
};

}  // namespace rt::text
