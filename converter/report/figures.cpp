#include "converter/report/figures.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "runtime/files/printable.h"

namespace rt::converter::report {
namespace {

std::string with_prefix(uint64_t count, std::string_view unit) {
  if (count < 1000) return fmt::format("{}{}{}", count, unit.empty() ? "" : " ", unit);
  std::string_view prefixes = "kMGTPE";
  double scaled = static_cast<double>(count) / 1000;
  while (scaled >= 999.95) {
    scaled /= 1000;
    prefixes.remove_prefix(1);
  }
  return fmt::format("{:.1f} {}{}", scaled, prefixes[0], unit);
}

/// The least true share that this one among so many rows leaves likely: Wilson's one-sided bound
/// at 95%.
double least_likely_share(double share, double rows) {
  constexpr double kDeviations = 1.645;
  const double pull = kDeviations * kDeviations / std::max(rows, 1.0);
  const double spread = std::sqrt(pull * share * (1 - share) + pull * pull / 4);
  return std::max(share + pull / 2 - spread, 0.0) / (1 + pull);
}

}  // namespace

std::string in_bytes(uint64_t bytes) { return with_prefix(bytes, "B"); }

std::string in_thousands(uint64_t count) { return with_prefix(count, ""); }

std::string duration(double nanoseconds) {
  if (nanoseconds < 999.5e3) return fmt::format("{:.3g} µs", nanoseconds / 1e3);
  if (nanoseconds < 999.5e6) return fmt::format("{:.3g} ms", nanoseconds / 1e6);
  return fmt::format("{:.1f} s", nanoseconds / 1e9);
}

std::string number(double value) {
  return std::isnan(value) ? "NaN" : fmt::format("{:.3g}", value);
}

std::string percent(double share) {
  if (!std::isfinite(share)) return number(share);
  if (share > 0 && share < 0.001) return fmt::format("{:.2g}%", 100 * share);
  return fmt::format("{:.1f}%", share < 1 ? std::min(100 * share, 99.9) : 100 * share);
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string short_name(std::string_view name, size_t length) {
  if (name.empty()) return "(unnamed)";
  std::string text = io::printable(name);
  std::vector<size_t> starts;
  for (size_t i = 0; i < text.size(); ++i) {
    if ((text[i] & 0xC0) != 0x80) starts.push_back(i);
  }
  if (starts.size() <= length) return text;
  const size_t kept = (length - 3) / 2;
  return text.substr(0, starts[kept]) + "..." + text.substr(starts[starts.size() - kept]);
}

Work::Work(const Model& model) {
  const bool decodes = model.context() != 0;
  for (size_t i = 0; i < model.operator_count(); ++i) {
    const OperatorInfo info = model.operator_info(i);
    const auto count = static_cast<double>(info.multiply_adds);
    const bool cached = decodes && info.type == "Attention";
    (cached ? cached_attention : all) += count;
    if (!cached && info.precision == "int8") int8 += count;
  }
}

double relative_error(const OutputOutcome& output) {
  return output.error / default_bound(output.kind);
}

bool misses_bound(const OutputOutcome& output, const Outcome& outcome) {
  return outcome.allowance && relative_error(output) > *outcome.allowance;
}

std::string describe_further_figures(const OutputOutcome& output) {
  constexpr size_t kManySamples = 32;
  constexpr double kManyRows = 1000;
  const bool scores = output.kind == OutputKind::Scores;
  std::string text = scores ? fmt::format("top-1 agreement {}, ", percent(output.agreement)) : "";
  text += "plain RMS " + percent(std::sqrt(output.squared));
  const bool few = output.samples < kManySamples || (scores && output.rows < kManyRows);
  if (output.squared == 0 || (!few && output.uncertainty <= output.error)) return text;
  text += "; new samples may give " + figure_of(output.kind, output.error + output.uncertainty);
  if (!scores) return text;
  return fmt::format("{} and {:.0f}%", text,
                     std::floor(100 * least_likely_share(output.agreement, output.rows)));
}

double added_time_share(const Outcome& outcome) {
  double first = 0;
  double added = 0;
  for (const LayerOutcome& layer : outcome.layers) {
    first += layer.time.value_or(0) - layer.added_time;
    added += layer.added_time;
  }
  return added > 0 ? added / first : 0;
}

std::string describe_precision(const LayerOutcome& layer) {
  const std::string name = layer.precision + (layer.by_position ? " by position" : "");
  return layer.headroom == 0 ? name : fmt::format("{}, headroom {}", name, layer.headroom);
}

double nan_as_worst(double error) { return std::isnan(error) ? HUGE_VAL : error; }

}  // namespace rt::converter::report
