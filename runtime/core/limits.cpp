#include "runtime/core/limits.h"

namespace rt {
namespace {

Status check_limit(const char* unit, uint64_t need, uint64_t limit) {
  if (limit == 0 || need <= limit) return {};
  return error(Code::OverLimit,
               "the model needs {} {}, but the limit is {}; raise it if you mean to",
               {std::min<uint64_t>(need, INT64_MAX), unit, limit});
}

}  // namespace

Size work_of(const RunFrame& frame, size_t first, size_t end) {
  Size work = 0;
  for (size_t i = first; i < end; ++i) {
    work = work + Step(frame, i).work();
    // The session evaluates every size anew.
    if (frame.file.node(i).op() == schema::Op::Trim) {
      work = work + frame.file.graph().expressions()->size();
    }
  }
  if (end < frame.file.node_count()) return work;
  // The session itself clears the inputs, copies the states and settles the outputs' NaNs.
  const schema::Graph& graph = frame.file.graph();
  const auto add = [&](size_t operand) { work = work + frame.operand(operand).shape.elements(); };
  for (size_t i = 0; i < graph.inputs()->size() + graph.states()->size(); ++i) add(i);
  for (const schema::Port* output : *graph.outputs()) add(output->tensor());
  return work;
}

// The Size that stands for an overflow turns into 2^63.
Status check_work(Size work, const ModelOptions& options) {
  return check_limit("steps of work", static_cast<uint64_t>(work.value()), options.max_work);
}

Status check_memory(uint64_t bytes, const ModelOptions& options) {
  return check_limit("bytes of memory", bytes, options.max_memory_bytes);
}

}  // namespace rt
