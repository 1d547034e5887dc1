#include "converter/frontends/pt2/views.h"

#include <algorithm>

#include "converter/limits.h"
#include "converter/lower/scatter.h"

namespace rt::converter::pt2 {
namespace {

constexpr size_t kStepsPerLink = 16;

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

// A chain of views is as long as the file makes it, so these two walk it and do not recurse.

Value Tensor::read() {
  std::vector<Tensor*> chain;
  for (Tensor* each = this; each->base_ != nullptr; each = each->base_) chain.push_back(each);
  Budget::spend_steps(kStepsPerLink * chain.size());
  for (auto link = chain.rbegin(); link != chain.rend(); ++link) {
    Tensor& each = **link;
    if (each.seen_ == each.base_->value_) continue;
    each.seen_ = each.base_->value_;
    each.value_ = each.view_(each.seen_);
  }
  return value_;
}

void Tensor::write(Value value) {
  if (base_ != nullptr) seen_ = base_->read();
  value_ = value;
  for (Tensor* each = this; each->base_ != nullptr; each = each->base_) {
    each->seen_ = write_through(each->base_->value_, each->view_, each->value_);
    each->base_->value_ = each->seen_;
  }
}

}  // namespace rt::converter::pt2
