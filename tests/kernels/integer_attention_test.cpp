// Attention in int8, against its formula in double precision.
#include <algorithm>
#include <numeric>

#include "kernels/attention_kernels.h"
#include "kernels/drivers/attention.h"
#include "tests/kernels/every_set.h"

namespace rt::test {
namespace {

using kernels::Attention;
using kernels::Context;

/// The operands of one job, as [batch, position, head, size] and a mask [query, key].
struct Operands {
  Operands(Random& random, const Attention& sizes)
      : job(sizes),
        query(random.reals(job.batch * job.queries * job.heads * job.key_size)),
        key(random.reals(job.batch * job.keys * job.groups * job.key_size)),
        value(random.reals(job.batch * job.keys * job.groups * job.value_size)),
        mask(std::vector<float>(job.queries * job.keys)) {
    const auto rows = [](const Guarded<float>& x, size_t positions, size_t heads, size_t size) {
      return kernels::HeadRows<const float>{x.data(), positions * heads * size, size, heads * size};
    };
    job.query = rows(query, job.queries, job.heads, job.key_size);
    job.key = rows(key, job.keys, job.groups, job.key_size);
    job.value = rows(value, job.keys, job.groups, job.value_size);
  }

  void use_mask() { job.mask = {mask.data(), 0, 0, job.keys}; }

  Attention job;
  Guarded<float> query, key, value, mask;
};

size_t result_row(const Attention& job) { return job.heads * job.value_size; }

std::vector<float> attend(Attention job) {
  const size_t row = result_row(job);
  return on_every_set<float>(
      job.batch * job.queries * row,
      [&](const Context& context, float* y) {
        job.result = {y, job.queries * row, job.value_size, row};
        kernels::integer_attention(context, job);
      },
      static_cast<size_t>(kernels::integer_attention_scratch(job)));
}

std::vector<double> formula(const Attention& job) {
  std::vector<double> results;
  for (size_t i = 0; i < job.batch * job.queries * job.heads; ++i) {
    const size_t batch = i / job.heads / job.queries, query = i / job.heads % job.queries;
    const size_t head = i % job.heads, group = head * job.groups / job.heads;
    const size_t end = job.causal ? job.keys - job.queries + query + 1 : job.keys;
    const float* q = job.query.at(batch, head, query);
    std::vector<double> mixed(job.value_size);
    double total = 0;
    for (size_t s = job.span != 0 && end > job.span ? end - job.span : 0; s < end; ++s) {
      const double dot = std::inner_product(q, q + job.key_size, job.key.at(batch, group, s), 0.0);
      const double bias = job.mask.data != nullptr ? job.mask.at(batch, head, query)[s] : 0;
      const double weight = std::exp(dot * job.scale + bias);
      total += weight;
      for (size_t e = 0; e < job.value_size; ++e) {
        mixed[e] += weight * job.value.at(batch, group, s)[e];
      }
    }
    for (const double sum : mixed) results.push_back(total == 0 ? 0 : sum / total);
  }
  return results;
}

double relative_error(const std::vector<float>& actual, const std::vector<double>& expected) {
  double noise = 0;
  for (size_t i = 0; i < actual.size(); ++i) noise += std::pow(actual[i] - expected[i], 2);
  if (noise == 0) return 0;
  return std::sqrt(noise /
                   std::inner_product(expected.begin(), expected.end(), expected.begin(), 0.0));
}

TEST_CASE("int8 attention is close to its formula, and each query stands alone") {
  Random random;
  for (size_t n = 0; n <= 36; ++n) {
    INFO("case ", n);
    const size_t keys = n * n / 9;
    const bool causal = n % 3 == 2 && keys > 0;
    const size_t key_size = n == 10 ? 300 : 1 + n * 7 % 70;
    Operands x(random, {.batch = 1 + n % 2,
                        .queries = 1 + n * 11 % (causal ? std::min<size_t>(keys, 31) : 31),
                        .keys = keys,
                        .heads = 4,
                        .groups = size_t{1} << n / 2 % 3,
                        .key_size = key_size,
                        .value_size = n % 4 == 0 ? 32 : 1 + n * 5 % 90,
                        .scale = 3 / std::sqrt(static_cast<float>(key_size)),
                        .zero_masked_rows = true,
                        .causal = causal,
                        .span = causal && n % 2 == 0 ? 2 * n : 0});
    for (size_t i = 0; i < x.mask.size(); ++i) {
      x.mask[i] = i % keys >= 5 * (i / keys) ? -kInf : static_cast<float>(i % 7) / 4;
    }
    if (n % 5 < 2) x.use_mask();
    const std::vector<float> all = attend(x.job);
    const std::vector<double> expected = formula(x.job);
    check_close(all, expected, causal ? 0.02 : 0.05);
    // Rounding four operands to 8 bits should give 1%, and headroom twice that.
    CHECK(relative_error(all, expected) < (causal ? 0.013 : 0.025));

    Attention alone = x.job;
    const size_t last = alone.queries - 1, row = result_row(alone);
    alone.query.data = alone.query.at(0, 0, last);
    alone.mask.data = alone.mask.at(0, 0, last);
    alone.batch = alone.queries = 1;
    check_same(attend(alone), {all.data() + last * row, all.data() + (last + 1) * row});
  }
}

TEST_CASE("int8 attention keeps the channels of a key that lie beside a far larger one") {
  Random random;
  Operands x(random, {.queries = 8, .keys = 64, .key_size = 64, .value_size = 16, .causal = true});
  for (size_t s = 0; s < 64; ++s) x.key[s * 64 + 5] = 40;
  // One scale for the channels as they are would put an error of 0.4 into each score.
  CHECK(relative_error(attend(x.job), formula(x.job)) < 0.15);
}

TEST_CASE("int8 attention keeps the many small weights beside an attention sink") {
  Random random;
  for (const bool causal : {false, true}) {
    Operands x(random, {.queries = 2,
                        .keys = 3000,
                        .key_size = 16,
                        .value_size = 16,
                        .scale = 0.3F,
                        .causal = causal});
    // The first key takes half of the weight, and each other 1/3000 as much.
    x.mask[0] = x.mask[3000] = 8;
    x.use_mask();
    for (size_t i = 16; i < x.value.size(); ++i) x.value[i] += 1;
    CHECK(relative_error(attend(x.job), formula(x.job)) < 0.03);
  }
}

TEST_CASE("in int8 attention, masked keys change no bit and masked rows are as in float") {
  Random random;
  Operands x(random, {.queries = 3, .keys = 100, .key_size = 20, .value_size = 20});
  Attention unpadded = x.job;
  unpadded.keys = 70;
  const std::vector<float> expected = attend(unpadded);
  x.use_mask();
  for (size_t i = 0; i < x.mask.size(); ++i) x.mask[i] = i % 100 < 70 ? 0 : -kInf;
  for (size_t i = 70 * 20; i < x.key.size(); ++i) x.key[i] = x.value[i] = 1e20F;
  check_same(attend(x.job), expected);

  x.job.keys = 70;
  std::fill_n(x.mask.data(), x.mask.size(), -kInf);
  check_same(attend(x.job), std::vector<float>(60, kNan));
  x.job.zero_masked_rows = true;
  check_same(attend(x.job), std::vector<float>(60, 0));

  // The lowest float absorbs the scores, so all keys weigh the same.
  std::fill_n(x.mask.data(), x.mask.size(), std::numeric_limits<float>::lowest());
  for (size_t i = 0; i < 20 * 20; ++i) x.value[i] /= 16;
  unpadded.scale = 0;
  check_close(attend(x.job), formula(unpadded), 0.005);
}

TEST_CASE("in int8 attention, what is not finite spoils just the queries that see it") {
  Random random;
  for (const float bad : {kNan, -kNan, kInf, -kInf}) {
    for (size_t operand = 0; operand < 3; ++operand) {
      Operands x(
          random,
          {.queries = 9, .keys = 9, .key_size = 17, .value_size = 17, .causal = true, .span = 3});
      std::vector<float> expected = attend(x.job);
      (operand == 0 ? x.query : operand == 1 ? x.key : x.value)[4 * 17 + 16] = bad;
      std::fill_n(expected.begin() + 4 * 17, operand == 0 ? 17 : 3 * 17, kNan);
      check_same(attend(x.job), expected);
    }
  }
}

TEST_CASE("int8 attention takes rows of zeros, and values of any size") {
  Random random;
  Operands x(random, {.queries = 4, .keys = 5, .key_size = 16, .value_size = 16});
  for (float* data : {x.query.data(), x.key.data(), x.value.data()}) std::fill_n(data, 16, 0.0F);
  const std::vector<float> plain = attend(x.job);
  check_close(plain, formula(x.job), 0.03);
  for (const float factor : {0x1p-60F, 0x1p120F}) {
    std::vector<float> expected = plain;
    for (float& y : expected) y *= factor;
    for (size_t i = 0; i < x.value.size(); ++i) x.value[i] *= factor;
    check_same(attend(x.job), expected);
    for (size_t i = 0; i < x.value.size(); ++i) x.value[i] /= factor;
  }
}

TEST_CASE("an int8 cache gives the bits of one run in any chunks, whatever it held before") {
  constexpr size_t kTokens = 135;
  Random random;
  for (const size_t span : {0, 70}) {
    const Operands x(random, {.queries = kTokens,
                              .keys = kTokens,
                              .heads = 4,
                              .groups = 2,
                              .key_size = 24,
                              .value_size = 20,
                              .causal = true,
                              .span = span});
    const std::vector<float> whole = attend(x.job);
    const auto bytes =
        static_cast<size_t>(2 * 3 * kernels::kKeyTile * kernels::integer_cache_bytes(24, 20));
    Attention job = x.job;
    job.cache = {.capacity = kTokens};
    const auto scratch = static_cast<size_t>(kernels::integer_attention_scratch(job));
    for (const size_t chunk : {1, 7, 67}) {
      const auto feed = [&](const Context& context, float* y) {
        const GuardedBytes cache(bytes);
        std::memset(cache.data(), chunk == 7 ? 0x80 : 0xFF, bytes);
        for (size_t first = 0; first < kTokens; first += chunk) {
          job.queries = job.keys = std::min(chunk, kTokens - first);
          job.query.data = x.job.query.at(0, 0, first);
          job.key.data = x.job.key.at(0, 0, first);
          job.value.data = x.job.value.at(0, 0, first);
          job.result = {y + first * result_row(job), 0, job.value_size, result_row(job)};
          job.cache = {.capacity = kTokens, .filled = first, .integers = cache.data()};
          kernels::integer_attention(context, job);
        }
      };
      check_same(on_every_set<float>(whole.size(), feed, scratch), whole);
    }
  }
}

}  // namespace
}  // namespace rt::test
