// A comparator is a region, and exporters spell the same order in many ways. So the region is run
// on constant samples, which fold, and its answers are compared with those of the known orders.
#include <array>
#include <random>

#include "converter/error.h"
#include "converter/frontends/stablehlo/operators.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/indexing.h"
#include "converter/lower/selection.h"

namespace rt::converter::stablehlo {
namespace {

using lower::equal;
using lower::less;

Value both(Value a, Value b) { return binary(BinaryFunction::And, a, b); }
Value either(Value a, Value b) { return binary(BinaryFunction::Or, a, b); }
bool always_equal(Value a, Value b) { return uniform_value(equal(a, b)) == 1; }

/// From so few values that ties are common.
Value samples(Value like, std::minstd_rand& random) {
  constexpr std::array<int64_t, 9> kValues = {-70001, -100, -3, -1, 0, 1, 2, 77, 100003};
  std::vector<int64_t> drawn(1024);
  for (int64_t& value : drawn) value = kValues[random() % kValues.size()];
  const Value x = cast(like.graph().constant(Constant({std::ssize(drawn)}, drawn)), like.dtype());
  return is_float(x.dtype()) ? x * 0.3 : x;
}

Value comes_first(const Call& call, const Tensors& pairs) {
  const Tensors answer = call.run(pairs);
  if (answer.size() != 1) fail("its comparator must give one result");
  return answer[0].narrow;
}

struct Key {
  size_t operand = 0;
  bool descending = false;
};

/// The operands that decide the order, the most significant first.
std::vector<Key> find_keys(const Call& call) {
  Tensors zeros;
  for (const Tensor& each : call.operands) {
    zeros.insert(zeros.end(), 2, scalar_like(each.narrow, 0));
  }
  std::vector<Key> keys;
  for (size_t i = 0; i < call.operands.size(); ++i) {
    const auto answer_with_one_at = [&](size_t side) {
      Tensors pairs = zeros;
      pairs[2 * i + side] = scalar_like(call.operands[i].narrow, 1);
      return uniform_value(comes_first(call, pairs));
    };
    const auto descending = answer_with_one_at(0);
    if (descending != answer_with_one_at(1)) keys.push_back({i, descending == 1});
  }

  std::minstd_rand random;  // NOLINT(cert-msc*): a conversion must repeat
  Tensors pairs;
  for (const Tensor& each : zeros) pairs.emplace_back(samples(each.narrow, random));
  Value tied = scalar(call.graph(), 1, DType::Bool);
  Value first = lower::logical_not(tied);
  for (const auto& [operand, descending] : keys) {
    const Value a = pairs[2 * operand].narrow;
    const Value b = pairs[2 * operand + 1].narrow;
    first = either(first, both(tied, descending ? less(b, a) : less(a, b)));
    tied = both(tied, equal(a, b));
  }
  if (keys.empty() || !always_equal(either(tied, first), either(tied, comes_first(call, pairs)))) {
    fail("its comparator must order by the values of the operands; compute the keys before it");
  }
  return keys;
}

Tensors sort(const Call& call) {
  const int axis = normalize_axis(call.integer({"dimension"}, -1), call.tensor(0).narrow.rank());
  const std::vector<Key> keys = find_keys(call);
  Tensors sorted = call.operands;
  // Each round is stable, so the most significant key goes last.
  for (auto key = keys.rbegin(); key != keys.rend(); ++key) {
    const Value x = sorted[key->operand].whole();
    const auto [values, order] = lower::top_k(x, x.size(axis), axis, key->descending);
    for (size_t i = 0; i < sorted.size(); ++i) {
      sorted[i] =
          i == key->operand ? values : lower::gather_elements(sorted[i].whole(), order, axis);
    }
  }
  return sorted;
}

Tensors top_k(const Call& call) {
  const auto [values, indices] =
      lower::top_k(call.input(0), call.integer({"k"}), -1, call.integer({"largest"}, 1) != 0);
  return {values, cast(indices, call.dtype(1))};
}

}  // namespace

std::optional<Reduction> index_combiner(const Call& call) {
  std::minstd_rand random;  // NOLINT(cert-msc*): a conversion must repeat
  const Value a = samples(call.tensor(0).narrow, random);
  const Value i = samples(call.tensor(1).narrow, random);
  const Value b = samples(a, random);
  const Value j = samples(i, random);
  const Tensors picked = call.run({a, i, b, j});
  if (picked.size() != 2) return std::nullopt;
  for (const Reduction reduction : {Reduction::ArgMax, Reduction::ArgMin}) {
    const Value better = reduction == Reduction::ArgMax ? less(b, a) : less(a, b);
    const Value first = either(better, both(equal(a, b), less(i, j)));
    if (always_equal(picked[0].narrow, select(first, a, b)) &&
        always_equal(picked[1].narrow, select(first, i, j))) {
      return reduction;
    }
  }
  return std::nullopt;
}

Operators ordering_operators() {
  return {{"sort", sort, Inert{"is_stable"}},
          {"chlo.top_k", top_k, Inert{"is_stable"}},
          {"@mhlo.topk", top_k, kCallingConvention}};
}

}  // namespace rt::converter::stablehlo
