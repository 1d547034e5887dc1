#include "runtime/tool/timing.h"

#include <algorithm>
#include <functional>

#include "runtime/tool/load.h"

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

  void before(size_t /*index*/) override { stopwatch_ = {}; }
  void after(const OperatorEvent& event) override {
    samples_[event.index].push_back(stopwatch_.ms());
    events_[event.index] = event;
  }

  Cost cost(const Model& model, size_t index) const {
    const OperatorInfo info = model.operator_info(index);
    return {.type = std::string(info.type),
            .precision = std::string(info.precision),
            .name = std::string(info.name),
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

Timing time_runs(Session& session, size_t runs) {
  const Stopwatch warm_up;
  do {
    check(session.run());
  } while (warm_up.ms() < kWarmUpMs);

  std::vector<double> samples;
  const Stopwatch total;
  while (runs > 0 ? samples.size() < runs
                  : samples.size() < kMinDefaultRuns || total.ms() < kDefaultMs) {
    const Stopwatch one;
    check(session.run());
    samples.push_back(one.ms());
  }
  const auto [fastest, slowest] = std::ranges::minmax(samples);
  return {samples.size(), median(samples), fastest, slowest};
}

std::vector<Cost> profile_operators(const Model& model, Session& session, size_t runs) {
  Profiler profiler(model.operator_count());
  for (size_t i = 0; i < std::min(runs, kMaxProfileRuns); ++i) check(session.run(&profiler));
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
