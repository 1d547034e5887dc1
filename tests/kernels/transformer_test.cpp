// Softmax, layer norm, MatMul and attention, against plain loops in double precision.
#include <algorithm>
#include <array>
#include <numeric>

#include "kernels/drivers/attention.h"
#include "kernels/drivers/matmul.h"
#include "kernels/drivers/normalize.h"
#include "tests/kernels/every_set.h"

namespace rt::test {
namespace {

using kernels::Context;
using kernels::Element;

std::vector<double> log_softmax(std::vector<double> x) {
  const double top = std::accumulate(x.begin(), x.end(), double{-kInf},
                                     [](double a, double b) { return std::max(a, b); });
  double sum = 0;
  for (const double v : x) sum += std::exp(v - top);
  for (double& v : x) v = v - top - std::log(sum);
  return x;
}

TEST_CASE("softmax works in place at every length, and a row without a number gives NaN") {
  Random random;
  for (const size_t count : test_lengths()) {
    std::vector<float> x = random.reals(6 * count, -30, 30);
    x[count / 2] = -kInf;
    x[2 * count - 1] = kNan;
    std::fill_n(x.data() + 2 * count, count, -kInf);
    std::fill_n(x.data() + 3 * count, count, -3e38F);
    x[4 * count] = 1e30F;
    for (const bool logarithm : {false, true}) {
      std::vector<double> expected;
      for (const float* row = x.data(); row != x.data() + x.size(); row += count) {
        for (const double v : log_softmax({row, row + count})) {
          expected.push_back(logarithm ? v : std::exp(v));
        }
      }
      check_close(on_every_set<float>(x.size(),
                                      [&](const Context& context, float* y) {
                                        std::copy(x.begin(), x.end(), y);
                                        kernels::softmax(context, y, y, 6, count, logarithm);
                                      }),
                  expected, 1e-6);
    }
  }
}

TEST_CASE("softmax is the same on every set where zeros of both signs are greatest") {
  constexpr size_t kRows = 5;
  constexpr size_t kCount = 37;
  std::vector<float> x(kRows * kCount, -kInf);
  std::vector<double> expected(x.size(), -kInf);
  for (size_t row = 0; row < kRows; ++row) {
    for (const size_t i : {row, 16 + row * row}) {
      x[row * kCount + i] = (i < 16) == (row % 2 == 0) ? 0.0F : -0.0F;
      expected[row * kCount + i] = -M_LN2;
    }
  }
  const auto run = [&](const Context& context, float* y) {
    kernels::softmax(context, x.data(), y, kRows, kCount, true);
  };
  check_close(on_every_set<float>(x.size(), run), expected, 1e-6);
}

TEST_CASE("layer norm is accurate for rows far from zero") {
  Random random;
  for (const size_t count : test_lengths()) {
    const Guarded<float> x(random.reals(5 * count, 990, 1010));
    const Guarded<float> gain(random.reals(count));
    const Guarded<float> bias(random.reals(count));
    const auto length = static_cast<double>(count);
    for (const unsigned options : {0, 1, 3, 5, 6, 7}) {
      const bool centered = (options & 1) != 0;
      const float* gains = (options & 2) != 0 ? gain.data() : nullptr;
      const float* biases = (options & 4) != 0 ? bias.data() : nullptr;
      std::vector<double> expected;
      for (const float* row = x.data(); row != x.data() + x.size(); row += count) {
        const double mean = centered ? std::accumulate(row, row + count, 0.0) / length : 0;
        double variance = 0;
        for (size_t i = 0; i < count; ++i) variance += (row[i] - mean) * (row[i] - mean) / length;
        for (size_t i = 0; i < count; ++i) {
          expected.push_back((row[i] - mean) / std::sqrt(variance + 0.5) * (gains ? gains[i] : 1) +
                             (biases ? biases[i] : 0));
        }
      }
      check_close(on_every_set<float>(x.size(),
                                      [&](const Context& context, float* y) {
                                        kernels::layer_norm(context, {x.data(), y, 5, count, gains,
                                                                      biases, 0.5F, centered});
                                      }),
                  expected, centered ? 2e-4 : 2e-6);
    }
  }
}

TEST_CASE("MatMul is one FMA chain for each output, and broadcasts") {
  Random random;
  for (const auto& [m, k, n] :
       {std::array<size_t, 3>{1, 1, 1}, {3, 0, 20}, {2, 300, 32}, {13, 257, 70}, {197, 5, 129}}) {
    const int64_t a_shape[] = {2, 1, static_cast<int64_t>(m), static_cast<int64_t>(k)};
    const int64_t b_shape[] = {1, 3, static_cast<int64_t>(k), static_cast<int64_t>(n)};
    const Guarded<float> a(random.reals(2 * m * k));
    const Guarded<float> b(random.reals(3 * k * n));
    const Guarded<int16_t> c(random.integers<int16_t>(a.size(), -300, 300));
    const Guarded<int16_t> d(random.integers<int16_t>(b.size(), -300, 300));
    std::vector<float> floats(6 * m * n);
    std::vector<int16_t> integers(floats.size());
    for (size_t i = 0; i < floats.size(); ++i) {
      for (size_t j = 0; j < k; ++j) {
        const size_t left = (i / (3 * m * n) * m + i / n % m) * k + j;
        const size_t right = (i / (m * n) % 3 * k + j) * n + i % n;
        floats[i] = std::fma(a[left], b[right], floats[i]);
        integers[i] = static_cast<int16_t>(integers[i] + c[left] * d[right]);
      }
    }
    check_same(on_every_set<float>(
                   floats.size(),
                   [&](const Context& context, float* y) {
                     kernels::matmul(context, {Element::Float32, a_shape, a.data()},
                                     {Element::Float32, b_shape, b.data()}, y);
                   },
                   kernels::matmul_scratch(m, k, n)),
               floats);
    check_same(on_every_set<int16_t>(integers.size(),
                                     [&](const Context& context, int16_t* y) {
                                       kernels::matmul(context, {Element::Int16, a_shape, c.data()},
                                                       {Element::Int16, b_shape, d.data()}, y);
                                     }),
               integers);
  }
}

std::vector<float> attend(kernels::Attention job) {
  const size_t row = job.heads * job.value_size;
  return on_every_set<float>(
      job.batch * job.queries * row,
      [&](const Context& context, float* y) {
        job.result = {y, job.queries * row, job.value_size, row};
        kernels::attention(context, job);
      },
      kernels::attention_scratch(job));
}

void append_attention(const kernels::Attention& job, size_t batch, size_t query, size_t head,
                      std::vector<double>& results) {
  const size_t group = head * job.groups / job.heads;
  const float* q = job.query.at(batch, head, query);
  std::vector<double> scores(job.keys);
  for (size_t s = 0; s < job.keys; ++s) {
    scores[s] =
        std::inner_product(q, q + job.key_size, job.key.at(batch, group, s), 0.0) * job.scale;
    if (job.mask.data != nullptr) scores[s] += job.mask.at(batch, head, query)[s];
  }
  const bool zero = job.zero_masked_rows &&
                    std::all_of(scores.begin(), scores.end(), [](double v) { return v == -kInf; });
  scores = log_softmax(scores);
  for (size_t e = 0; e < job.value_size; ++e) {
    double sum = 0;
    for (size_t s = 0; s < job.keys; ++s) {
      sum += std::exp(scores[s]) * job.value.at(batch, group, s)[e];
    }
    results.push_back(zero ? 0 : sum);
  }
}

TEST_CASE("attention matches its formula, and each query stands alone") {
  Random random;
  for (size_t keys = 0; keys <= 40; ++keys) {
    INFO(keys, " keys");
    kernels::Attention job{.batch = 1 + keys % 2,
                           .queries = 1 + keys * 7 % 53,
                           .keys = keys,
                           .heads = 6,
                           .groups = 1 + keys % 3,
                           .key_size = 1 + keys * 5 % 37,
                           .value_size = keys % 4 == 0 ? 32 : keys,
                           .scale = 0.4F,
                           .zero_masked_rows = keys % 7 < 4};
    const Guarded<float> query(random.reals(job.batch * job.queries * job.heads * job.key_size));
    const Guarded<float> key(random.reals(job.batch * keys * job.groups * job.key_size));
    const Guarded<float> value(random.reals(job.batch * keys * job.groups * job.value_size));
    const Guarded<float> mask(random.reals(job.queries * keys));
    for (size_t i = 0; i < mask.size(); ++i) {
      if (i % keys >= i / keys) mask[i] = -kInf;
    }
    const auto rows = [](const Guarded<float>& x, size_t positions, size_t heads, size_t size) {
      return kernels::HeadRows<const float>{x.data(), positions * heads * size, size, heads * size};
    };
    job.query = rows(query, job.queries, job.heads, job.key_size);
    job.key = rows(key, keys, job.groups, job.key_size);
    job.value = rows(value, keys, job.groups, job.value_size);
    if (keys % 5 != 0) job.mask = {mask.data(), 0, 0, keys};

    std::vector<double> expected;
    for (size_t i = 0; i < job.batch * job.queries * job.heads; ++i) {
      append_attention(job, i / job.heads / job.queries, i / job.heads % job.queries, i % job.heads,
                       expected);
    }
    const std::vector<float> all = attend(job);
    check_close(all, expected, 1e-6);

    const size_t last = job.queries - 1;
    job.query.data = job.query.at(0, 0, last);
    job.mask.data = job.mask.at(0, 0, last);
    job.batch = job.queries = 1;
    const size_t row = job.heads * job.value_size;
    check_same(attend(job), {all.data() + last * row, all.data() + (last + 1) * row});
  }
}

}  // namespace
}  // namespace rt::test
