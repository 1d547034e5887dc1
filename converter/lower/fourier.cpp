#include "converter/lower/fourier.h"

#include <cmath>
#include <numbers>

#include "converter/error.h"
#include "converter/limits.h"
#include "converter/lower/indexing.h"

namespace rt::converter::lower {
namespace {

/// Up to here one product is quicker than two small ones and their transposes.
constexpr int64_t kLongestDirect = 128;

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

/// From [rows, length, parts] to the first `bins` bins, [rows, bins, 2]. A long transform takes a
/// step of Cooley and Tukey, with the twiddle factors inside the second product.
Value transform(Value x, int64_t bins, bool inverse) {
  const Size rows = x.size(0);
  const int64_t length = x.size(1).value();
  const int64_t parts = x.size(2).value();
  auto inner = static_cast<int64_t>(std::sqrt(static_cast<double>(length)));
  while (length % inner != 0) --inner;
  if (length <= kLongestDirect || inner == 1) {
    return reshape(times_roots(reshape(x, {1, rows, length * parts}), parts, bins, inverse),
                   {rows, bins, 2});
  }
  const int64_t outer = length / inner;
  const int64_t kept = (bins + outer - 1) / outer;
  x = transpose(reshape(x, {rows, outer, inner, parts}), {0, 2, 1, 3});
  x = transform(reshape(x, {rows * inner, outer, parts}), outer, inverse);
  x = reshape(transpose(x, {1, 0, 2}), {outer, rows, inner * 2});
  x = transpose(reshape(times_roots(x, 2, kept, inverse), {outer, rows * kept, 2}), {1, 0, 2});
  return slice(reshape(x, {rows, kept * outer, 2}), 1, 0, bins);
}

/// The Reshape gives that very size, where the algebra cannot tell it from padding and cropping.
Value with_length(Value x, Size length) {
  return reshape(pad_or_crop(x, {0, 0, 0}, {0, length - x.size(1), 0}, PadMode::Constant),
                 {x.size(0), length, x.size(2)});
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
  if (length < 1) fail("the length of a transform must be positive, not {}", length);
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

}  // namespace rt::converter::lower
