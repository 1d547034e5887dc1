#include "converter/lower/indexing.h"
#include "converter/frontends/parameters.h"
#include "converter/frontends/pt2/operators.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/scatter.h"
#include "converter/lower/selection.h"
#include "converter/lower/shapes.h"

namespace rt::converter::pt2 {
namespace {

/// NumPy's advanced indexing, with the indexed axes of x brought to the front.
struct Subscript {
  Values indices;
  Axes order;
  /// The shape to which the indices broadcast, and the axis of the result at which it stands.
  Sizes shape;
  int place = 0;

  Subscript(Value x, const Values& given) {
    int axis = 0;
    for (const Value index : given) {
      if (index && (index.dtype() == DType::Bool || index.dtype() == DType::UInt8)) {
        const Value coordinates = lower::nonzero(index);
        for (int i = 0; i < index.rank(); ++i) add(axis++, lower::slice_at(coordinates, 0, i));
      } else if (index) {
        add(axis++, index);
      } else {
        ++axis;
      }
    }
    if (order.empty() || axis > x.rank()) fail("the indices do not fit {}", to_string(x.shape()));
    if (order.back() - order.front() + 1 == std::ssize(order)) place = order.front();
    for (axis = 0; axis < x.rank(); ++axis) {
      if (std::ranges::count(order, axis) == 0) order.push_back(axis);
    }
  }

  void add(int axis, Value index) {
    order.push_back(axis);
    indices.push_back(index);
    shape = lower::broadcast_shape(shape, index.shape());
  }

  /// From the result with the indices' axes in front to the one that PyTorch gives.
  Axes result_order() const {
    const int width = static_cast<int>(shape.rank());
    Axes axes = lower::axes_between(0, width + static_cast<int>(order.size() - indices.size()));
    std::rotate(axes.begin(), axes.begin() + width, axes.begin() + width + place);
    return axes;
  }
};

Value read_at(Value x, const Values& indices) {
  const Subscript at(x, indices);
  if (at.indices.size() == 1) return gather(x, at.indices[0], at.order[0]);
  Values coordinates;
  for (const Value index : at.indices) {
    coordinates.push_back(expand(cast(index, DType::Int64), at.shape));
  }
  const Value y = lower::gather_nd(transpose(x, at.order), lower::stack(coordinates, -1), 0);
  return transpose(y, at.result_order());
}

Value write_at(Value x, const Values& indices, Value updates, lower::Combine combine) {
  if (indices.size() == 1 && indices[0] && indices[0].dtype() == DType::Bool &&
      updates.shape().elements() == 1) {
    const Value number = reshape(updates, {});
    return select(lower::along_axis(indices[0], 0, x.rank()),
                  combine ? binary(*combine, x, number) : number, x);
  }
  const Subscript at(x, indices);
  const Axes order = at.result_order();
  while (updates.rank() > std::ssize(order)) updates = squeeze(updates, 0);
  updates = transpose(with_rank(updates, static_cast<int>(order.size())), inverse(order));
  return transpose(lower::index_put(transpose(x, at.order), at.indices, updates, combine),
                   inverse(at.order));
}

Value index_put(const Call& call) {
  return write_at(call.self(), call.tensors(1), call.operand(2),
                  call.flag("accumulate") ? lower::Combine(BinaryFunction::Add) : std::nullopt);
}

/// The argument `index`, for the axis `dim` alone.
Values along_dim(const Call& call) {
  Values indices(call.axis("dim"));
  indices.push_back(with_rank(call.tensor("index"), 1));
  return indices;
}

Value index_add(const Call& call) {
  const Value updates =
      call.has("alpha") ? call.operand(3) * call.operand("alpha") : call.operand(3);
  return write_at(call.self(), along_dim(call), updates, BinaryFunction::Add);
}

Value scatter(const Call& call, lower::Combine combine) {
  const Value indices = call.tensor("index");
  Value updates = call.operand(3);
  if (updates.rank() == 0) updates = expand(updates, indices.shape());
  for (int i = 0; i < indices.rank(); ++i) updates = slice(updates, i, 0, indices.size(i));
  return lower::scatter_elements(call.self(), indices, updates, call.axis("dim"), combine);
}

Value scatter_by_name(const Call& call) {
  static const std::map<std::string, lower::Combine> kinds = {{"", std::nullopt},
                                                              {"add", BinaryFunction::Add},
                                                              {"sum", BinaryFunction::Add},
                                                              {"multiply", BinaryFunction::Mul},
                                                              {"prod", BinaryFunction::Mul},
                                                              {"amax", BinaryFunction::Max},
                                                              {"amin", BinaryFunction::Min}};
  const auto kind = kinds.find(call.text("reduce"));
  if (kind == kinds.end() || !call.flag("include_self", true)) {
    fail("the reduction 'mean' and include_self=False are not supported");
  }
  return scatter(call, kind->second);
}

Value masked_select(const Call& call) {
  const Sizes shape = lower::broadcast_shape(call.self().shape(), call.tensor(1).shape());
  return read_at(expand(call.self(), shape), {expand(call.tensor(1), shape)});
}

template <bool kUpper>
Value triangle(const Call& call) {
  return lower::triangle(call.self(), size_scalar(call.graph(), call.size("diagonal", 0)), kUpper);
}

Value one_hot(const Call& call) {
  Size classes = call.size("num_classes", -1);
  if (classes == -1) {
    const Value greatest = reduce(Reduction::Max, lower::flatten(call.self()), {0}, false);
    classes = known_sizes(greatest + 1, "the number of classes")[0];
  }
  return lower::one_hot(call.self(), classes, -1);
}

/// A vector of coordinates for each axis.
Values nonzero_by_axis(const Call& call) {
  const Value x = with_rank(call.self(), 1);
  const Value coordinates = lower::nonzero(x);
  Values parts(x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) parts[axis] = lower::slice_at(coordinates, 0, axis);
  return parts;
}

Values where(const Call& call) {
  if (!call.has(1)) return nonzero_by_axis(call);
  return {select(cast(call.self(), DType::Bool), call.operand(1), call.operand(2))};
}

}  // namespace

Operators indexing_operators() {
  using C = const Call&;
  return {
      {"embedding", +[](C c) { return gather(c.self(), c.tensor(1), 0); },
       Inert{"padding_idx scale_grad_by_freq sparse"}},
      {"index _unsafe_index", +[](C c) { return read_at(c.self(), c.tensors(1)); }},
      {"index_select", +[](C c) { return read_at(c.self(), along_dim(c)); }},
      {"gather",
       +[](C c) { return lower::gather_elements(c.self(), c.tensor("index"), c.axis("dim")); },
       Inert{"sparse_grad"}},
      {"index_put _unsafe_index_put", index_put},
      {"index_copy index_fill",
       +[](C c) { return write_at(c.self(), along_dim(c), c.operand(3), {}); }},
      {"index_add", index_add},
      {"scatter scatter_reduce", scatter_by_name},
      {"scatter_add", +[](C c) { return scatter(c, BinaryFunction::Add); }},
      {"nonzero argwhere", +[](C c) { return lower::reverse_axes(lower::nonzero(c.self())); }},
      {"nonzero_numpy", nonzero_by_axis},
      {"where", where},
      {"masked_select", masked_select},
      {"triu", triangle<true>},
      {"tril", triangle<false>},
      {"one_hot", one_hot},
  };
}

}  // namespace rt::converter::pt2
