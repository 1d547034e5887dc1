#include "runtime/core/limits.h"

#include <algorithm>

namespace rt {
namespace {

void add(uint64_t steps, uint64_t& work) { work = std::min<uint64_t>(work + steps, INT64_MAX); }

/// Even an absent or empty operand takes a step.
void add_operand(const RunFrame& frame, int32_t operand, uint64_t& work) {
  add(1 + (operand < 0 ? 0 : frame.operand(operand).elements()), work);
}

}  // namespace

void add_work(const RunFrame& frame, size_t first, size_t end, uint64_t& work) {
  const schema::Graph& graph = frame.file.graph();
  for (size_t i = first; i < end; ++i) {
    const Step step(frame, i);
    const schema::Node& node = frame.file.node(i);
    add(std::max(step.multiply_adds(), step.steps()), work);
    for (const int32_t input : *node.inputs()) add_operand(frame, input, work);
    for (const int32_t output : *node.outputs()) add_operand(frame, output, work);
    // The session evaluates every size anew.
    if (node.op() == schema::Op::Trim) add(graph.expressions()->size(), work);
  }
  if (end < frame.file.node_count()) return;
  // The session itself checks the inputs, copies the states and settles the outputs' NaNs.
  for (size_t i = 0; i < graph.inputs()->size() + graph.states()->size(); ++i) {
    add_operand(frame, static_cast<int32_t>(i), work);
  }
  for (const schema::Port* output : *graph.outputs()) add_operand(frame, output->tensor(), work);
}

Status check_limit(uint64_t need, uint64_t limit, const char* unit) {
  if (limit == 0 || need <= limit) return {};
  return error(Code::OverLimit, "the model needs {} {}, but the limit is {}; raise it to run this",
               {need, unit, limit});
}

}  // namespace rt
