// The attention of language models with grouped heads and rotary positions.
#include <algorithm>
#include <cmath>

#include "converter/frontends/onnx/heads.h"
#include "converter/frontends/onnx/operators.h"
#include "converter/frontends/onnx/session_cache.h"
#include "converter/lower/attention.h"
#include "converter/lower/cache.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/indexing.h"
#include "converter/lower/selection.h"

namespace rt::converter::onnx {
namespace {

Value rotary_embedding(const Call& call) {
  if (call.flag("is_packed_batching")) fail("packed batches are not supported; pad them instead");
  const Value x = call.input(0);
  const Value cosines = call.input(2);
  // Without a number of heads, the whole of each head turns.
  const bool counted = x.rank() != 3 || call.integer("num_heads", 0) > 0;
  const Value heads = counted ? read_heads(call, x, "num_heads")
                              : lower::split_heads(x, x.size(2) / max(2 * cosines.size(1), 1));
  Value positions = cast(call.input(1), DType::Int64);
  if (positions.rank() < 2) positions = reshape(positions, {}) + iota(call.graph(), heads.size(1));
  return restore_heads(rotate_heads(call, heads, cosines, call.input(3), positions), x);
}

/// The inputs of GroupQueryAttention.
enum Input : uint8_t {
  kQuery,
  kKey,
  kValue,
  kPastKey,
  kPastValue,
  kLastPositions,
  kTotalLength,
  kCosines,
  kSines,
  kPositions,
  kBias,
  kSinks,
  kKeyScale,
  kValueScale,
  kQueryGain,
  kKeyGain,
  kQueryLengths,
};

/// The new queries, keys and values as [B, T, H, D]. `positions` are those of the new tokens.
Values new_heads(const Call& call, Value positions) {
  const Size count = call.integer("num_heads");
  const Size groups = call.integer("kv_num_heads");
  Values heads;
  if (call.optional_input(kKey)) {
    heads = {lower::split_heads(call.input(kQuery), count),
             lower::split_heads(call.input(kKey), groups),
             lower::split_heads(call.input(kValue), groups)};
  } else {
    heads = lower::split(lower::split_heads(call.input(kQuery), count + 2 * groups), 2,
                         {count, groups, groups});
  }
  for (const size_t i : {kQuery, kKey}) {
    if (const Value gain = call.optional_input(kQueryGain + i)) {
      const float epsilon = call.real(i == kQuery ? "q_norm_epsilon" : "k_norm_epsilon",
                                      call.real("qk_norm_epsilon", 1e-6F));
      heads[i] = layer_norm(heads[i], -1, gain, {}, epsilon, false);
    }
    if (call.flag("do_rotary")) {
      heads[i] = rotate_heads(call, heads[i], call.input(kCosines), call.input(kSines), positions,
                              "rotary_interleaved");
    }
  }
  return heads;
}

/// The cache holds the larger of the past and the total length. Where the total is data, this is
/// the most that it can need: the past and the new tokens together.
Size cache_length(const Call& call, Size tokens) {
  const Value past = call.optional_input(kPastKey);
  const Size before = past ? past.size(2) : 0;
  const auto& total = call.input(kTotalLength).contents();
  return total && total->size() == 1 ? max(total->front(), before) : before + tokens;
}

/// Gives the cache its true length where the data decides that. A past that has room for the new
/// tokens is a buffer, and keeps its length.
Value present(const Call& call, Value cache) {
  const Value total = call.input(kTotalLength);
  const Value past = call.optional_input(kPastKey);
  if (total.contents() || !past) return cache;
  const Value length =
      lower::maximum(cast(total, DType::Int64), size_scalar(call.graph(), past.size(2)));
  return move_axis(lower::trim(move_axis(cache, 2, 0), length), 0, 2);
}

/// A cache [B, G, length, D]: for each batch entry, the first `filled` [B, 1] rows of `past`, then
/// x [B, T, G, D], then zeros.
Value write_cache(Value past, Value x, Value filled, Size length) {
  Graph& graph = x.graph();
  const auto number = [&](Size n) { return size_scalar(graph, n); };
  const Value zeros = expand(scalar_like(x, 0), {x.size(0), x.size(2), 1, x.size(3)});
  const Value rows = concat({past ? past : slice(zeros, 2, 0, 0), lower::swap_heads(x), zeros}, 2);
  const Size count = rows.size(2);

  const Value place = iota(graph, length);
  const Value recent = place + (number(count - 1 - x.size(1)) - filled);
  const Value source =
      select(lower::less(place, filled), place, lower::minimum(recent, number(count - 1)));
  const Size heads = x.size(0) * x.size(2);
  const Value starts = reshape(iota(graph, heads) * number(count), {x.size(0), x.size(2), 1});
  return gather(reshape(rows, {heads * count, x.size(3)}), starts + unsqueeze(source, 1), 0);
}

Value attend_over_session_cache(const Call& call) {
  if (!call.flag("causal", true) || call.real("softcap", 0) != 0 || call.optional_input(kBias) ||
      call.optional_input(kSinks) || call.integer("smooth_softmax", 0) == 1) {
    fail(
        "the cache of --context serves causal attention with no bias, sink or softcap; leave the "
        "flag out, and pass the past keys and values as inputs");
  }
  const lower::Cache cache(call.graph(), static_cast<int>(call.integer(kContextAttribute)),
                           call.input(kQuery).size(1));
  const Value positions = call.optional_input(kPositions);
  const Values heads = new_heads(call, positions ? positions : with_rank(cache.positions(), 2));
  const auto size = static_cast<float>(at_largest(heads[kQuery].size(3)));
  const auto span = std::clamp<int64_t>(call.integer("local_window_size", 0), 0, INT32_MAX);
  return lower::merge_heads(cache.attend(heads[kQuery], heads[kKey], heads[kValue],
                                         read_scale(call).value_or(1 / std::sqrt(size)),
                                         static_cast<int>(span)));
}

Values group_query_attention(const Call& call) {
  if (call.optional_input(kKeyScale) || call.optional_input(kValueScale) ||
      call.flag("sliding_window_cache")) {
    fail("its cache is quantized or slides; export the model with a plain float cache");
  }
  if (call.optional_input(kQueryLengths)) fail("its input query_seqlens is not supported");
  if (call.attribute(kContextAttribute) != nullptr) return {attend_over_session_cache(call)};
  Graph& graph = call.graph();
  const Size tokens = call.input(kQuery).size(1);
  const Value last = cast(call.input(kLastPositions), DType::Int64);
  const Value lengths = reshape(last, {last.shape().elements(), 1}) + 1;
  // A first prompt may be padded at its end, and so be longer than its length.
  const Value filled = lower::maximum(lengths - size_scalar(graph, tokens), size_scalar(graph, 0));
  const Value positions = call.optional_input(kPositions);
  const Values heads = new_heads(call, positions ? positions : filled + iota(graph, tokens));

  const Size keys = cache_length(call, tokens);
  const Value key = write_cache(call.optional_input(kPastKey), heads[kKey], filled, keys);
  const Value value = write_cache(call.optional_input(kPastValue), heads[kValue], filled, keys);
  lower::Band band = call.flag("causal", true) ? lower::kCausal : lower::Band();
  // The window counts the token itself.
  if (const int64_t size = call.integer("local_window_size", -1); size > 0) band.before = size - 1;
  const Value mask = lower::add_optional(lower::length_mask(lengths, keys),
                                         lower::band_mask(band, filled, tokens, keys));
  lower::Attention job = {
      .query = heads[kQuery],
      .key = lower::swap_heads(key),
      .value = lower::swap_heads(value),
      .mask = lower::add_optional(mask, fit_mask(call.optional_input(kBias), keys)),
      .scale = read_scale(call),
      .softcap = call.real("softcap", 0),
      .zero_masked_rows = true};
  if (const Value sinks = call.optional_input(kSinks)) {
    job = lower::with_sinks(job, sinks);
  } else if (call.integer("smooth_softmax", 0) == 1) {
    job = lower::with_sinks(job, scalar(graph, 0));
  }
  return {lower::merge_heads(lower::attention(job)), present(call, key), present(call, value)};
}

}  // namespace

Operators microsoft_decoder_operators() {
  return {
      {"GroupQueryAttention", group_query_attention,
       Inert{"rotary_interleaved smooth_softmax qk_output qk_norm_epsilon q_norm_epsilon "
             "k_norm_epsilon kv_cache_bit_width k_quant_type v_quant_type"}},
      {"RotaryEmbedding", rotary_embedding, Inert{"num_heads scale"}},
  };
}

}  // namespace rt::converter::onnx
