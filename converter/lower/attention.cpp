#include "converter/lower/attention.h"

#include <cmath>

#include "converter/error.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/indexing.h"
#include "converter/lower/shapes.h"

namespace rt::converter::lower {
namespace {

void check_heads(Value x) {
  if (x.rank() != 4) fail("attention heads need 4 axes, not {}", to_string(x.shape()));
}

float scale_of(const Attention& job) {
  if (job.scale) return *job.scale;
  const Size size = job.query.size(3);
  if (!size.known()) {
    fail("the size of a head is {}, but must be fixed; give it one value with --dim NAME=N",
         to_string(size));
  }
  return 1 / std::sqrt(static_cast<float>(size.value()));
}

/// [B, H, T, K] times [B, G, K, N]. The heads of one group are further rows of one product.
Value grouped_product(Value a, Value b) {
  const Size groups = b.size(1);
  if (range_of(groups).min < 1 || !may_equal(a.size(1) % groups, 0)) {
    fail("{} heads of keys do not divide {} heads of queries", to_string(groups),
         to_string(a.size(1)));
  }
  const Value rows = reshape(a, {a.size(0), groups, a.size(1) / groups * a.size(2), a.size(3)});
  return reshape(matmul(rows, b), {a.size(0), a.size(1), a.size(2), b.size(3)});
}

/// The int64 numbers, one or one for each batch entry, along the first axis of the scores.
Value per_batch(Value numbers) {
  return reshape(cast(numbers, DType::Int64), {numbers.shape().elements(), 1, 1, 1});
}

}  // namespace

Value split_heads(Value x, Size heads) {
  if (x.rank() != 3 || range_of(heads).min < 1 || !may_equal(x.size(2) % heads, 0)) {
    fail("{} does not split into {} heads", to_string(x.shape()), to_string(heads));
  }
  return reshape(x, {x.size(0), x.size(1), heads, x.size(2) / heads});
}

Value merge_heads(Value x) { return reshape(x, {x.size(0), x.size(1), x.size(2) * x.size(3)}); }

Value swap_heads(Value x) {
  check_heads(x);
  return transpose(x, {0, 2, 1, 3});
}

Value extend_cache(Value cache, Value x) {
  return cache ? concat({cache, swap_heads(x)}, 2) : swap_heads(x);
}

Value additive_mask(Value mask, float fill) {
  if (!mask || is_float(mask.dtype())) return mask;
  return select(cast(mask, DType::Bool), scalar(mask.graph(), 0), scalar(mask.graph(), fill));
}

Value length_mask(Value lengths, Size keys, float fill) {
  return additive_mask(less(iota(lengths.graph(), keys), per_batch(lengths)), fill);
}

Value band_mask(const Band& band, Value first, Size queries, Size keys) {
  Graph& graph = first.graph();
  const Value query = positions(graph, queries, 2, 4) + per_batch(first);
  const Value key = iota(graph, keys);
  const auto limit = [&](int64_t count) {
    return size_scalar(graph, std::min<int64_t>(count, INT32_MAX));
  };
  Value seen;
  if (band.after) seen = less_equal(key, query + limit(*band.after));
  if (band.before) {
    const Value recent = less_equal(query - limit(*band.before), key);
    seen = seen ? binary(BinaryFunction::And, seen, recent) : recent;
  }
  return additive_mask(seen);
}

AttentionScores attention_scores(const Attention& job) {
  check_heads(job.key);
  AttentionScores scores;
  scores.scaled =
      grouped_product(swap_heads(job.query), transpose(job.key, {0, 2, 3, 1})) * scale_of(job);
  scores.capped = job.softcap > 0
                      ? unary(UnaryFunction::Tanh, scores.scaled / job.softcap) * job.softcap
                      : scores.scaled;
  scores.masked = add_optional(scores.capped, job.mask);
  scores.weights = softmax(scores.masked, -1);
  if (job.zero_masked_rows && job.mask) {
    const Value best = reduce(Reduction::Max, job.mask, {-1}, true);
    scores.weights =
        select(equal(best, scalar_like(best, kHidden)), scalar_like(best, 0), scores.weights);
  }
  return scores;
}

Value attention(const Attention& job) {
  if (job.softcap > 0) {
    return swap_heads(grouped_product(attention_scores(job).weights, swap_heads(job.value)));
  }
  Node node = {.op = Op::Attention,
               .inputs = {job.query, job.key, job.value},
               .attributes = {.scale = scale_of(job), .zero_masked_rows = job.zero_masked_rows}};
  if (job.mask) {
    // The operator broadcasts a mask along every axis but that of the keys.
    Value mask = with_rank(job.mask, 4);
    if (const Node* expansion = mask.from(Op::Expand)) mask = expansion->inputs[0];
    Sizes shape = mask.shape();
    if (shape.back() == 1) shape.back() = job.key.size(1);
    node.inputs.push_back(expand(mask, shape));
  }
  return job.query.graph().add(node);
}

Attention with_sinks(Attention job, Value sinks) {
  const Value zero = scalar(sinks.graph(), 0);
  const Value mask = with_rank(job.mask ? job.mask : zero, 4);
  const Size heads = job.query.size(2);
  job.mask = concat({expand(mask, {mask.size(0), heads, mask.size(2), job.key.size(1)}),
                     expand(along_axis(sinks, 1, 4), {mask.size(0), heads, mask.size(2), 1})},
                    3);
  job.key = pad(job.key, {0, 0, 0, 0}, {0, 1, 0, 0}, zero);
  job.value = pad(job.value, {0, 0, 0, 0}, {0, 1, 0, 0}, zero);
  return job;
}

}  // namespace rt::converter::lower
