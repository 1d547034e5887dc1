#include "converter/lower/shapes.h"

#include <algorithm>

#include "converter/error.h"
#include "converter/frontends/stablehlo/literals.h"
#include "converter/frontends/stablehlo/operators.h"
#include "converter/lower/indexing.h"
#include "converter/lower/random.h"

namespace rt::converter::stablehlo {
namespace {

Tensor constant(const Call& call) {
  const Attribute& value = call.attribute({"value"});
  if (value.form == Attribute::Form::Plain) fail("only dense tensors are supported");
  return {call.graph().constant(decode(value, call.inliner.module)), call.shape()};
}

Tensor count_along(const Call& call, const Sizes& shape) {
  const int rank = static_cast<int>(shape.rank());
  const int axis = call.axis({"dim", "iota_dimension"}, rank);
  return {cast(lower::positions(call.graph(), shape[axis], axis, rank), call.dtype()), shape};
}

Tensor broadcast_to(const Call& call, const Sizes& shape) {
  const Tensor& x = call.tensor(0);
  const Axes places = call.axes({"dims", "broadcast_dimensions"}, static_cast<int>(shape.rank()));
  if (shape.rank() == 0) return x;
  if (places.size() != x.shape.rank()) fail("it must place each axis of {}", to_string(x.shape));
  std::vector<Size> narrow(shape.rank(), 1);
  for (int i = 0; i < std::ssize(places); ++i) {
    if (x.shape[i] != 1 && !may_equal(x.shape[i], shape[places[i]])) {
      fail("{} does not broadcast to {}", to_string(x.shape), to_string(shape));
    }
    narrow[places[i]] = x.narrow.size(i);
  }
  Axes order = lower::axes_between(0, x.narrow.rank());
  std::ranges::sort(order, {}, [&](int axis) { return places[axis]; });
  return {reshape(transpose(x.narrow, order), shape_from(narrow)), shape};
}

Tensor reshape_to(const Call& call, const Sizes& shape) {
  const Tensor& x = call.tensor(0);
  const bool uniform = x.narrow.shape().elements() == 1 && x.shape.elements() == shape.elements();
  return uniform ? Tensor(reshape(x.narrow, {}), shape) : reshape(x.whole(), shape);
}

Tensor random_numbers(const Call& call) {
  const Sizes shape = shape_from(call.sizes(2));
  const Value a = call.input(0);
  const Value b = call.input(1);
  if (call.has_word("NORMAL")) return lower::random_normal(call.graph(), shape) * b + a;
  if (!is_float(a.dtype())) return cast(lower::random_integers(a, b, shape), call.dtype());
  return lower::random_uniform(call.graph(), shape) * (b - a) + a;
}

Tensor permute(const Call& call) {
  const Tensor& x = call.tensor(0);
  const Axes axes = call.axes({"dims", "permutation"}, x.narrow.rank());
  return {transpose(x.narrow, axes), sizes_along(x.shape, axes)};
}

Tensor reverse(const Call& call) {
  const Value x = call.input(0);
  return lower::flip_axes(x, call.axes({"dims", "dimensions"}, x.rank()));
}

Tensor concatenate(const Call& call) {
  std::vector<Value> parts;
  for (const Tensor& part : call.operands) parts.push_back(part.whole());
  return concat(parts, call.integer({"dim", "dimension"}));
}

std::vector<Size> per_axis(const Call& call, Call::Keys keys, int64_t absent) {
  const Integers numbers = call.integers(keys, call.tensor(0).shape.rank(), absent);
  return {numbers.begin(), numbers.end()};
}

Tensor take_box(Value x, const std::vector<Size>& starts, const std::vector<Size>& limits,
                const std::vector<Size>& steps) {
  const auto rank = static_cast<size_t>(x.rank());
  if (starts.size() != rank || limits.size() != rank || steps.size() != rank) {
    fail("it needs a range for each axis of {}", to_string(x.shape()));
  }
  Node node = {.op = Op::Slice, .inputs = {x}};
  for (size_t i = 0; i < rank; ++i) {
    if (!steps[i].known() || steps[i].value() < 1 || steps[i].value() > INT32_MAX) {
      fail("a stride must be fixed, and from 1 to {}", INT32_MAX);
    }
    node.sizes.insert(node.sizes.end(), {starts[i], ceil_div(limits[i] - starts[i], steps[i])});
    node.attributes.strides.push_back(static_cast<int>(steps[i].value()));
  }
  return x.graph().add(node);
}

Tensor static_slice(const Call& call) {
  if (call.find({"start_indices"}) != nullptr || call.op.attributes.items.empty()) {
    return take_box(call.input(0), per_axis(call, {"start_indices"}, 0),
                    per_axis(call, {"limit_indices"}, 0), per_axis(call, {"strides"}, 1));
  }
  std::vector<Size> starts;
  std::vector<Size> limits;
  std::vector<Size> steps;
  for (const Attribute& range : call.op.attributes.items[0].items) {
    const Integers numbers = call.integers(range);
    if (numbers.size() < 2) fail("a range must be start:limit or start:limit:stride");
    starts.emplace_back(numbers[0]);
    limits.emplace_back(numbers[1]);
    steps.emplace_back(numbers.size() > 2 ? numbers[2] : 1);
  }
  return take_box(call.input(0), starts, limits, steps);
}

Tensor static_pad(const Call& call) {
  return pad_with_interior(call.input(0), call.input(1),
                           per_axis(call, {"low", "edge_padding_low"}, 0),
                           per_axis(call, {"high", "edge_padding_high"}, 0),
                           per_axis(call, {"interior", "interior_padding"}, 0));
}

Tensor dimension_size(const Call& call) {
  const Tensor& x = call.tensor(0);
  const int axis = call.axis({"dim", "dimension"}, x.narrow.rank());
  return size_scalar(call.graph(), x.shape[axis], call.dtype());
}

}  // namespace

Value pad_with_interior(Value x, Value fill, const std::vector<Size>& before,
                        const std::vector<Size>& after, const std::vector<Size>& interior) {
  const auto rank = static_cast<size_t>(x.rank());
  if (before.size() != rank || after.size() != rank || interior.size() != rank) {
    fail("it needs padding for each axis of {}", to_string(x.shape()));
  }
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Size gap = interior[axis];
    if (gap == 0 || x.size(axis) == 0) continue;
    Sizes shape = x.shape();
    const Value rows = reshape(x, {shape.elements(0, axis + 1), 1, shape.elements(axis + 1)});
    shape[axis] = shape[axis] * (gap + 1);
    x = slice(reshape(pad(rows, {0, 0, 0}, {0, gap, 0}, fill), shape), axis, 0, shape[axis] - gap);
  }
  return lower::pad_then_crop(x, before, after, lower::PadMode::Constant, fill);
}

Operators shape_operators() {
  return {
      {"constant", constant},
      {"iota", [](const Call& c) { return count_along(c, c.shape()); }},
      {"dynamic_iota", [](const Call& c) { return count_along(c, shape_from(c.sizes(0))); }},
      {"rng", random_numbers, Inert{"distribution rng_distribution"}},
      {"broadcast_in_dim", [](const Call& c) { return broadcast_to(c, c.shape()); }},
      {"dynamic_broadcast_in_dim",
       [](const Call& c) { return broadcast_to(c, shape_from(c.sizes(1))); },
       Inert{"known_expanding_dimensions known_nonexpanding_dimensions"}},
      {"reshape", [](const Call& c) { return reshape_to(c, c.shape()); }},
      {"dynamic_reshape", [](const Call& c) { return reshape_to(c, shape_from(c.sizes(1))); }},
      {"transpose", permute},
      {"reverse", reverse},
      {"concatenate", concatenate},
      {"slice", static_slice},
      {"real_dynamic_slice",
       [](const Call& c) { return take_box(c.input(0), c.sizes(1), c.sizes(2), c.sizes(3)); }},
      {"pad", static_pad},
      {"dynamic_pad",
       [](const Call& c) -> Tensor {
         return pad_with_interior(c.input(0), c.input(1), c.sizes(2), c.sizes(3), c.sizes(4));
       }},
      {"get_dimension_size", dimension_size},
  };
}

}  // namespace rt::converter::stablehlo
