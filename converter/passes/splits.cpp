// Exporters spell out every split and concatenation, also where one only undoes the other.
#include <optional>

#include "converter/ir/build.h"
#include "converter/passes/passes.h"

namespace rt::converter {
namespace {

/// Each slice searches all the parts of a Concat, which must not take quadratic time.
constexpr size_t kMaxParts = 64;

/// A run of neighbouring entries along one axis of a tensor.
struct Run {
  Value whole;
  int axis = 0;
  Size start, count;
};

/// Matches a Slice that takes such a run, and all of every other axis.
std::optional<Run> match_run(Value x) {
  const Node* node = x.from(Op::Slice);
  if (node == nullptr) return std::nullopt;
  const Value whole = node->inputs[0];
  std::optional<Run> run;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (node->attributes.strides[axis] != 1) return std::nullopt;
    if (x.size(axis) == whole.size(axis)) continue;
    if (run) return std::nullopt;
    run = {whole, axis, node->sizes[2 * static_cast<size_t>(axis)], x.size(axis)};
  }
  return run;
}

/// The axis of x that a Reshape to y keeps as `axis`, or -1.
int axis_before_reshape(Value x, Value y, int axis) {
  const Size inner = y.shape().elements(axis + 1);
  for (int i = 0; i < x.rank(); ++i) {
    if (x.size(i) == y.size(axis) && x.shape().elements(i + 1) == inner) return i;
  }
  return -1;
}

/// The parts of a Concat along the run's axis that make up the run, if it cuts none of them.
Value whole_parts(const Node& join, const Run& run) {
  std::vector<Value> parts;
  Size position = 0;
  for (const Value part : join.inputs) {
    if (position == run.start || !parts.empty()) parts.push_back(part);
    position = position + part.size(run.axis);
    if (!parts.empty() && position == run.start + run.count) return concat(parts, run.axis);
  }
  return {};
}

/// Gives the run with no Slice, from the tensors that were concatenated. If `may_cross`, they may
/// lie beyond one Concat along another axis, as the levels of a detector's head do.
Value without_slice(const Run& run, bool may_cross) {
  if (const Node* reshaping = run.whole.from(Op::Reshape)) {
    const Value source = reshaping->inputs[0];
    const int axis = axis_before_reshape(source, run.whole, run.axis);
    const Value found =
        axis < 0 ? Value() : without_slice({source, axis, run.start, run.count}, may_cross);
    Sizes shape = run.whole.shape();
    shape[run.axis] = run.count;
    return found ? reshape(found, shape) : Value();
  }
  const Node* join = run.whole.from(Op::Concat);
  if (join == nullptr || join->inputs.size() > kMaxParts) return {};
  if (join->attributes.axis == run.axis) return whole_parts(*join, run);
  if (!may_cross) return {};
  std::vector<Value> parts;
  for (const Value part : join->inputs) {
    parts.push_back(without_slice({part, run.axis, run.start, run.count}, false));
    if (!parts.back()) return {};
  }
  return with_inputs(*join, std::move(parts));
}

/// Takes neighbouring runs of one tensor as one part.
Value join_runs(const Node& join) {
  const int axis = join.attributes.axis;
  std::vector<Value> parts;
  std::optional<Run> last;
  for (const Value part : join.inputs) {
    std::optional<Run> run = match_run(part);
    if (run && run->axis != axis) run.reset();
    if (run && last && run->whole == last->whole && run->start == last->start + last->count) {
      last->count = last->count + run->count;
      parts.back() = slice(last->whole, axis, last->start, last->count);
    } else {
      last = run;
      parts.push_back(part);
    }
  }
  return parts.size() < join.inputs.size() ? concat(parts, axis) : Value();
}

}  // namespace

Value cancel_split(const Node& node, const Sweep& /*sweep*/) {
  if (node.op == Op::Concat) return join_runs(node);
  const std::optional<Run> run = match_run(node.outputs[0]);
  return run ? without_slice(*run, true) : Value();
}

}  // namespace rt::converter
