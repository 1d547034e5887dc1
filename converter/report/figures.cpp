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

}  // namespace

std::string in_bytes(uint64_t bytes) { return with_prefix(bytes, "B"); }

std::string in_thousands(uint64_t count) { return with_prefix(count, ""); }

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
    (decodes && info.type == "Attention" ? cached_attention : all) += count;
    if (info.precision == "int8") int8 += count;
  }
}

double relative_error(const OutputOutcome& output) {
  return output.error / default_bound(output.kind);
}

bool misses_bound(const OutputOutcome& output, const Outcome& outcome) {
  return outcome.allowance && relative_error(output) > *outcome.allowance;
}

std::string describe_further_figures(const OutputOutcome& output) {
  std::string rms = "plain RMS " + percent(std::sqrt(output.squared));
  if (output.uncertainty > output.error) {
    rms += fmt::format("; new samples may give {}",
                       figure_of(output.kind, output.error + output.uncertainty));
  }
  if (output.kind != OutputKind::Scores) return rms;
  return fmt::format("top-1 agreement {}, {}", percent(output.agreement), rms);
}

std::string describe_precision(const LayerOutcome& layer) {
  if (layer.headroom == 0) return layer.precision;
  return fmt::format("{}, headroom {}", layer.precision, layer.headroom);
}

double nan_as_worst(double error) { return std::isnan(error) ? HUGE_VAL : error; }

}  // namespace rt::converter::report
