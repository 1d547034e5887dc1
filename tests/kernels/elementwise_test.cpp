// Broadcasting, integers, casts and quantization.
#include "kernels/drivers/elementwise.h"

#include <algorithm>
#include <numeric>

#include "kernels/drivers/cast.h"
#include "kernels/drivers/copy.h"
#include "kernels/drivers/quantize.h"
#include "tests/kernels/every_set.h"

namespace rt::test {
namespace {

using kernels::Binary;
using kernels::ByteScale;
using kernels::Context;
using kernels::Element;
using Dims = std::vector<int64_t>;

size_t count_of(const Dims& shape) {
  return std::accumulate(shape.begin(), shape.end(), size_t{1}, std::multiplies());
}

/// The element of an operand that broadcasts to element `index` of the result.
size_t source_of(size_t index, const Dims& shape, const Dims& result) {
  size_t source = 0;
  for (size_t axis = shape.size(), stride = 1; axis-- > 0; stride *= shape[axis]) {
    source += index % result[axis] % shape[axis] * stride;
    index /= result[axis];
  }
  return source;
}

uint8_t quantized(float scaled, int zero_point) {
  const double whole = std::isnan(scaled) ? 0 : std::nearbyint(scaled);
  return static_cast<uint8_t>(std::clamp(whole + zero_point, 0.0, 255.0));
}

TEST_CASE("every pattern of broadcasting pairs the right elements") {
  Random random;
  for (const Dims& result :
       {Dims{}, Dims{2, 3, 5}, Dims{3, 701, 3}, Dims{2, 9, 1100}, Dims{5, 7, 130}}) {
    for (unsigned pattern = 0; pattern < 1U << 2 * result.size(); ++pattern) {
      Dims left = result;
      Dims right = result;
      Dims both = result;
      for (size_t axis = 0; axis < result.size(); ++axis) {
        if ((pattern >> 2 * axis & 1) != 0) left[axis] = 1;
        if ((pattern >> 2 * axis & 2) != 0) right[axis] = 1;
        both[axis] = std::max(left[axis], right[axis]);
      }
      const Guarded<float> a(random.reals(count_of(left)));
      const Guarded<float> b(random.reals(count_of(right)));
      const Guarded<uint8_t> condition(random.integers<uint8_t>(count_of(left), 0, 2));
      std::vector<float> differences;
      std::vector<float> choices;
      for (size_t i = 0; i < count_of(both); ++i) {
        const size_t from = source_of(i, left, both);
        const float other = b[source_of(i, right, both)];
        differences.push_back(std::max(a[from] - other, -0.5F));
        choices.push_back(condition[from] != 0 ? a[from] : other);
      }
      const kernels::Array x{Element::Float32, left, a.data()};
      const kernels::Array y{Element::Float32, right, b.data()};
      check_same(on_every_set<float>(choices.size(),
                                     [&](const Context& context, float* z) {
                                       CHECK(kernels::binary(context, Binary::Sub, x, y,
                                                             {.min = -0.5F}, z));
                                     }),
                 differences);
      check_same(on_every_set<float>(
                     choices.size(),
                     [&](const Context& context, float* z) {
                       kernels::select(context, {Element::Bool, left, condition.data()}, x, y, z);
                     }),
                 choices);
    }
  }
}

/// Applies a function to one pair of integers; false if it refuses.
template <class T>
bool gives(Element type, Binary function, T a, T b, T expected) {
  T result = 0;
  const Context context{&kernels::best_kernel_set()};
  return kernels::binary(context, function, {type, {}, &a}, {type, {}, &b}, {}, &result) &&
         result == expected;
}

TEST_CASE("integer arithmetic is defined for every operand") {
  CHECK(gives<int8_t>(Element::Int8, Binary::Add, 127, 1, -128));
  CHECK(gives<uint16_t>(Element::UInt16, Binary::Mul, 65535, 65535, 1));
  CHECK(gives<int32_t>(Element::Int32, Binary::Div, -7, 2, -3));
  CHECK(gives<int32_t>(Element::Int32, Binary::Rem, -7, 2, -1));
  CHECK(gives<int32_t>(Element::Int32, Binary::Div, INT32_MIN, -1, INT32_MIN));
  CHECK(gives<int64_t>(Element::Int64, Binary::Div, INT64_MIN, -1, INT64_MIN));
  CHECK(gives<int64_t>(Element::Int64, Binary::Rem, INT64_MIN, -1, 0));
  CHECK(gives<uint64_t>(Element::UInt64, Binary::Div, UINT64_MAX, 2, INT64_MAX));
  CHECK(gives<uint64_t>(Element::UInt64, Binary::Max, UINT64_MAX, 2, UINT64_MAX));
  CHECK(gives<int64_t>(Element::Int64, Binary::Pow, 3, 39, 4052555153018976267));
  CHECK(gives<int64_t>(Element::Int64, Binary::Pow, -1, -3, -1));
  CHECK(gives<int64_t>(Element::Int64, Binary::Pow, 2, -1, 0));
  CHECK(gives<uint8_t>(Element::UInt8, Binary::ShiftLeft, 3, 7, 128));
  CHECK(gives<uint64_t>(Element::UInt64, Binary::ShiftLeft, 1, 64, 0));
  CHECK(gives<uint64_t>(Element::UInt64, Binary::ShiftRight, UINT64_MAX, 63, 1));
  CHECK(gives<int16_t>(Element::Int16, Binary::ShiftRight, -8, 1, -4));
  CHECK(gives<int16_t>(Element::Int16, Binary::ShiftRight, -8, 16, -1));
  CHECK(gives<int8_t>(Element::Int8, Binary::Less, -1, 1, 1));
  for (const uint8_t a : {0, 2}) {
    for (const uint8_t b : {0, 1}) {
      CHECK(gives<uint8_t>(Element::Bool, Binary::And, a, b, a != 0 && b != 0));
      CHECK(gives<uint8_t>(Element::Bool, Binary::Or, a, b, a != 0 || b != 0));
      CHECK(gives<uint8_t>(Element::Bool, Binary::Xor, a, b, (a != 0) != (b != 0)));
      CHECK(gives<uint8_t>(Element::Bool, Binary::Equal, a, b, (a != 0) == (b != 0)));
    }
  }
  for (const Binary function : {Binary::Div, Binary::Rem}) {
    CHECK_FALSE(gives<int32_t>(Element::Int32, function, 0, 0, 0));
  }
  CHECK_FALSE(gives<int32_t>(Element::Int32, Binary::Pow, 0, -1, 0));

  const Dims shape{4};
  const Guarded<int64_t> x({INT64_MIN, -5, 0, 7});
  const auto apply = [&](kernels::Unary function) {
    return on_every_set<int64_t>(4, [&](const Context& context, int64_t* y) {
      kernels::unary(context, function, {Element::Int64, shape, x.data()}, {}, y);
    });
  };
  check_same(apply(kernels::Unary::Neg), {INT64_MIN, 5, 0, -7});
  check_same(apply(kernels::Unary::Abs), {INT64_MIN, 5, 0, 7});
  check_same(apply(kernels::Unary::Sign), {-1, -1, 0, 1});
  check_same(apply(kernels::Unary::Floor), x.values());
}

template <class From, class To>
void check_cast(Element from, const std::vector<From>& values, Element to,
                const std::vector<To>& expected) {
  const Guarded<From> x(values);
  const Dims shape{static_cast<int64_t>(x.size())};
  check_same(on_every_set<To>(x.size(),
                              [&](const Context& context, To* y) {
                                kernels::cast(context, {from, shape, x.data()}, to, y);
                              }),
             expected);
}

TEST_CASE("a cast to an integer truncates and saturates") {
  const std::vector<float> x = {kNan, -kInf, -1.9F, -0.5F, 0, 1.9F, 255.5F, 0x1p31F, 0x1p63F, kInf};
  check_cast<float, uint8_t>(Element::Float32, x, Element::UInt8,
                             {0, 0, 0, 0, 0, 1, 255, 255, 255, 255});
  check_cast<float, uint8_t>(Element::Float32, x, Element::Bool, {1, 1, 1, 1, 0, 1, 1, 1, 1, 1});
  check_cast<float, int64_t>(Element::Float32, x, Element::Int64,
                             {0, INT64_MIN, -1, 0, 0, 1, 255, 1LL << 31, INT64_MAX, INT64_MAX});
  check_cast<float, uint64_t>(Element::Float32, x, Element::UInt64,
                              {0, 0, 0, 0, 0, 1, 255, 1ULL << 31, 1ULL << 63, UINT64_MAX});
  check_cast<int64_t, uint8_t>(Element::Int64, {-1, 256, 257}, Element::UInt8, {255, 0, 1});
  check_cast<uint8_t, float>(Element::Bool, {0, 1, 200}, Element::Float32, {0, 1, 1});
  check_cast<uint8_t, float>(Element::UInt8, {0, 1, 200}, Element::Float32, {0, 1, 200});
}

TEST_CASE("a cast to a float rounds once, to nearest even") {
  check_cast<int8_t, float>(Element::Int8, {-128, -1, 0, 127}, Element::Float32,
                            {-128, -1, 0, 127});
  check_cast<float, uint16_t>(
      Element::Float32,
      {1, -0.0F, 65519, 65520, -kInf, kNan, 0x1p-25F, 0x1.8p-24F, 0x1.002p0F, 0x1.006p0F,
       0x1.fffp-15F},
      Element::Float16,
      {0x3C00, 0x8000, 0x7BFF, 0x7C00, 0xFC00, 0x7E00, 0, 2, 0x3C00, 0x3C02, 0x0400});
  check_cast<float, uint16_t>(Element::Float32,
                              {0x1.01p0F, 0x1.03p0F, 3.4028235e38F, 0x1p-133F, kNan},
                              Element::BFloat16, {0x3F80, 0x3F82, 0x7F80, 1, 0x7FC0});
  check_cast<uint16_t, float>(Element::Float16, {1, 0x03FF, 0x8000, 0xC100, 0x7BFF, 0xFC00, 0x7C01},
                              Element::Float32,
                              {0x1p-24F, 0x1.ff8p-15F, -0.0F, -2.5F, 65504, -kInf, kNan});
  // Each of these lies just above a tie, which a first rounding would turn into one.
  check_cast<uint64_t, float>(Element::UInt64, {(1ULL << 63) + (1ULL << 39) + 1}, Element::Float32,
                              {0x1.000002p63F});
  check_cast<double, uint16_t>(Element::Float64, {0x1.0020000001p0}, Element::Float16, {0x3C01});
}

TEST_CASE("byte kernels follow their formulas at every length") {
  Random random;
  const std::vector<float> specials = special_floats();
  const Guarded<uint8_t> table(random.integers<uint8_t>(256, 0, 255));
  const ByteScale scales[] = {{0.1F, 100}, {0.07F, 3}, {0.3F, 77}};
  for (const size_t length : test_lengths()) {
    const Guarded<float> x(random.reals(length, -15, 20));
    for (size_t i = 0; i < length; i += 3) x[i] = specials[(i + length) % specials.size()];
    for (size_t i = 1; i < length; i += 3) x[i] = (std::floor(x[i] * 10) + 0.5F) * 0.1F;
    const Guarded<uint8_t> a(random.integers<uint8_t>(length, 0, 255));
    const Guarded<uint8_t> b(random.integers<uint8_t>(length, 0, 255));
    std::vector<uint8_t> expected(length);

    for (const bool divide : {false, true}) {
      for (size_t i = 0; i < length; ++i) {
        expected[i] = quantized(divide ? x[i] / 0.1F : x[i] * (1 / 0.1F), 100);
      }
      check_same(on_every_set<uint8_t>(length,
                                       [&](const Context& context, uint8_t* y) {
                                         kernels::quantize(context, x.data(), y, length, scales[0],
                                                           divide);
                                       }),
                 expected);
    }

    std::vector<float> reals(length);
    for (size_t i = 0; i < length; ++i) reals[i] = static_cast<float>(a[i] - 100) * 0.1F;
    check_same(on_every_set<float>(length,
                                   [&](const Context& context, float* y) {
                                     kernels::dequantize(context, a.data(), y, length, scales[0]);
                                   }),
               reals);

    for (size_t i = 0; i < length; ++i) {
      const float product = reals[i] * (static_cast<float>(b[i] - 3) * 0.07F);
      expected[i] = quantized(std::min(product, 40.0F) * (1 / 0.3F), 77);
    }
    const Dims shape{static_cast<int64_t>(length)};
    check_same(on_every_set<uint8_t>(length,
                                     [&](const Context& context, uint8_t* y) {
                                       kernels::quantized_binary(context, Binary::Mul,
                                                                 {Element::UInt8, shape, a.data()},
                                                                 {Element::UInt8, shape, b.data()},
                                                                 scales, {.max = 40}, y);
                                     }),
               expected);

    for (size_t i = 0; i < length; ++i) expected[i] = table[a[i]];
    check_same(on_every_set<uint8_t>(length,
                                     [&](const Context& context, uint8_t* y) {
                                       std::copy_n(a.data(), length, y);
                                       kernels::lookup(context, y, length, table.data(), y);
                                     }),
               expected);
  }
}

TEST_CASE("arithmetic on bytes is that of the numbers they stand for, at any scale") {
  Random random;
  constexpr size_t kLength = 203;
  const Dims shape{kLength};
  const Guarded a(random.integers<uint8_t>(kLength, 0, 255));
  const Guarded b(random.integers<uint8_t>(kLength, 0, 255));
  for (const Binary function : {Binary::Add, Binary::Sub, Binary::Mul, Binary::Max}) {
    for (const float scale : {0.05F, 1e-9F, 1e9F, 3e38F}) {
      const kernels::ByteScale scales[] = {{scale, a[0]}, {0.03F, b[1]}, {0.06F, 120}};
      std::vector<uint8_t> expected;
      for (size_t i = 0; i < kLength; ++i) {
        const float x = static_cast<float>(a[i] - a[0]) * scale;
        const float z = static_cast<float>(b[i] - b[1]) * 0.03F;
        const float values[] = {x + z, x - z, x * z, x / z, std::min(x, z), std::max(x, z)};
        const float value = values[static_cast<size_t>(function)];
        expected.push_back(quantized(std::max(value, -2.0F) * (1 / 0.06F), 120));
      }
      const auto run = [&](const Context& context, uint8_t* y) {
        kernels::quantized_binary(context, function, {Element::UInt8, shape, a.data()},
                                  {Element::UInt8, shape, b.data()}, scales, {.min = -2}, y);
      };
      check_same(on_every_set<uint8_t>(kLength, run), expected);
    }
  }
}

TEST_CASE("a table that flips the sign bit is followed, also where one entry departs from that") {
  Random random;
  const Guarded x(random.integers<uint8_t>(20011, 0, 255));
  std::vector<uint8_t> table(256);
  for (size_t i = 0; i < table.size(); ++i) table[i] = static_cast<uint8_t>(i ^ 128);
  for (const uint8_t last : {127, 9}) {
    table.back() = last;
    std::vector<uint8_t> expected = x.values();
    for (uint8_t& value : expected) value = table[value];
    const auto run = [&](const Context& context, uint8_t* y) {
      kernels::lookup(context, x.data(), expected.size(), table.data(), y);
    };
    check_same(on_every_set<uint8_t>(expected.size(), run), expected);
  }
}

TEST_CASE("planes become channels, for any number and length of them") {
  Random random;
  for (const ptrdiff_t bytes : {1, 4, 8}) {
    for (const ptrdiff_t planes : {2, 3, 4, 5}) {
      for (const ptrdiff_t length : {7, 32, 58, 2100}) {
        const ptrdiff_t images = length < 100 ? 75 : 2;
        const ptrdiff_t image = planes * length * bytes;
        const Guarded x(random.integers<uint8_t>(images * image, 0, 255));
        std::vector<uint8_t> expected;
        for (ptrdiff_t i = 0; i < images * image; ++i) {
          const ptrdiff_t element = i % image / bytes;
          expected.push_back(x[i / image * image +
                               (element % planes * length + element / planes) * bytes + i % bytes]);
        }
        const auto run = [&](const Context& context, uint8_t* y) {
          kernels::copy(context,
                        {.from = reinterpret_cast<const std::byte*>(x.data()),
                         .to = reinterpret_cast<std::byte*>(y),
                         .element_bytes = static_cast<size_t>(bytes),
                         .rank = 3,
                         .axes = {{{static_cast<size_t>(images), image, image},
                                   {static_cast<size_t>(length), bytes, planes * bytes},
                                   {static_cast<size_t>(planes), length * bytes, bytes}}}});
        };
        check_same(on_every_set<uint8_t>(expected.size(), run), expected);
      }
    }
  }
}

TEST_CASE("dynamic quantization follows ONNX in each row") {
  Random random;
  for (const size_t count : test_lengths()) {
    const size_t rows = count > 100 ? 2 : 1 + count % 19;
    const Guarded<float> x(rows * count);
    std::vector<uint8_t> expected;
    std::vector<float> expected_scales;
    std::vector<uint8_t> expected_zero_points;
    for (size_t row = 0; row < rows; ++row) {
      // Rows take turns to be mixed, positive, negative, zero and not finite.
      const size_t kind = row % 5;
      float* values = x.data() + row * count;
      float low = 0;
      float high = 0;
      for (size_t i = 0; i < count; ++i) {
        values[i] = kind == 3 ? -0.0F : random.real(kind == 1 ? 1 : -3, kind == 2 ? -1 : 5);
        if (kind == 4 && i % 23 < 2) values[i] = i % 23 == 0 ? kNan : -kInf;
        low = std::fmin(low, values[i]);
        high = std::fmax(high, values[i]);
      }
      const float step = high == low ? 1 : (high - low) / 255;
      const float scale = kind == 4 ? kNan : step;
      const uint8_t zero_point = quantized(-low / scale, 0);
      expected_scales.push_back(scale);
      expected_zero_points.push_back(zero_point);
      for (size_t i = 0; i < count; ++i) {
        expected.push_back(quantized(values[i] / scale, zero_point));
      }
    }
    check_same(on_every_set<uint8_t>(x.size(),
                                     [&](const Context& context, uint8_t* y) {
                                       const Guarded<float> scales(rows);
                                       const Guarded<uint8_t> zero_points(rows);
                                       kernels::dynamic_quantize(
                                           context, {x.data(), y, rows, count, scales.data(),
                                                     zero_points.data(), true});
                                       check_same(scales.values(), expected_scales);
                                       check_same(zero_points.values(), expected_zero_points);
                                     }),
               expected);
  }
}

TEST_CASE("dynamic quantization by the inverse takes NaN and ranges of any size") {
  Random random;
  for (const size_t count : test_lengths()) {
    std::vector<float> values;
    std::vector<uint8_t> expected;
    for (const float size : {1.0F, 1e-30F, 1e38F, 3.4e38F, 2.0F, 50.0F}) {
      std::vector<float> row = random.reals(count);
      for (float& value : row) value *= size;
      if (size == 2) row[count / 2] = kNan;
      float low = 0;
      float high = 0;
      for (const float value : row) {
        low = std::fmin(low, value);
        high = std::fmax(high, value);
      }
      const float scale = size == 2 ? kNan : (high - low) / 255;
      for (const float value : row) {
        expected.push_back(quantized(value * (1 / scale), quantized(-low / scale, 0)));
      }
      values.insert(values.end(), row.begin(), row.end());
    }
    const Guarded<float> x(values);
    const Guarded<float> scales(x.size() / count);
    const Guarded<uint8_t> zero_points(scales.size());
    check_same(on_every_set<uint8_t>(x.size(),
                                     [&](const Context& context, uint8_t* y) {
                                       kernels::dynamic_quantize(
                                           context, {x.data(), y, scales.size(), count,
                                                     scales.data(), zero_points.data(), false});
                                     }),
               expected);
  }
}

TEST_CASE("the range of a row sees one element of any kind, wherever it lies") {
  constexpr size_t kLength = 71;
  for (const float odd : {-0.0F, 7.0F, -7.0F, 3.4e38F, -3.4e38F, kInf, -kInf, kNan, -kNan}) {
    const float low = !std::isfinite(odd) ? kNan : odd < -1 ? odd : 0.0F;
    const float high = !std::isfinite(odd) ? kNan : std::max(odd, 1.0F);
    for (size_t at = 0; at < kLength; ++at) {
      const Guarded<float> x(std::vector(kLength, 1.0F));
      x[at] = odd;
      const auto run = [&](const Context& context, float* ends) {
        context.kernels->vector->range(x.data(), kLength, ends, ends + 1);
      };
      check_same(on_every_set<float>(2, run), {low, high});
    }
  }
}

TEST_CASE("quantization saturates, and tells of one value that is not finite, wherever it lies") {
  constexpr size_t kLength = 71;
  for (const float odd : {4194304.5F, -12582912.0F, 2147483520.0F, -3e9F, kInf, -kInf, kNan}) {
    for (size_t at = 0; at < kLength; ++at) {
      const Guarded<float> x(std::vector(kLength, 2.5F));
      x[at] = odd;
      std::vector<uint8_t> expected(kLength, 203);
      expected[at] = std::isnan(odd) ? 201 : odd < 0 ? 0 : 255;
      const auto run = [&](const Context& context, uint8_t* y) {
        CHECK(context.kernels->vector->quantize(x.data(), y, kLength, {1, 201}, false) ==
              std::isfinite(odd));
      };
      check_same(on_every_set<uint8_t>(kLength, run), expected);
    }
  }
}

TEST_CASE("a copy transposes words at every remainder of its squares and tiles") {
  for (const size_t rows : {1, 3, 4, 18, 64, 67, 133}) {
    for (const size_t columns : {2, 4, 7, 21, 69}) {
      const Guarded<float> x(Random().reals(rows * columns));
      std::vector<float> expected(x.size());
      for (size_t i = 0; i < x.size(); ++i) expected[i] = x[i % rows * columns + i / rows];
      kernels::StridedCopy job{
          .from = reinterpret_cast<const std::byte*>(x.data()), .element_bytes = 4, .rank = 2};
      job.axes[0] = {columns, 4, static_cast<ptrdiff_t>(4 * rows)};
      job.axes[1] = {rows, static_cast<ptrdiff_t>(4 * columns), 4};
      check_same(on_every_set<float>(x.size(),
                                     [&](const Context& context, float* y) {
                                       job.to = reinterpret_cast<std::byte*>(y);
                                       kernels::copy(context, job);
                                     }),
                 expected);
    }
  }
}

}  // namespace
}  // namespace rt::test
