#include "converter/lower/fourier.h"

#include <bit>
#include <cmath>
#include <numbers>

#include "converter/error.h"
#include "converter/limits.h"
#include "converter/lower/complex.h"
#include "converter/lower/indexing.h"

namespace rt::converter::lower {
namespace {

/// Up to here one product is quicker than two small ones and their transposes.
constexpr int64_t kLongestDirect = 128;
/// The same for a length with no small factor, beside the two longer transforms of Bluestein.
constexpr int64_t kLongestPrime = 512;
/// A step costs each element this many multiplications, and a bound makes the whole O(n log n).
constexpr int64_t kLargestRadix = 32;
/// Of complex numbers in a table that has a matrix for each set of twiddle factors.
constexpr int64_t kLargestTable = 1 << 16;

/// exp(2πi·steps(k) / order) for each k below `count`, or its conjugate unless `inverse`.
template <class Steps>
Value roots_of_unity(Graph& graph, int64_t count, int64_t order, bool inverse, Steps steps) {
  Constant roots(DType::Float32, {count, 2});
  const std::span<float> parts = roots.as<float>();
  const double unit = (inverse ? 2 : -2) * std::numbers::pi / static_cast<double>(order);
  for (int64_t k = 0; k < count; ++k) {
    const double angle = unit * static_cast<double>(steps(k) % order);
    parts[2 * k] = static_cast<float>(std::cos(angle));
    parts[2 * k + 1] = static_cast<float>(std::sin(angle));
  }
  return graph.constant(std::move(roots));
}

Value times(Value x, Value factors) {
  const Complex own = x.size(-1) == 1 ? Complex{squeeze(x, -1)} : parts_of(x);
  return interleaved(product(own, parts_of(factors)));
}

/// The Reshape gives that very size, where the algebra cannot tell it from padding and cropping.
Value with_length(Value x, Size length) {
  return reshape(pad_or_crop(x, {0, 0, 0}, {0, length - x.size(1), 0}, PadMode::Constant),
                 {x.size(0), length, x.size(2)});
}

/// Multiplies x [groups, rows, samples·parts] by the roots of unity of order groups·samples. Of the
/// `bins` complex results of a row in group g, number k is for the frequency g + groups·k.
Value times_roots(Value x, int64_t parts, int64_t bins, bool inverse) {
  const int64_t groups = x.size(0).value();
  const int64_t samples = x.size(2).value() / parts;
  const int64_t order = groups * samples;
  const auto rounded = [](double v) { return std::abs(v) < 1e-12 ? 0 : static_cast<float>(v); };
  Constant roots(DType::Float32, {groups, samples * parts, bins * 2});
  float* next = roots.as<float>().data();
  for (int64_t row = 0; row < order * parts; ++row) {
    const int64_t group = row / parts / samples;
    const int64_t sample = row / parts % samples;
    for (int64_t bin = 0; bin < bins; ++bin) {
      const double turns =
          static_cast<double>(sample * (group + groups * bin) % order) / static_cast<double>(order);
      // An imaginary part is a quarter turn ahead.
      const double angle =
          2 * std::numbers::pi * ((inverse ? turns : -turns) + (row % parts == 1 ? 0.25 : 0));
      *next++ = rounded(std::cos(angle));
      *next++ = rounded(std::sin(angle));
    }
  }
  return x.graph().add({.op = Op::MatMul, .inputs = {x, x.graph().constant(std::move(roots))}});
}

/// The factor to split off, or 1 if there is no small one.
int64_t radix_of(int64_t length) {
  const auto root = static_cast<int64_t>(std::sqrt(static_cast<double>(length)));
  for (int64_t radix = std::min(root, kLargestRadix); radix > 1; --radix) {
    if (length % radix == 0) return radix;
  }
  for (int64_t radix = kLargestRadix; radix <= std::min(root, kLongestDirect); ++radix) {
    if (length % radix == 0) return radix;
  }
  return 1;
}

Value transform(Value x, int64_t bins, bool inverse);

/// Bluestein's way: between two products with a chirp, the transform is a convolution, which is
/// computed by transforms whose length is a power of two.
Value transform_by_chirp(Value x, int64_t bins, bool inverse) {
  const int64_t length = x.size(1).value();
  const auto room = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(length + bins - 1)));
  const Value chirp =
      roots_of_unity(x.graph(), length, 2 * length, inverse, [](int64_t k) { return k * k; });
  const Value filter = roots_of_unity(x.graph(), room, 2 * length, !inverse, [&](int64_t k) {
    const int64_t distance = k < bins ? k : std::min(room - k, length);
    return distance * distance;
  });
  const Value response = transform(unsqueeze(filter, 0), room, false) / static_cast<double>(room);
  x = times(transform(with_length(times(x, chirp), room), room, false), response);
  return times(transform(x, bins, true), slice(chirp, 0, 0, bins));
}

/// From [rows, length, parts] to the first `bins` bins, [rows, bins, 2]. A long transform takes
/// steps of Cooley and Tukey.
Value transform(Value x, int64_t bins, bool inverse) {
  const Size rows = x.size(0);
  const int64_t length = x.size(1).value();
  const int64_t parts = x.size(2).value();
  const int64_t inner = length > kLongestDirect ? radix_of(length) : 1;
  if (inner == 1) {
    if (length > kLongestPrime) return transform_by_chirp(x, bins, inverse);
    return reshape(times_roots(reshape(x, {1, rows, length * parts}), parts, bins, inverse),
                   {rows, bins, 2});
  }
  const int64_t outer = length / inner;
  const int64_t kept = (bins + outer - 1) / outer;
  x = transpose(reshape(x, {rows, outer, inner, parts}), {0, 2, 1, 3});
  x = transform(reshape(x, {rows * inner, outer, parts}), outer, inverse);
  if (length * kept <= kLargestTable) {
    // The twiddle factors are inside the second product.
    x = reshape(transpose(x, {1, 0, 2}), {outer, rows, inner * 2});
    x = transpose(reshape(times_roots(x, 2, kept, inverse), {outer, rows * kept, 2}), {1, 0, 2});
  } else {
    const Value twiddles = roots_of_unity(x.graph(), length, length, inverse,
                                          [&](int64_t k) { return k / outer * (k % outer); });
    x = times(reshape(x, {rows, length, 2}), twiddles);
    x = transpose(reshape(x, {rows, inner, outer, 2}), {0, 2, 1, 3});
    x = transform(reshape(x, {rows * outer, inner, 2}), kept, inverse);
    x = transpose(reshape(x, {rows, outer, kept, 2}), {0, 2, 1, 3});
  }
  return slice(reshape(x, {rows, kept * outer, 2}), 1, 0, bins);
}

/// Each bin of half a spectrum also stands for its mirror image, unless it is its own.
Value real_inverse(Value x, int64_t length) {
  const int64_t bins = length / 2 + 1;
  Budget::require_memory(bins, sizeof(float));
  std::vector<float> copies(bins, 2);
  copies.front() = 1;
  if (length % 2 == 0) copies.back() = 1;
  x = with_length(x, bins) * x.graph().constant(Constant({bins, 1}, copies));
  return slice(transform(with_length(x, length), length, true), 2, 0, 1);
}

}  // namespace

Value fourier(Value x, int64_t length, const Fourier& how) {
  if (x.rank() < 2 || (x.size(-1) != 1 && x.size(-1) != 2)) {
    fail("the last axis of {} must hold a real part, or that and an imaginary one",
         to_string(x.shape()));
  }
  if (length < 1 || length > INT32_MAX) {
    fail("the length of a transform must be from 1 to {}, not {}", INT32_MAX, length);
  }
  Sizes shape(x.shape().begin(), x.shape().end() - 2);
  x = reshape(x, {shape.elements(), x.size(-2), x.size(-1)});
  x = how.inverse && how.one_sided
          ? real_inverse(x, length)
          : transform(with_length(x, length), how.one_sided ? length / 2 + 1 : length, how.inverse);
  shape.push_back(x.size(1));
  shape.push_back(x.size(2));
  return reshape(how.inverse ? x / static_cast<double>(length) : x, shape);
}

Value frames(Value x, int64_t length, int64_t step) {
  if (length < 1 || step < 1) {
    fail("the length and the step of a frame must be positive, not {} and {}", length, step);
  }
  if (x.rank() != 3 || !may_be_at_most(length, x.size(1))) {
    fail("a frame of {} does not fit the signal {}", length, to_string(x.shape()));
  }
  // Gathering whole steps needs few indices.
  Graph& graph = x.graph();
  const Size count = (x.size(1) - length) / step + 1;
  const Size span = ceil_div(Size(length), step);
  const Size steps = count - 1 + span;
  x = reshape(with_length(x, steps * step), {x.size(0), steps, step, x.size(2)});
  x = gather(x, positions(graph, count, 0, 2) + iota(graph, span), 1);
  return slice(reshape(x, {x.size(0), count, span * step, x.size(-1)}), 2, 0, length);
}

Value overlap_frames(Value x, int64_t step) {
  if (x.rank() != 3 || !x.size(2).known() || step < 1) {
    fail("the frames {} cannot be added up in steps of {}", to_string(x.shape()), step);
  }
  // Row r holds step r of each frame. When the rows are cut one step shorter than they were padded,
  // each starts a step later than the one above.
  const Size batch = x.size(0);
  const Size span = ceil_div(x.size(2), step);
  const Size steps = x.size(1) + span - 1;
  const Size length = (x.size(1) - 1) * step + x.size(2);
  x = pad(x, {0, 0, 0}, {0, span, span * step - x.size(2)}, scalar_like(x, 0));
  x = transpose(reshape(x, {batch, steps + 1, span, step}), {0, 2, 1, 3});
  x = slice(reshape(x, {batch, span * (steps + 1) * step}), 1, 0, span * steps * step);
  x = reduce(Reduction::Sum, reshape(x, {batch, span, steps * step}), {1}, false);
  return slice(x, 1, 0, length);
}

}  // namespace rt::converter::lower
