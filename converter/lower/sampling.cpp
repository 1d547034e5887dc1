#include "converter/lower/sampling.h"

#include "converter/error.h"
#include "converter/lower/control.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/indexing.h"
#include "converter/lower/patches.h"
#include "converter/lower/ranges.h"
#include "converter/lower/shapes.h"

namespace rt::converter::lower {
namespace {

Value floor(Value x) { return unary(UnaryFunction::Floor, x); }

/// The pixels that each point blends. Both are [R, points, taps].
struct Taps {
  Value pixels, weights;
};

/// Keys's kernel with a = -0.75, for distances up to 2.
Value cubic_weights(Value distance) {
  const Value near = (distance * 1.25 - 2.25) * distance * distance + 1;
  const Value far = ((distance * -0.75 + 3.75) * distance - 6) * distance + 3;
  return select(less_equal(distance, scalar_like(distance, 1)), near, far);
}

Taps blend(Value position, Sampling::Blend kind) {
  if (kind == Sampling::Blend::Nearest) {
    return {unary(UnaryFunction::Round, position),
            expand(scalar_like(position, 1), position.shape())};
  }
  const bool cubic = kind == Sampling::Blend::Cubic;
  const Value steps = real_iota(position.graph(), cubic ? 4 : 2) - (cubic ? 1 : 0);
  const Value distance = abs(position - floor(position) - steps);
  return {floor(position) + steps, cubic ? cubic_weights(distance) : 1 - distance};
}

Taps axis_taps(Value position, Size size, const Sampling& how) {
  Graph& graph = position.graph();
  auto [pixels, weights] = blend(unsqueeze(position, -1), how.blend);
  if (how.outside == Sampling::Outside::Reflection) {
    const Value period = real(graph, how.align_corners ? max(2 * (size - 1), 1) : 2 * size);
    const Value phase = floor_mod(pixels, period);
    pixels = minimum(phase, period - (how.align_corners ? 0 : 1) - phase);
  }
  const Value inside = clip(pixels, real(graph, 0), real(graph, size - 1));
  if (how.outside == Sampling::Outside::Zeros) {
    weights = select(equal(inside, pixels), weights, scalar_like(weights, 0));
  }
  return {cast(inside, DType::Int32), weights};
}

/// A row of channels for each pixel of each image.
Value pixel_rows(Value x) {
  return reshape(move_axis(x, 1, -1), {x.size(0) * x.shape().elements(2, x.rank()), x.size(1)});
}

/// The weighted neighbours [R, points, taps, C] of some points in the images `images` [R] of x.
/// Each spatial axis has its coordinates [R, points], in pixels.
Value neighbours(Value x, Value images, const std::vector<Value>& coordinates,
                 const Sampling& how) {
  Graph& graph = x.graph();
  const auto flat = [](Value v) {
    return reshape(v, {v.size(0), v.size(1), v.size(2) * v.size(3)});
  };
  Value pixels = along_axis(cast(images, DType::Int32), 0, 3);
  Value weights;
  for (int axis = 2; axis < x.rank(); ++axis) {
    const Taps own = axis_taps(coordinates[axis - 2], x.size(axis), how);
    pixels = flat(unsqueeze(pixels, 3) * size_scalar(graph, x.size(axis), DType::Int32) +
                  unsqueeze(own.pixels, 2));
    weights = weights ? flat(unsqueeze(weights, 3) * unsqueeze(own.weights, 2)) : own.weights;
  }
  return gather(pixel_rows(x), pixels, 0) * unsqueeze(weights, -1);
}

/// [B, points, C].
Value sample(Value x, const std::vector<Value>& coordinates, const Sampling& how) {
  return reduce(Reduction::Sum, neighbours(x, iota(x.graph(), x.size(0)), coordinates, how), {2},
                false);
}

/// The boxes of a roi_align(). Its tensors have the axes [R, height, width, samples, samples], and
/// its results [R, height, width, C].
class Regions {
 public:
  Regions(Value x, Value boxes, Value images, const RegionPooling& how)
      : graph_(x.graph()),
        x_(x),
        images_(gather(iota(graph_, x.size(0)), images, 0)),
        how_(how),
        bins_{boxes.size(0), how.height, how.width} {
    for (const int axis : {0, 1}) {
      const Value start = along_axis(slice(boxes, 1, 1 - axis, 1), 0, 5);
      Value length = along_axis(slice(boxes, 1, 3 - axis, 1), 0, 5) - start;
      if (!how.centered) length = maximum(length, real(graph_, 1));
      starts_.push_back(start - (how.centered ? 0.5 : 0));
      steps_.push_back(length / real(graph_, bins_[1 + axis]));
    }
  }

  Value pool_evenly() const {
    const Value places = (real_iota(graph_, how_.samples) + 0.5) / real(graph_, how_.samples);
    const Value all = samples({along_axis(places, 3, 5), along_axis(places, 4, 5)}, how_.samples);
    return reduce(how_.reduction, all, {3}, false);
  }

  /// Each trip of a loop takes one sample in each bin, so memory does not grow with the boxes.
  Value pool_adaptively() const {
    const Value one = real(graph_, 1);
    const Value rows = relu(unary(UnaryFunction::Ceil, steps_[0]));
    const Value columns = relu(unary(UnaryFunction::Ceil, steps_[1]));
    const Value counts = rows * columns;
    const Value most =
        reduce(Reduction::Max, concat({flatten(counts), flatten(one)}, 0), {0}, false);
    const bool sums = how_.reduction == Reduction::Mean;
    const Value zeros = expand(real(graph_, 0), {bins_[0], bins_[1], bins_[2], 1, x_.size(1)});
    // The body finds this again, and so does not transpose the images in each trip.
    pixel_rows(x_);
    const auto take = [&](Value index, const Values& so_far) {
      const Value trip = cast(index, DType::Float32);
      const Value width = maximum(columns, one);
      const Value row = floor((trip + 0.5) / width);
      const Value next =
          samples({(row + 0.5) / maximum(rows, one), (trip - row * width + 0.5) / width}, 1);
      const Value both =
          sums ? so_far[0] + next : select(less(trip, one), next, maximum(so_far[0], next));
      return Trip{.carried = {select(less(trip, counts), both, so_far[0])}};
    };
    const Value all = loop(graph_, most, {}, {zeros}, take)[0];
    return squeeze(sums ? all / maximum(counts, one) : all, 3);
  }

 private:
  /// [R, height, width, count², C], at these places from 0 to 1 along each axis of a bin.
  Value samples(const std::vector<Value>& places, Size count) const {
    const Sizes points = {bins_[0], bins_[1], bins_[2], count, count};
    std::vector<Value> coordinates;
    Value inside = real(graph_, 1);
    for (const int axis : {0, 1}) {
      const Value bins = along_axis(real_iota(graph_, bins_[1 + axis]), 1 + axis, 5);
      const Value position =
          flatten_at(expand(starts_[axis] + (bins + places[axis]) * steps_[axis], points), 1);
      // Up to a pixel outside the image, a sample is its border. Further out, it is zero.
      const Value size = real(graph_, x_.size(2 + axis));
      inside =
          inside * cast(equal(clip(position, real(graph_, -1), size), position), DType::Float32);
      coordinates.push_back(clip(position, real(graph_, 0), size - 1));
    }
    const Value corners =
        neighbours(x_, images_, coordinates, {.outside = Sampling::Outside::Border});
    const Reduction of_corners = how_.reduction == Reduction::Max ? Reduction::Max : Reduction::Sum;
    return reshape(reduce(of_corners, corners, {2}, false) * unsqueeze(inside, -1),
                   {bins_[0], bins_[1], bins_[2], count * count, x_.size(1)});
  }

  Graph& graph_;
  Value x_, images_;
  RegionPooling how_;
  Sizes bins_;
  /// For each axis, in pixels: where a box starts, and the size of its bins.
  std::vector<Value> starts_, steps_;
};

}  // namespace

Value grid_sample(Value x, Value grid, const Sampling& how) {
  if (x.rank() < 3 || grid.rank() != x.rank() || grid.size(-1) != x.rank() - 2 ||
      !may_equal(grid.size(0), x.size(0))) {
    fail("the grid {} does not fit {}", to_string(grid.shape()), to_string(x.shape()));
  }
  Graph& graph = x.graph();
  Sizes result(grid.shape().begin(), grid.shape().end() - 1);
  std::vector<Value> coordinates;
  for (int axis = 2; axis < x.rank(); ++axis) {
    const Value shifted = flatten_at(slice(grid, -1, x.rank() - 1 - axis, 1), 1) + 1;
    coordinates.push_back(how.align_corners ? shifted * 0.5 * real(graph, x.size(axis) - 1)
                                            : (shifted * real(graph, x.size(axis)) - 1) * 0.5);
  }
  result.push_back(x.size(1));
  return cast(move_axis(reshape(sample(cast(x, DType::Float32), coordinates, how), result), -1, 1),
              x.dtype());
}

Value affine_grid(Value theta, const std::vector<Size>& image, bool align_corners) {
  const auto count = static_cast<int>(image.size());
  if (theta.rank() != 3 || theta.size(1) != count || theta.size(2) != count + 1) {
    fail("the matrices {} do not fit an image of {} axes", to_string(theta.shape()), count);
  }
  Graph& graph = theta.graph();
  const auto column = [&](int index) {
    Value entries = slice_at(theta, 2, index);
    while (entries.rank() < count + 2) entries = unsqueeze(entries, 1);
    return entries;
  };
  Value grid = column(count);
  for (int axis = 0; axis < count; ++axis) {
    const Value twice = real_iota(graph, image[axis]) * 2;
    const Value line = align_corners ? twice / real(graph, max(image[axis] - 1, 1)) - 1
                                     : (twice + 1) / real(graph, image[axis]) - 1;
    grid = grid + along_axis(line, axis + 1, count + 2) * column(count - 1 - axis);
  }
  return grid;
}

Value roi_align(Value x, Value boxes, Value images, const RegionPooling& how) {
  if (x.rank() != 4 || boxes.rank() != 2 || boxes.size(1) != 4 || images.rank() != 1) {
    fail("the boxes {} in the images {} do not fit {}", to_string(boxes.shape()),
         to_string(images.shape()), to_string(x.shape()));
  }
  const Regions regions(x, boxes, images, how);
  return move_axis(how.samples > 0 ? regions.pool_evenly() : regions.pool_adaptively(), -1, 1);
}

Value deformable_convolution(Value x, Value weights, Value bias, const Window& window,
                             int64_t groups, const Deformation& deformation) {
  Graph& graph = x.graph();
  const Sizes result = convolution(x, weights, bias, window, groups).shape();
  const int count = x.rank() - 2;
  const Size taps = weights.shape().elements(2, x.rank());
  const Size outputs = result.elements(2, x.rank());
  Sizes expected = result;
  expected[1] = taps * deformation.groups * count;
  if (deformation.groups < 1 || x.size(1) % deformation.groups != 0 ||
      deformation.offsets.rank() != x.rank() ||
      !may_equal(deformation.offsets.shape().elements(), expected.elements())) {
    fail("the offsets {} in {} groups do not fit the input {}",
         to_string(deformation.offsets.shape()), deformation.groups, to_string(x.shape()));
  }

  // Each group of channels is sampled as an image of its own.
  Sizes images = x.shape();
  images[0] = x.size(0) * deformation.groups;
  images[1] = x.size(1) / deformation.groups;
  const Value offsets = reshape(deformation.offsets, {images[0], taps, count, outputs});
  std::vector<Value> coordinates;
  for (int axis = 2; axis < x.rank(); ++axis) {
    const Value own = transpose(tap_positions(graph, window[axis - 2], result[axis]), {1, 0});
    const Sizes spread = {weights.shape().elements(2, axis),
                          own.size(0),
                          weights.shape().elements(axis + 1, x.rank()),
                          result.elements(2, axis),
                          own.size(1),
                          result.elements(axis + 1, x.rank())};
    const Value regular =
        expand(reshape(cast(own, DType::Float32), {1, own.size(0), 1, 1, own.size(1), 1}), spread);
    coordinates.push_back(
        flatten_at(slice(offsets, 2, axis - 2, 1) + reshape(regular, {taps, 1, outputs}), 1));
  }
  Value patches = sample(reshape(x, images), coordinates, {});
  if (deformation.mask) {
    patches = patches * reshape(deformation.mask, {images[0], taps * outputs, 1});
  }

  patches = reshape(move_axis(patches, 2, 1), {x.size(0), x.size(1) * taps, outputs});
  const Value flat = reshape(weights, {weights.size(0), weights.size(1) * taps, 1});
  return reshape(convolution(patches, flat, bias, Window(1), groups), result);
}

}  // namespace rt::converter::lower
