#include "converter/lower/attention.h"

#include "converter/frontends/onnx/heads.h"
#include "converter/frontends/onnx/operators.h"
#include "converter/lower/elementwise.h"

namespace rt::converter::onnx {
namespace {

lower::Band read_band(const Call& call) {
  lower::Band band;
  if (const int64_t left = call.integer("left_window_size", -1); left >= 0) band.before = left;
  if (const int64_t right = call.integer("right_window_size", -1); right >= 0) band.after = right;
  if (call.flag("is_causal")) band.after = 0;
  return band;
}

Value chosen_scores(const Call& call, const lower::Attention& job) {
  const lower::AttentionScores scores = lower::attention_scores(job);
  switch (const int64_t mode = call.integer("qk_matmul_output_mode", 0)) {
    case 0: return scores.scaled;
    case 1: return scores.capped;
    case 2: return scores.masked;
    case 3: return scores.weights;
    default: fail("its qk_matmul_output_mode is {}, but must be from 0 to 3", mode);
  }
}

Values attention(const Call& call) {
  const auto cached = [&](size_t index, size_t past) {
    return lower::extend_cache(call.optional_input(past),
                               read_heads(call, call.input(index), "kv_num_heads"));
  };
  const Value query = read_heads(call, call.input(0), "q_num_heads");
  const Value key = cached(1, 4);
  const Value value = cached(2, 5);
  const Size queries = query.size(1);
  const Size keys = key.size(2);

  Value mask = fit_mask(call.optional_input(3), keys);
  const Value past = call.optional_input(4);
  Value first = size_scalar(call.graph(), past ? past.size(2) : 0);
  if (const Value lengths = call.optional_input(6)) {
    mask = lower::add_optional(mask, lower::length_mask(lengths, keys));
    first = lengths - size_scalar(call.graph(), queries, lengths.dtype());
  }
  const lower::Attention job = {
      .query = query,
      .key = lower::swap_heads(key),
      .value = lower::swap_heads(value),
      .mask = lower::add_optional(mask, lower::band_mask(read_band(call), first, queries, keys)),
      .scale = read_scale(call),
      .softcap = call.real("softcap", 0),
      .zero_masked_rows = true};
  return {restore_heads(lower::attention(job), call.input(0)), key, value,
          call.output_count() > 3 ? chosen_scores(call, job) : Value()};
}

Value rotary_embedding(const Call& call) {
  const Value x = call.input(0);
  return restore_heads(rotate_heads(call, read_heads(call, x, "num_heads"), call.input(1),
                                    call.input(2), call.optional_input(3)),
                       x);
}

}  // namespace

Operators attention_operators() {
  return {
      {"Attention", attention, 23,
       Inert{"q_num_heads kv_num_heads qk_matmul_output_mode softmax_precision"}},
      {"RotaryEmbedding", rotary_embedding, 23, Inert{"num_heads"}},
  };
}

}  // namespace rt::converter::onnx
