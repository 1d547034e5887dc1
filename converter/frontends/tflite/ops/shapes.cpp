#include "converter/lower/shapes.h"
#include "converter/lower/complex.h"

#include <algorithm>

#include "converter/frontends/tflite/operators.h"
#include "converter/lower/fourier.h"
#include "converter/lower/indexing.h"
#include "converter/lower/ranges.h"

namespace rt::converter::tflite {
namespace {

using Shaper = std::vector<Size> (*)(const Call&, const Sizes&);

/// Gives the input the shape that `kShaper` makes of its own. Complex parts stay last.
template <Shaper kShaper>
Value reshaped(const Call& call) {
  const bool complex = call.tensor(0).type == file::TensorType::COMPLEX64;
  const Value x = complex ? call.stored(0) : call.input(0);
  std::vector<Size> shape = kShaper(call, (complex ? lower::slice_at(x, -1, 0) : x).shape());
  if (complex) shape.emplace_back(2);
  return lower::reshape_inferring(x, shape);
}

std::vector<Size> new_shape(const Call& call, const Sizes& /*shape*/) {
  if (call.has(1) && call.stored(1).rank() == 1) return call.sizes(1);
  const std::vector<int> listed = call.options<file::ReshapeOptionsT>().new_shape;
  // Old files write a scalar's shape as [0].
  if (listed == std::vector{0}) return {};
  return {listed.begin(), listed.end()};
}

std::vector<Size> without_ones(const Call& call, const Sizes& shape) {
  const auto rank = static_cast<int>(shape.rank());
  Axes axes = call.options<file::SqueezeOptionsT>().squeeze_dims;
  for (int& axis : axes) axis = normalize_axis(axis, rank);
  if (axes.empty()) axes = lower::axes_of_size_one(shape);
  std::vector<Size> kept;
  for (int i = 0; i < rank; ++i) {
    if (std::ranges::count(axes, i) == 0) kept.push_back(shape[i]);
  }
  return kept;
}

std::vector<Size> with_one(const Call& call, const Sizes& shape) {
  std::vector<Size> sizes(shape.begin(), shape.end());
  sizes.insert(sizes.begin() + normalize_axis(call.number(1), static_cast<int>(shape.rank()) + 1),
               1);
  return sizes;
}

Value permute(const Call& call) {
  const Value x = call.input(0);
  return transpose(x, lower::normalize_axes(call.numbers(1), x.rank()));
}

Value concatenate(const Call& call) {
  const auto options = call.options<file::ConcatenationOptionsT>();
  return activate(concat(call.inputs(), options.axis), options.fused_activation_function);
}

Value pack(const Call& call) {
  return lower::stack(call.inputs(), call.options<file::PackOptionsT>().axis);
}

Values split_evenly(const Call& call, Value x, int64_t axis) {
  const auto count = std::ssize(call.node().outputs);
  return lower::split(x, axis, std::vector<Size>(count, x.size(axis) / count));
}

Values unpack(const Call& call) {
  const int axis = call.options<file::UnpackOptionsT>().axis;
  Values parts = split_evenly(call, call.input(0), axis);
  for (Value& part : parts) part = squeeze(part, axis);
  return parts;
}

/// One size may be -1, and takes the rest.
Values split_by_sizes(const Call& call) {
  const Value x = call.input(0);
  const int64_t axis = call.number(2);
  std::vector<Size> sizes = call.sizes(1);
  Size rest = x.size(axis) - 1;
  for (const Size size : sizes) rest = rest - size;
  std::ranges::replace(sizes, Size(-1), rest);
  return lower::split(x, axis, sizes);
}

Value shape_of(const Call& call) {
  const Sizes shape = call.input(0).shape();
  return size_vector(call.graph(), {shape.begin(), shape.end()});
}

Value broadcast_shapes(const Call& call) {
  const Sizes shape = lower::broadcast_shape(shape_from(call.sizes(0)), shape_from(call.sizes(1)));
  return size_vector(call.graph(), {shape.begin(), shape.end()});
}

/// LiteRT adds the step again and again, so that its roundings add up.
Value range(const Call& call) {
  const Value exact = lower::arange(call.input(0), call.input(1), call.input(2));
  const std::optional<double> start = uniform_value(call.input(0));
  const std::optional<double> step = uniform_value(call.input(2));
  if (!is_float(exact.dtype()) || !exact.size(0).known() || !start || !step) return exact;
  Constant numbers(DType::Float32, {exact.size(0).value()});
  for (auto next = static_cast<float>(*start); float& number : numbers.as<float>()) {
    number = next;
    next += static_cast<float>(*step);
  }
  return call.graph().constant(std::move(numbers));
}

Value zeros_like(const Call& call) {
  const Value x = call.input(0);
  return expand(scalar_like(x, 0), x.shape());
}

/// It converts the stored numbers, and pays no heed to scales.
Value convert_type(const Call& call) {
  const Value x = is_quantized(call.tensor(0)) ? call.stored(0) : call.input(0);
  return cast(x, declared_type(call.output()).dtype);
}

/// The tensors on either side do the work.
Value requantize(const Call& call) { return call.input(0); }

Value depth_to_space(const Call& call) {
  const Value x = call.input(0);
  const Size block = call.options<file::DepthToSpaceOptionsT>().block_size;
  const Size channels = x.size(3) / (block * block);
  const Value blocks = reshape(x, {x.size(0), x.size(1), x.size(2), block, block * channels});
  return reshape(move_axis(blocks, 3, 2),
                 {x.size(0), x.size(1) * block, x.size(2) * block, channels});
}

Value space_to_depth(const Call& call) {
  const Value x = call.input(0);
  const Size block = call.options<file::SpaceToDepthOptionsT>().block_size;
  const Size rows = x.size(1) / block;
  const Size columns = x.size(2) / block;
  const Value blocks = reshape(x, {x.size(0), rows, block, columns, block * x.size(3)});
  return reshape(move_axis(blocks, 2, 3), {x.size(0), rows, columns, block * block * x.size(3)});
}

Value space_to_batch(const Call& call) {
  Value x = call.input(0);
  const std::vector<Size> blocks = call.sizes(1);
  const std::vector<Size> padding = call.sizes(2, 2 * blocks.size());
  for (int axis = static_cast<int>(blocks.size()); axis > 0; --axis) {
    const Size block = blocks[axis - 1];
    const Size before = padding[2 * axis - 2];
    const Size after = padding[2 * axis - 1];
    const Size size = (x.size(axis) + before + after) / block;
    Sizes shape = x.shape();
    x = reshape(x, {shape.elements(0, axis), shape[axis], shape.elements(axis + 1)});
    x = pad(x, {0, before, 0}, {0, after, 0}, scalar_like(x, 0));
    x = move_axis(reshape(x, {x.size(0), size, block, x.size(2)}), 2, 0);
    shape[0] = shape[0] * block;
    shape[axis] = size;
    x = reshape(x, shape);
  }
  return x;
}

Value batch_to_space(const Call& call) {
  Value x = call.input(0);
  const std::vector<Size> blocks = call.sizes(1);
  const std::vector<Size> crops = call.sizes(2, 2 * blocks.size());
  for (int axis = 1; axis <= std::ssize(blocks); ++axis) {
    const Size block = blocks[axis - 1];
    const Size size = x.size(axis) * block;
    Sizes shape = x.shape();
    shape[0] = shape[0] / block;
    x = move_axis(reshape(x, {block, shape.elements(0, axis + 1), shape.elements(axis + 1)}), 0, 1);
    shape[axis] = size;
    const Size before = crops[2 * axis - 2];
    x = slice(reshape(x, shape), axis, before, size - before - crops[2 * axis - 1]);
  }
  return x;
}

Value real_fourier(const Call& call) {
  call.sizes(1, 2);
  const std::vector<int64_t> lengths = call.numbers(1);
  Value x = call.input(0);
  x = slice(x, -2, 0, min(x.size(-2), lengths[0]));
  x = lower::fourier(unsqueeze(x, -1), lengths[1], {.one_sided = true});
  if (lengths[0] == 1) return x;
  return move_axis(lower::fourier(move_axis(x, -3, -2), lengths[0], {}), -2, -3);
}

lower::Complex parts(const Call& call) { return lower::parts_of(call.stored(0)); }

}  // namespace

Operators shape_operators() {
  return {
      {"BATCH_TO_SPACE_ND", batch_to_space, 4},
      {"BROADCAST_ARGS", broadcast_shapes},
      {"BROADCAST_TO", +[](const Call& c) { return expand(c.input(0), shape_from(c.sizes(1))); },
       5},
      {"CAST", convert_type, 10, Inert{"in_data_type out_data_type"}},
      {"CONCATENATION", concatenate, 7},
      {"DENSIFY", +[](const Call& c) { return c.stored(0); }},
      {"DEPTH_TO_SPACE", depth_to_space, 2},
      {"DEQUANTIZE", requantize, 10},
      {"EXPAND_DIMS", reshaped<with_one>},
      {"FILL", +[](const Call& c) { return expand(c.input(1), shape_from(c.sizes(0))); }, 5},
      {"PACK", pack, 5},
      {"QUANTIZE", requantize, 6},
      {"RANGE", range, 2},
      {"RANK", +[](const Call& c) { return size_scalar(c.graph(), c.input(0).rank()); }},
      {"RESHAPE", reshaped<new_shape>, 1, Inert{"new_shape"}},
      {"SHAPE", shape_of, 1, Inert{"out_type"}},
      {"SPACE_TO_BATCH_ND", space_to_batch, 4},
      {"SPACE_TO_DEPTH", space_to_depth, 2},
      {"SPLIT", +[](const Call& c) { return split_evenly(c, c.input(1), c.number(0)); }, 5,
       Inert{"num_splits"}},
      {"SPLIT_V", split_by_sizes, 3, Inert{"num_splits"}},
      {"SQUEEZE", reshaped<without_ones>, 2},
      {"TILE", +[](const Call& c) { return lower::tile(c.input(0), c.sizes(1)); }, 3},
      {"TRANSPOSE", permute, 9},
      {"UNPACK", unpack, 6},
      {"ZEROS_LIKE", zeros_like},
  };
}

Operators signal_operators() {
  return {
      {"COMPLEX_ABS", +[](const Call& c) { return lower::magnitude(parts(c)); }},
      {"IMAG", +[](const Call& c) { return parts(c).imaginary; }},
      {"REAL", +[](const Call& c) { return parts(c).real; }},
      {"RFFT2D", real_fourier},
  };
}

}  // namespace rt::converter::tflite
