#include <cstdint>
#include <cstdio>
#include <optional>
#include <string>
#include <vector>

#include "runtime/tool/commands.h"
#include "runtime/tool/describe.h"
#include "runtime/tool/inputs.h"
#include "runtime/tool/json.h"
#include "runtime/tool/load.h"
#include "runtime/tool/memory.h"
#include "runtime/tool/source.h"
#include "runtime/tool/timing.h"

namespace rt::tool {
namespace {

Json cost_json(const Cost& cost) {
  return {{"type", cost.type},
          {"precision", cost.precision},
          {"ms", cost.ms},
          {"multiply_adds", static_cast<uint64_t>(cost.multiply_adds)},
          {"gmac_per_s", cost.gmac_per_s()}};
}

void add_profile(const std::vector<Cost>& operators, Json& json) {
  json["operators"] = json["types"] = Json::array();
  for (const Cost& cost : operators) {
    Json& entry = json["operators"].emplace_back(cost_json(cost));
    entry["name"] = cost.name;
    entry["kernel"] = cost.kernel;
    entry["output_shape"] = json_of(cost.output_shape);
  }
  for (const Cost& cost : total_by_type(operators)) {
    json["types"].emplace_back(cost_json(cost))["count"] = cost.count;
  }
}

void print_heading(const char* first) {
  std::printf("%5s  %-18s %-9s %9s %6s %7s", first, "type", "precision", "ms", "%", "GMAC/s");
}

void print_cost(size_t first, const Cost& cost, double total_ms) {
  std::printf("%5zu  %-18s %-9s %9.3f %6.1f ", first, printable(cost.type).c_str(),
              printable(cost.precision).c_str(), cost.ms,
              total_ms > 0 ? 100 * cost.ms / total_ms : 0);
  if (cost.multiply_adds > 0) {
    std::printf("%7.1f", cost.gmac_per_s());
  } else {
    std::printf("%7s", "-");
  }
}

void print_profile(const std::vector<Cost>& operators) {
  double total_ms = 0;
  for (const Cost& cost : operators) total_ms += cost.ms;

  print_heading("#");
  std::printf("  %-17s %-22s %s\n", "kernel", "output", "name");
  for (size_t i = 0; i < operators.size(); ++i) {
    const Cost& cost = operators[i];
    print_cost(i, cost, total_ms);
    std::printf("  %-17s %-22s %s\n", printable(cost.kernel).c_str(),
                describe(cost.output_shape).c_str(), printable(cost.name).c_str());
  }
  std::printf("\n");
  print_heading("count");
  for (const Cost& cost : total_by_type(operators)) {
    std::printf("\n");
    print_cost(cost.count, cost, total_ms);
  }
  std::printf("\n\n");
}

}  // namespace

void bench(const Options& options) {
  const MemoryMeter memory;
  const Stopwatch loading;
  const Model model = open_model(options);
  Session session = create_session(model, options);
  const double load_ms = loading.ms();

  if (options.inputs.empty()) make_up_inputs(model, session);
  const Pass pass = options.inputs.empty()
                        ? Pass(model, session)
                        : Pass(model, session, encode_source(model, session, options.inputs));
  warm_up(pass);
  const std::optional<int64_t> bytes = memory.grown_bytes();

  const Timing timing = time_runs(pass, options.runs);
  std::vector<Cost> operators;
  if (options.profile) operators = profile_operators(model, pass, timing.runs);

  if (options.json) {
    Json json = {
        {"median_ms", timing.median_ms}, {"min_ms", timing.min_ms}, {"max_ms", timing.max_ms},
        {"runs", timing.runs},           {"load_ms", load_ms},      {"isa", session.isa()},
        {"threads", session.threads()}};
    if (bytes) json["private_bytes"] = *bytes;
    if (options.profile) add_profile(operators, json);
    print_json(json);
    return;
  }
  if (options.profile) print_profile(operators);
  if (model.graph_count() > 1) {
    std::printf("graph    %s (--graph chooses another)\n",
                printable(model.graph_name(model.graph_index())).c_str());
  }
  std::printf("median   %.3f ms (%.3f to %.3f in %zu runs)\n", timing.median_ms, timing.min_ms,
              timing.max_ms, timing.runs);
  std::printf("load     %.3f ms\n", load_ms);
  if (bytes) std::printf("memory   %.2f MB private\n", static_cast<double>(*bytes) / 1e6);
  std::printf("isa      %s\n", std::string(session.isa()).c_str());
  std::printf("threads  %zu\n", session.threads());
}

}  // namespace rt::tool
