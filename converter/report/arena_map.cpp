#include "converter/report/arena_map.h"

#include <algorithm>
#include <numeric>

#include "converter/report/figures.h"
#include "converter/report/plot.h"
#include "converter/writer/memory_plan.h"

namespace rt::converter::report {
namespace {

/// The first tensor in a buffer. Later ones may take it over.
struct Tenant {
  Value value;
  Html name;
  /// An input or a state, which keeps its place from run to run.
  bool lasts = false;
};

std::vector<Tenant> find_tenants(const Graph& graph, std::span<const Node* const> nodes,
                                 const MemoryPlan& plan) {
  std::vector<Tenant> tenants(plan.buffers.size());
  const auto add = [&](Value value, const Html& name, bool lasts) {
    Tenant& tenant = tenants[plan.buffer_of[value.id()]];
    if (!tenant.value) tenant = {value, name, lasts};
  };
  for (const Port& port : graph.inputs) add(port.value, html("input {}", name_of(port.name)), true);
  for (const State& state : graph.states) {
    add(state.current, html("{}", state.context != 0 ? "cache" : "state"), true);
  }
  for (const Node* node : nodes) {
    const Html name = html("{} ({})", name_of(node->name), schema::EnumNameOp(node->op));
    for (const Value output : node->outputs) add(output, name, false);
  }
  return tenants;
}

const char* colour_of(const Tenant& tenant) {
  if (tenant.lasts) return "lasting";
  const DType dtype = tenant.value.dtype();
  if (dtype == DType::Int8 || dtype == DType::UInt8) return "static";
  return dtype == DType::Float32 ? "float" : "other";
}

Html describe_fullest_step(std::span<const Node* const> nodes, const MemoryPlan& plan) {
  if (nodes.empty()) return {};
  // First the changes from step to step.
  std::vector<uint64_t> live(nodes.size());
  for (const Buffer& buffer : plan.buffers) {
    live[buffer.first] += buffer.bytes;
    if (buffer.last + 1 < live.size()) live[buffer.last + 1] -= buffer.bytes;
  }
  std::partial_sum(live.begin(), live.end(), live.begin());
  const auto step = static_cast<size_t>(std::ranges::max_element(live) - live.begin());
  return html(" That is at step {}, in the node <span class='name'>{}</span>.", step,
              name_of(nodes[step]->name));
}

}  // namespace

Html arena_map(const Graph& graph) {
  const std::vector<const Node*> nodes = graph.nodes();
  const MemoryPlan plan = plan_memory(graph, nodes);
  const std::vector<Tenant> tenants = find_tenants(graph, nodes, plan);
  const size_t last_step = std::max<size_t>(nodes.size(), 1) - 1;

  const Plot plot(1080, 380, nodes.size(), static_cast<double>(plan.arena_bytes));
  Html shapes;
  for (size_t i = 0; i < plan.buffers.size(); ++i) {
    const Buffer& buffer = plan.buffers[i];
    const Tenant& tenant = tenants[i];
    const size_t last = std::min(buffer.last, last_step);
    const Html tooltip =
        html("{}\n{} {}\n{} bytes at {}, steps {} to {}", tenant.name,
             rt::name_of(tenant.value.dtype()), short_name(to_string(tenant.value.shape()), 120),
             buffer.bytes, buffer.offset, buffer.first, last);
    shapes +=
        plot.box(buffer.first, last, static_cast<double>(buffer.offset),
                 static_cast<double>(buffer.offset + buffer.bytes), colour_of(tenant), tooltip);
  }
  const std::string bound = in_bytes(plan.lower_bound_bytes);
  shapes += plot.level(static_cast<double>(plan.lower_bound_bytes), "lower bound, " + bound);

  return html(
      "<section id='arena'><h2>Arena</h2><p>Each box is a tensor at its offset, for the steps in "
      "which it lives; point at one for its name. The arena takes {}. No placement can take less "
      "than {}, the most that is live at once.{}</p><p class='keys'>{}{}{}{}</p>{}</section>\n",
      in_bytes(plan.arena_bytes), bound, describe_fullest_step(nodes, plan), key("static", "8-bit"),
      key("float", "float"), key("other", "other types"), key("lasting", "inputs and state"),
      plot.draw(shapes, "The arena over time", "step, as rt inspect numbers them",
                [](double bytes) { return in_bytes(static_cast<uint64_t>(bytes)); }));
}

}  // namespace rt::converter::report
