#include <cinttypes>
#include <cstdio>

#include "runtime/tool/commands.h"
#include "runtime/tool/describe.h"
#include "runtime/tool/json.h"
#include "runtime/tool/load.h"

namespace rt::tool {
namespace {

bool is_calibrated(const PortInfo& port) {
  return port.calibrated_min != 0 || port.calibrated_max != 0;
}

Json port_json(const PortInfo& port) {
  Json json = {{"name", port.name},
               {"dtype", name_of(port.dtype)},
               {"shape", json_of(port.max_shape)},
               {"min_shape", json_of(port.min_shape)},
               {"dimensions", Json::array()}};
  for (size_t axis = 0; axis < port.max_shape.rank(); ++axis) {
    const std::string_view name = port.dimensions[axis];
    json["dimensions"].push_back(name.empty() ? Json() : Json(name));
  }
  if (port.scale != 0) {
    json["scale"] = port.scale;
    json["zero_point"] = port.zero_point;
  }
  if (is_calibrated(port)) json["calibrated_range"] = {port.calibrated_min, port.calibrated_max};
  return json;
}

Json model_json(const Model& model) {
  Json inputs = Json::array(), outputs = Json::array(), operators = Json::array();
  for (size_t i = 0; i < model.input_count(); ++i) inputs.push_back(port_json(model.input(i)));
  for (size_t i = 0; i < model.output_count(); ++i) outputs.push_back(port_json(model.output(i)));
  for (size_t i = 0; i < model.operator_count(); ++i) {
    const OperatorInfo info = model.operator_info(i);
    operators.push_back({{"type", info.type},
                         {"name", info.name},
                         {"precision", info.precision},
                         {"kernel", info.kernel},
                         {"output_shape", json_of(info.output_shape)},
                         {"multiply_adds", info.multiply_adds}});
  }
  Json graphs = Json::array();
  for (size_t i = 0; i < model.graph_count(); ++i) graphs.push_back(model.graph_name(i));
  return {{"graphs", graphs},
          {"file_bytes", model.bytes().size()},
          {"arena_bytes", model.arena_bytes()},
          {"arena_lower_bound_bytes", model.arena_lower_bound_bytes()},
          {"work", model.work()},
          {"inputs", inputs},
          {"outputs", outputs},
          {"operators", operators}};
}

void print_port(const char* role, const PortInfo& port) {
  std::printf("%-8s%s", role, describe(port).c_str());
  if (port.scale != 0) std::printf(", scale %g, zero point %d", port.scale, port.zero_point);
  if (is_calibrated(port)) {
    std::printf(", calibrated on %.4g to %.4g", port.calibrated_min, port.calibrated_max);
  }
  std::printf("\n");
}

void print_model(const Model& model) {
  std::printf("%4s  %-18s %-9s %-17s %-22s %9s  %s\n", "#", "type", "precision", "kernel",
              "largest output", "MMAC", "name");
  double total = 0, int8 = 0, cached_attention = 0;
  for (size_t i = 0; i < model.operator_count(); ++i) {
    const OperatorInfo info = model.operator_info(i);
    const double millions = static_cast<double>(info.multiply_adds) / 1e6;
    const bool cached = model.context() != 0 && info.type == "Attention";
    (cached ? cached_attention : total) += millions;
    if (!cached && info.precision == "int8") int8 += millions;
    std::printf("%4zu  %-18s %-9s %-17s %-22s %9.2f  %s\n", i, printable(info.type).c_str(),
                printable(info.precision).c_str(), printable(info.kernel).c_str(),
                describe(info.output_shape).c_str(), millions, printable(info.name).c_str());
  }
  std::printf("\n");
  for (size_t i = 0; model.graph_count() > 1 && i < model.graph_count(); ++i) {
    std::printf("graph   %s%s\n", printable(model.graph_name(i)).c_str(),
                i == model.graph_index() ? " (shown here)" : "");
  }
  for (size_t i = 0; i < model.input_count(); ++i) print_port("input", model.input(i));
  for (size_t i = 0; i < model.output_count(); ++i) print_port("output", model.output(i));
  std::printf("file    %zu bytes\n", model.bytes().size());
  std::printf("arena   %" PRIu64 " bytes (lower bound %" PRIu64 ")\n", model.arena_bytes(),
              model.arena_lower_bound_bytes());
  if (total > 0) {
    std::printf("work    %.2f million multiply-adds, %.1f%% in int8\n", total, 100 * int8 / total);
  }
  if (cached_attention > 0) {
    std::printf("        and for attention, up to %.2f million as the cache fills\n",
                cached_attention);
  }
}

}  // namespace

// It runs nothing, so no limit applies, and no weight is read.
void inspect(const Options& options) {
  Options unchecked = options;
  unchecked.limits = {.check_hash = false};
  const Model model = open_model(unchecked);
  if (options.json) {
    print_json(model_json(model));
  } else {
    print_model(model);
  }
}

}  // namespace rt::tool
