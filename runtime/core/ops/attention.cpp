// Scaled dot-product attention with grouped heads. A mask is added to the scores; keys that
// `causal` and `span` hide take no part at all. attention.h describes the cache.
#include "runtime/core/ops/attention.h"

#include <algorithm>

#include "kernels/drivers/attention.h"
#include "runtime/core/ops/arrays.h"
#include "runtime/core/ops/checks.h"

namespace rt::ops {
namespace {

using Input = AttentionInput;

Status check_mask(const Type& mask, const Sizes& scores) {
  bool fits = mask.dtype == DType::Float32 && mask.rank() == 4;
  for (size_t axis = 0; fits && axis < 4; ++axis) {
    fits =
        may_equal(mask.shape[axis], scores[axis]) || (axis < 3 && may_equal(mask.shape[axis], 1));
  }
  RT_REQUIRE(fits, "a mask {}{} does not fit scores float32{}", mask.dtype, mask.shape, scores);
  return {};
}

bool is_integer(const schema::Attributes& attributes) {
  return attributes.dtype() == schema::DType::UInt8;
}

Status check_integer_cache(const Signature& node, Size& context) {
  RT_REQUIRE(node.has(Input::KeyCache) && !node.has(Input::ValueCache) && node.size_count() == 1 &&
                 may_be_at_most(0, node.size(0)) && may_be_at_most(node.size(0), kMaxSize),
             "in integers it takes one cache, and its context as a size");
  context = node.size(0);
  return check_optional(
      node, Input::KeyCache, "the cache",
      integer_cache_type(node.input(Input::Key).shape, node.input(Input::Value).shape, context));
}

/// Also finds how many tokens the cache holds at most.
Status check_cache(const Signature& node, Size& context) {
  const bool integer = is_integer(node.attributes());
  RT_REQUIRE(node.has(Input::Count) &&
                 (integer || (node.has(Input::KeyCache) && node.has(Input::ValueCache) &&
                              node.input(Input::ValueCache).rank() == 5)),
             "takes a count and its caches together");
  RT_REQUIRE(!node.attributes().causal() ||
                 may_equal(node.input(Input::Query).shape[1], node.input(Input::Key).shape[1]),
             "a causal cache takes a new key for each query");
  RT_TRY(check_optional(node, Input::Count, "the count", {DType::Int64, {}}));
  if (integer) return check_integer_cache(node, context);
  context = node.input(Input::ValueCache).shape[3];
  RT_TRY(check_optional(node, Input::KeyCache, "the cache of keys",
                        key_cache_type(node.input(Input::Key).shape, context)));
  return check_optional(node, Input::ValueCache, "the cache of values",
                        value_cache_type(node.input(Input::Value).shape, context));
}

Status shape(Signature& node) {
  for (size_t i = 0; i < 3; ++i) {
    const Type type = node.input(i);
    RT_TRY(check_dtype(type.dtype, DType::Float32));
    RT_REQUIRE(type.rank() == 4, "takes [batch, position, head, size], not {}", type.shape);
  }
  const Sizes query = node.input(0).shape;
  const Sizes key = node.input(1).shape;
  const Sizes value = node.input(2).shape;
  RT_TRY(
      check_optional(node, 1, "the key", {DType::Float32, {query[0], key[1], key[2], query[3]}}));
  RT_TRY(
      check_optional(node, 2, "the value", {DType::Float32, {key[0], key[1], key[2], value[3]}}));
  RT_REQUIRE(may_be_at_most(1, key[2]) && may_equal(query[2] % key[2], 0),
             "{} heads of keys do not divide {} heads of queries", key[2], query[2]);
  const bool causal = node.attributes().causal();
  const int span = node.attributes().span();
  RT_REQUIRE(span == 0 || (span > 0 && causal), "a span must be positive, and causal");
  RT_REQUIRE(!causal || may_be_at_most(query[1], key[1]), "{} causal queries have only {} keys",
             query[1], key[1]);
  RT_REQUIRE(node.attributes().dtype() == schema::DType::Float32 ||
                 (is_integer(node.attributes()) && may_be_at_most(1, key[3]) &&
                  may_be_at_most(key[3], kernels::kMaxIntegerKeySize)),
             "computes in float32, or in uint8 with keys of 1 to {} elements",
             kernels::kMaxIntegerKeySize);
  Size keys = key[1];
  if (node.input_count() > Input::Count) RT_TRY(check_cache(node, keys));
  if (node.has(Input::Mask)) {
    RT_TRY(check_mask(node.input(Input::Mask), {query[0], query[2], query[1], keys}));
  }
  node.give(DType::Float32, {query[0], query[1], query[2], value[3]});
  return {};
}

/// Views an operand whose heads and positions lie along the given axes.
template <class T>
kernels::HeadRows<T> rows_of(const Operand& x, size_t head_axis, size_t row_axis) {
  const auto stride = [&](size_t axis) { return x.size(axis) == 1 ? 0 : x.elements(axis + 1); };
  return {x.as<T>(), stride(0), stride(head_axis), stride(row_axis)};
}

/// How many tokens the cache holds at most.
int64_t context_of(const Call& call) {
  return is_integer(call.attributes()) ? call.size(0) : call.input(Input::ValueCache).shape[3];
}

/// Until the count is known, the cache is taken to be as full as the new keys allow.
std::optional<kernels::KeyValueCache> cache_of(const Call& call) {
  if (!call.has(Input::Count)) return std::nullopt;
  const int64_t context = context_of(call);
  const int64_t room = std::max<int64_t>(context - call.input(Input::Key).shape[1], 0);
  const int64_t* count = call.input(Input::Count).as<int64_t>();
  kernels::KeyValueCache cache = {
      .capacity = static_cast<size_t>(context),
      .filled =
          static_cast<size_t>(count != nullptr ? std::clamp<int64_t>(*count, 0, room) : room)};
  if (is_integer(call.attributes())) {
    cache.integers = call.input(Input::KeyCache).as<std::byte>();
  } else {
    cache.keys = call.input(Input::KeyCache).as<float>();
    cache.values = call.input(Input::ValueCache).as<float>();
  }
  return cache;
}

kernels::Attention job_of(const Call& call) {
  const Operand query = call.input(0);
  const Operand value = call.input(2);
  return {.batch = query.size(0),
          .queries = query.size(1),
          .keys = value.size(1),
          .heads = query.size(2),
          .groups = value.size(2),
          .key_size = query.size(3),
          .value_size = value.size(3),
          .query = rows_of<const float>(query, 2, 1),
          .key = rows_of<const float>(call.input(1), 2, 1),
          .value = rows_of<const float>(value, 2, 1),
          .mask = call.has(Input::Mask) ? rows_of<const float>(call.input(Input::Mask), 1, 2)
                                        : kernels::HeadRows<const float>(),
          .result = rows_of<float>(call.output(0), 2, 1),
          .scale = call.attributes().scale(),
          .zero_masked_rows = call.attributes().zero_masked_rows(),
          .causal = call.attributes().causal(),
          .span = static_cast<size_t>(call.attributes().span()),
          .cache = cache_of(call)};
}

uint64_t scratch(const Call& call) {
  const kernels::Attention job = job_of(call);
  return is_integer(call.attributes()) ? kernels::integer_attention_scratch(job)
                                       : kernels::attention_scratch(job);
}

Size multiply_adds(const Call& call) {
  const kernels::Attention job = job_of(call);
  // The scores of the first n queries of a causal sequence.
  const auto triangle = [&](uint64_t n) {
    const uint64_t growing = job.span != 0 ? std::min<uint64_t>(n, job.span) : n;
    return growing * (growing + 1) / 2 + (n - growing) * job.span;
  };
  const uint64_t scores = job.causal ? triangle(job.length()) - triangle(job.length() - job.queries)
                                     : uint64_t{job.queries} * job.length();
  return Size(scores) * job.batch * job.heads * (Size(job.key_size) + job.value_size);
}

/// The multiply-adds follow what a cache holds now, and this holds however full it gets.
Size steps(const Call& call) {
  if (!call.has(Input::Count)) return 0;
  const Size per_key = call.input(Input::Query).shape.elements() + call.output(0).shape.elements();
  return per_key * context_of(call);
}

Status run(const Call& call) {
  if (call.has(Input::Count)) {
    const int64_t count = *call.input(Input::Count).as<int64_t>();
    const int64_t tokens = call.input(Input::Key).shape[1];
    const int64_t context = context_of(call);
    RT_REQUIRE(count >= 0 && count <= context - tokens,
               "the cache is full: it holds {} of {} tokens, and {} more do not fit; reset or "
               "rewind the session, or convert with a larger --context",
               count, context, tokens);
    if (CacheFill* fill = call.cache_fill()) {
      if (count > fill->before_run) {
        return error(Code::InvalidModel,
                     "it would read {} tokens from a cache that holds {}; convert the model again",
                     {count, fill->before_run});
      }
      fill->after_run = std::min(fill->after_run, count + tokens);
    }
  }
  const auto attend =
      is_integer(call.attributes()) ? kernels::integer_attention : kernels::attention;
  attend(call.context(), job_of(call));
  return {};
}

}  // namespace

extern const Operator kAttention = {.required_inputs = 3,
                                    .caches = 1 << Input::KeyCache | 1 << Input::ValueCache,
                                    .shape = shape,
                                    .scratch = scratch,
                                    .multiply_adds = multiply_adds,
                                    .steps = steps,
                                    .run = run};

}  // namespace rt::ops
