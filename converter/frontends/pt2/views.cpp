#include "converter/frontends/pt2/views.h"

#include <algorithm>

#include "converter/lower/scatter.h"

namespace rt::converter::pt2 {
namespace {

/// Puts `update` in the place that a Slice without steps takes, from `axis` on.
Value splice(Value base, const Node& cut, Value update, int axis) {
  if (axis == base.rank()) return update;
  const Size start = cut.sizes[2 * static_cast<size_t>(axis)];
  const Size count = update.size(axis);
  const Size rest = base.size(axis) - start - count;
  std::vector<Value> parts;
  if (start != 0) parts.push_back(slice(base, axis, 0, start));
  parts.push_back(splice(slice(base, axis, start, count), cut, update, axis + 1));
  if (rest != 0) parts.push_back(slice(base, axis, start + count, rest));
  return concat(parts, axis);
}

}  // namespace

Value write_through(Value base, const View& view, Value update) {
  Graph& graph = base.graph();
  // On a value that nothing computes, the view's own nodes are all that there is to see.
  const Value probe = graph.placeholder(base.type());
  Value shown = view(probe);
  update = expand(cast(update, base.dtype()), shown.shape());

  Value undone = update;
  for (const Node* node = shown.producer(); node != nullptr; node = shown.producer()) {
    if (node->op != Op::Reshape && node->op != Op::Transpose) break;
    shown = node->inputs[0];
    undone = node->op == Op::Reshape ? reshape(undone, shown.shape())
                                     : transpose(undone, inverse(node->attributes.axes));
  }
  if (shown == probe) return undone;
  if (const Node* cut = shown.from(Op::Slice);
      cut != nullptr && cut->inputs[0] == probe &&
      std::ranges::count(cut->attributes.strides, 1) == base.rank()) {
    return splice(base, *cut, undone, 0);
  }
  const Size count = base.shape().elements();
  const Value places = view(reshape(iota(graph, count), base.shape()));
  return reshape(lower::index_put(reshape(base, {count}), {places}, update), base.shape());
}

Value Tensor::read() {
  if (base_ != nullptr) {
    if (const Value now = base_->read(); now != seen_) {
      seen_ = now;
      value_ = view_(now);
    }
  }
  return value_;
}

void Tensor::write(Value value) {
  value_ = value;
  if (base_ == nullptr) return;
  base_->write(write_through(base_->read(), view_, value));
  seen_ = base_->read();
}

}  // namespace rt::converter::pt2
