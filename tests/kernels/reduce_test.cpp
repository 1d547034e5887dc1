// Reductions and pools, against plain loops.
#include "kernels/drivers/reduce.h"

#include <algorithm>
#include <numeric>

#include "tests/kernels/every_set.h"

namespace rt::test {
namespace {

using kernels::Context;
using kernels::Element;
using kernels::Reducer;
using kernels::Reduction;

constexpr kernels::ByteScale kFrom{0.5F, 120};
constexpr kernels::ByteScale kTo{0.3F, 90};

double reference(Reduction reduction, const std::vector<double>& x) {
  const auto nan = std::find_if(x.begin(), x.end(), [](double v) { return std::isnan(v); });
  const auto greatest = nan != x.end() ? nan : std::max_element(x.begin(), x.end());
  const auto least = nan != x.end() ? nan : std::min_element(x.begin(), x.end());
  const double sum = std::accumulate(x.begin(), x.end(), 0.0);
  switch (reduction) {
    case Reduction::Sum: return sum;
    case Reduction::Mean: return sum / static_cast<double>(x.size());
    case Reduction::Max: return x.empty() ? -kInf : *greatest;
    case Reduction::Min: return x.empty() ? kInf : *least;
    case Reduction::Product: return std::accumulate(x.begin(), x.end(), 1.0, std::multiplies());
    case Reduction::ArgMax: return static_cast<double>(greatest - x.begin());
    default: return static_cast<double>(least - x.begin());
  }
}

uint8_t saturate(double value) { return static_cast<uint8_t>(std::clamp(value, 0.0, 255.0)); }

uint8_t quantized_mean(const std::vector<double>& x, size_t divisor) {
  if (divisor == 0) return kTo.zero_point;
  const double sum =
      reference(Reduction::Sum, x) - kFrom.zero_point * static_cast<double>(x.size());
  const float multiplier = kFrom.scale / (kTo.scale * static_cast<float>(divisor));
  return saturate(std::nearbyint(static_cast<float>(sum) * multiplier) + kTo.zero_point);
}

/// An array [outer, count, inner].
struct View {
  size_t outer, count, inner;

  size_t size() const { return outer * count * inner; }

  template <class Result>
  std::vector<Result> reduce(Reducer job) const {
    return on_every_set<Result>(outer * inner, [&](const Context& context, Result* y) {
      job.y = y;
      kernels::reduce(context, job, outer, count, inner);
    });
  }

  template <class Result, class T>
  std::vector<Result> expect(
      const Guarded<T>& x,
      const std::function<double(const std::vector<double>&)>& function) const {
    std::vector<Result> results;
    for (size_t i = 0; i < outer * inner; ++i) {
      std::vector<double> line(count);
      for (size_t k = 0; k < count; ++k) line[k] = x[(i / inner * count + k) * inner + i % inner];
      results.push_back(static_cast<Result>(function(line)));
    }
    return results;
  }
};

std::vector<View> views() {
  std::vector<View> all = {{2, 0, 1}, {2, 0, 9}, {700, 33, 1}, {3, 49, 600}};
  for (size_t size = 1; size <= 67; ++size) all.insert(all.end(), {{3, size, 1}, {2, 5, size}});
  return all;
}

TEST_CASE("reductions of floats and bytes match plain loops") {
  Random random;
  for (const View& view : views()) {
    INFO(view.outer, " x ", view.count, " x ", view.inner);
    const Guarded<float> x(random.reals(view.size(), -1.5F, 1.5F));
    for (size_t i = 0; i < x.size(); i += 3) x[i] = std::round(x[i]);
    for (size_t i = 40; i < x.size(); i += 101) x[i] = kNan;
    const Guarded<uint8_t> bytes(random.integers<uint8_t>(view.size(), 0, 255));
    const auto of = [](Reduction reduction) {
      return [=](const std::vector<double>& line) { return reference(reduction, line); };
    };
    for (const Reduction r :
         {Reduction::Sum, Reduction::Mean, Reduction::Max, Reduction::Min, Reduction::Product}) {
      check_close(view.reduce<float>({r, Element::Float32, x.data()}),
                  view.expect<double>(x, of(r)), 5e-6);
    }
    for (const Reduction r : {Reduction::Max, Reduction::Min}) {
      check_same(view.reduce<uint8_t>({r, Element::UInt8, bytes.data()}),
                 view.expect<uint8_t>(
                     bytes, [&](const auto& line) { return saturate(reference(r, line)); }));
    }
    check_same(view.reduce<uint8_t>(
                   {Reduction::Mean, Element::UInt8, bytes.data(), nullptr, true, kFrom, kTo}),
               view.expect<uint8_t>(
                   bytes, [](const auto& line) { return quantized_mean(line, line.size()); }));
    if (view.count == 0) continue;
    for (const Reduction r : {Reduction::ArgMax, Reduction::ArgMin}) {
      check_same(view.reduce<int64_t>({r, Element::Float32, x.data()}),
                 view.expect<int64_t>(x, of(r)));
      check_same(view.reduce<int64_t>({r, Element::UInt8, bytes.data()}),
                 view.expect<int64_t>(bytes, of(r)));
    }
  }
}

TEST_CASE("integer reductions wrap around, and nothing gives the identity") {
  const int8_t x[] = {100, -7, 100, 0};
  const auto reduce = [&](Reduction reduction, size_t count) {
    return View{1, count, 2}.reduce<int8_t>({reduction, Element::Int8, x});
  };
  check_same(reduce(Reduction::Sum, 2), {-56, -7});
  check_same(reduce(Reduction::Mean, 2), {100, -3});
  check_same(reduce(Reduction::Product, 2), {16, 0});
  check_same(reduce(Reduction::Min, 2), {100, -7});
  check_same(reduce(Reduction::Max, 0), {-128, -128});
  check_same(reduce(Reduction::Min, 0), {127, 127});
  check_same(reduce(Reduction::Mean, 0), {0, 0});
}

/// Its last window may overhang the padding, and any may hold nothing but padding.
kernels::WindowAxis random_axis(Random& random) {
  kernels::WindowAxis axis{.input = random.integer(1, 14),
                           .taps = random.integer(1, 4),
                           .stride = random.integer(1, 3),
                           .dilation = random.integer(1, 3),
                           .pad_before = random.integer(0, 3),
                           .pad_after = random.integer(0, 3)};
  const int room =
      axis.input + axis.pad_before + axis.pad_after - (axis.taps - 1) * axis.dilation - 1;
  axis.output = std::max(0, room + random.integer(0, axis.stride - 1)) / axis.stride + 1;
  return axis;
}

/// The elements of one window that lie in the image, and how many more lie in its padding.
std::vector<double> window_at(const kernels::Window& window, const uint8_t* x, size_t index,
                              size_t& padding) {
  const size_t pixel = index / window.channels;
  const auto top = static_cast<int>(pixel / window.x.output % window.y.output) * window.y.stride;
  const auto left = static_cast<int>(pixel % window.x.output) * window.x.stride;
  const size_t image = pixel / window.x.output / window.y.output;
  std::vector<double> values;
  for (int tap = 0; tap < window.y.taps * window.x.taps; ++tap) {
    const int row = top + tap / window.x.taps * window.y.dilation - window.y.pad_before;
    const int column = left + tap % window.x.taps * window.x.dilation - window.x.pad_before;
    if (row >= 0 && row < window.y.input && column >= 0 && column < window.x.input) {
      values.push_back(
          x[((image * window.y.input + row) * window.x.input + column) * window.channels +
            index % window.channels]);
    } else if (row < window.y.input + window.y.pad_after &&
               column < window.x.input + window.x.pad_after) {
      ++padding;
    }
  }
  return values;
}

TEST_CASE("pools match plain loops for any geometry") {
  Random random;
  for (size_t trial = 0; trial < 140; ++trial) {
    INFO("trial ", trial);
    const kernels::Window window{2, random_axis(random), random_axis(random), 1 + trial / 2};
    const bool count_padding = trial % 2 == 0;
    const auto values =
        random.integers<uint8_t>(window.channels * 2 * window.y.input * window.x.input, 0, 255);
    const Guarded<uint8_t> bytes(values);
    const Guarded<float> floats(std::vector<float>(values.begin(), values.end()));
    const size_t count = window.channels * 2 * window.y.output * window.x.output;
    std::vector<float> greatest(count);
    std::vector<float> means(count);
    std::vector<uint8_t> greatest_bytes(count);
    std::vector<uint8_t> mean_bytes(count);
    for (size_t i = 0; i < count; ++i) {
      size_t padding = 0;
      const std::vector<double> taps = window_at(window, bytes.data(), i, padding);
      const size_t divisor = taps.size() + (count_padding ? padding : 0);
      greatest[i] = static_cast<float>(reference(Reduction::Max, taps));
      means[i] = static_cast<float>(reference(Reduction::Sum, taps)) / static_cast<float>(divisor);
      greatest_bytes[i] = saturate(greatest[i]);
      mean_bytes[i] = quantized_mean(taps, divisor);
    }
    const auto check = [&]<class T>(Reducer job, const std::vector<T>& expected) {
      check_same(on_every_set<T>(count,
                                 [&](const Context& context, T* y) {
                                   job.y = y;
                                   kernels::pool(context, job, window, count_padding);
                                 }),
                 expected);
    };
    check({Reduction::Max, Element::Float32, floats.data()}, greatest);
    check({Reduction::Mean, Element::Float32, floats.data()}, means);
    check({Reduction::Max, Element::UInt8, bytes.data()}, greatest_bytes);
    check({Reduction::Mean, Element::UInt8, bytes.data(), nullptr, true, kFrom, kTo}, mean_bytes);
  }
}

}  // namespace
}  // namespace rt::test
