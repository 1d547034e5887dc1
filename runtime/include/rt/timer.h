#pragma once

#include <chrono>
#include <span>

#include "rt/session.h"

namespace rt {

/// Give it to Session::run(), and it adds the time of each operator to that operator's element.
class OperatorTimer final : public Observer {
 public:
  /// Operators past the end of `seconds` are not timed. Model::operator_count() tells how many
  /// there are.
  explicit OperatorTimer(std::span<double> seconds) : seconds_(seconds) {}

  void before(size_t /*index*/) override { start_ = Clock::now(); }
  void after(const OperatorEvent& event) override {
    if (event.index >= seconds_.size()) return;
    seconds_[event.index] += std::chrono::duration<double>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  std::span<double> seconds_;
  Clock::time_point start_;
};

}  // namespace rt
