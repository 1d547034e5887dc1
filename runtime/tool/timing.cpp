#include "runtime/tool/timing.h"

#include <algorithm>
#include <functional>

namespace rt::tool {
namespace {

constexpr double kWarmUpMs = 50;
constexpr double kDefaultMs = 1000;
constexpr size_t kMinDefaultRuns = 5;
/// Bounds the memory that a profile's samples take.
constexpr size_t kMaxProfileRuns = 1000;

double median(std::vector<double> samples) {
  if (samples.empty()) return 0;
  std::ranges::sort(samples);
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

class Profiler final : public Observer {
 public:
  explicit Profiler(size_t operators) : samples_(operators), events_(operators) {}

  /// An operator runs once for each chunk of a pass, and its costs add up.
  void start_pass() {
    for (std::vector<double>& samples : samples_) samples.push_back(0);
    std::ranges::fill(events_, OperatorEvent());
  }
  void before(size_t /*index*/) override { stopwatch_ = {}; }
  void after(const OperatorEvent& event) override {
    samples_[event.index].back() += stopwatch_.ms();
    events_[event.index].output = event.output;
    events_[event.index].kernel = event.kernel;
    events_[event.index].multiply_adds += event.multiply_adds;
  }

  Cost cost(const Model& model, size_t index) const {
    const OperatorInfo info = model.operator_info(index);
    return {.type = std::string(info.type),
            .precision = std::string(info.precision),
            .name = std::string(info.name),
            .kernel = std::string(events_[index].kernel),
            .output_shape = events_[index].output.shape,
            .ms = median(samples_[index]),
            .multiply_adds = static_cast<double>(events_[index].multiply_adds)};
  }

 private:
  Stopwatch stopwatch_;
  std::vector<std::vector<double>> samples_;
  std::vector<OperatorEvent> events_;
};

}  // namespace

void warm_up(const Pass& pass) {
  const Stopwatch total;
  do {
    pass.run();
  } while (total.ms() < kWarmUpMs);
}

Timing time_runs(const Pass& pass, size_t runs) {
  std::vector<double> samples;
  const Stopwatch total;
  while (runs > 0 ? samples.size() < runs
                  : samples.size() < kMinDefaultRuns || total.ms() < kDefaultMs) {
    const Stopwatch one;
    pass.run();
    samples.push_back(one.ms());
  }
  const auto [fastest, slowest] = std::ranges::minmax(samples);
  return {samples.size(), median(samples), fastest, slowest};
}

std::vector<Cost> profile_operators(const Model& model, const Pass& pass, size_t runs) {
  Profiler profiler(model.operator_count());
  for (size_t i = 0; i < std::min(runs, kMaxProfileRuns); ++i) {
    profiler.start_pass();
    pass.run(&profiler);
  }
  std::vector<Cost> costs(model.operator_count());
  for (size_t i = 0; i < costs.size(); ++i) costs[i] = profiler.cost(model, i);
  return costs;
}

std::vector<Cost> total_by_type(const std::vector<Cost>& operators) {
  std::vector<Cost> totals;
  for (const Cost& cost : operators) {
    auto total = std::ranges::find_if(totals, [&](const Cost& other) {
      return other.type == cost.type && other.precision == cost.precision;
    });
    if (total == totals.end()) {
      total = totals.insert(total, {.type = cost.type, .precision = cost.precision, .count = 0});
    }
    total->count += 1;
    total->ms += cost.ms;
    total->multiply_adds += cost.multiply_adds;
  }
  std::ranges::sort(totals, std::greater(), &Cost::ms);
  return totals;
}

}  // namespace rt::tool
