// Times whole runs, and the operators in them.
#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <vector>

#include "rt/model.h"
#include "runtime/tool/pass.h"

namespace rt::tool {

class Stopwatch {
 public:
  double ms() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

struct Timing {
  size_t runs = 0;
  double median_ms = 0, min_ms = 0, max_ms = 0;
};

/// Runs at least once, and for long enough that caches, pages and clocks have settled.
void warm_up(const Pass& pass);
/// Times `runs` runs, or if that is zero as many as fit in about a second.
Timing time_runs(const Pass& pass, size_t runs);

/// What one operator costs in a run, or all the operators of a type and precision.
struct Cost {
  std::string type, precision;
  /// The operator's own; for a type, empty.
  std::string name, kernel;
  Shape output_shape;
  size_t count = 1;
  double ms = 0;
  double multiply_adds = 0;

  double gmac_per_s() const { return ms > 0 ? multiply_adds / ms / 1e6 : 0; }
};

/// Each operator's median over some further runs, in the model's order.
std::vector<Cost> profile_operators(const Model& model, const Pass& pass, size_t runs);
/// The slowest comes first.
std::vector<Cost> total_by_type(const std::vector<Cost>& operators);

}  // namespace rt::tool
