// The attention and the embedding layer that ONNX Runtime writes into BERT, GPT-2 and their like.
#include "converter/lower/attention.h"

#include "converter/frontends/onnx/heads.h"
#include "converter/frontends/onnx/operators.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/indexing.h"
#include "converter/lower/quantization.h"
#include "converter/lower/shapes.h"

namespace rt::converter::onnx {
namespace {

/// Padding is given as 0 and 1 for each key or each query and key, or as a vector: the ends of the
/// sequences, and then perhaps their starts.
Value padding_mask(const Call& call, Value padding, Size batch, Size keys) {
  if (!padding) return {};
  const float fill = call.real("mask_filter_value", -10000);
  if (padding.rank() == 2 || padding.rank() == 3) {
    const Value kept = lower::less(scalar_like(padding, 0), padding);
    return lower::additive_mask(unsqueeze(kept.rank() == 2 ? unsqueeze(kept, 1) : kept, 1), fill);
  }
  const Size count = padding.size(0);
  if (padding.rank() != 1 || (count != batch && count != 2 * batch && count != 3 * batch + 2)) {
    fail("its mask {} does not fit a batch of {}", to_string(padding.shape()), to_string(batch));
  }
  const Value before_end = lower::length_mask(slice(padding, 0, 0, batch), keys, fill);
  if (count != 2 * batch) return before_end;
  const Value starts = reshape(slice(padding, 0, batch, batch), {batch, 1, 1, 1});
  return select(lower::less(iota(call.graph(), keys), cast(starts, DType::Int64)),
                scalar_like(before_end, fill), before_end);
}

struct Operands {
  /// As [B, T, H, D].
  Value query, key, value;
  Value padding, bias, past_key, past_value;
};

/// Gives the result, and the keys and values for the next run.
Values attend(const Call& call, const Operands& in) {
  const Value key = lower::extend_cache(in.past_key, in.key);
  const Value value = lower::extend_cache(in.past_value, in.value);
  const Size keys = key.size(2);
  Value mask = lower::add_optional(padding_mask(call, in.padding, in.query.size(0), keys), in.bias);
  if (call.flag("unidirectional")) {
    const Value first = size_scalar(call.graph(), keys - in.key.size(1));
    mask =
        lower::add_optional(mask, lower::band_mask(lower::kCausal, first, in.query.size(1), keys));
  }
  const Value y = lower::attention({.query = in.query,
                                    .key = lower::swap_heads(key),
                                    .value = lower::swap_heads(value),
                                    .mask = mask,
                                    .scale = read_scale(call)});
  return {lower::merge_heads(y), key, value};
}

/// Projects x to queries, keys and values first. `past` has the keys and the values in one tensor.
Values project_and_attend(const Call& call, Value x, Value weights, Value past, Operands in) {
  for (const char* name : {"do_rotary", "past_present_share_buffer"}) {
    if (call.flag(name)) fail("its '{}' is not supported; export the model for the CPU", name);
  }
  const Integers listed = call.integers("qkv_hidden_sizes", Integers());
  std::vector<Size> widths(listed.begin(), listed.end());
  if (widths.empty()) widths.assign(3, weights.size(1) / 3);
  if (widths.size() != 3) fail("its qkv_hidden_sizes must be 3 numbers, not {}", widths.size());

  // Three products, so that nothing has to be taken apart at run time.
  Values parts = lower::split(weights, 1, widths);
  const Value bias = call.optional_input(2);
  for (size_t i = 0; i < parts.size(); ++i) {
    parts[i] = matmul(x, parts[i]);
    if (bias) parts[i] = parts[i] + lower::split(bias, 0, widths)[i];
    parts[i] = lower::split_heads(parts[i], call.integer("num_heads"));
  }
  in.query = parts[0];
  in.key = parts[1];
  in.value = parts[2];
  if (past) {
    in.past_key = lower::slice_at(past, 0, 0);
    in.past_value = lower::slice_at(past, 0, 1);
  }
  const Values results = attend(call, in);
  if (call.output_count() == 1 || widths[1] != widths[2]) return {results[0]};
  return {results[0], concat({unsqueeze(results[1], 0), unsqueeze(results[2], 0)}, 0)};
}

Values attention(const Call& call) {
  return project_and_attend(call, call.input(0), call.input(1), call.optional_input(4),
                            {.padding = call.optional_input(3), .bias = call.optional_input(5)});
}

Values quantized_attention(const Call& call) {
  const Value x = lower::dequantize_linear(call.input(0), call.input(3), call.optional_input(6));
  const Value weights =
      lower::dequantize_linear(call.input(1), call.input(4), call.optional_input(7), 1);
  return project_and_attend(call, x, weights, call.optional_input(8),
                            {.padding = call.optional_input(5)});
}

Values multi_head_attention(const Call& call) {
  if (call.optional_input(8) || call.optional_input(9)) {
    fail("a shared cache buffer is not supported; export without past_present_share_buffer");
  }
  // An input of rank 5 holds several operands, as [B, T, H, operand, D].
  Values heads;
  for (size_t i = 0; heads.size() < 3; ++i) {
    const Value x = call.input(i);
    if (x.rank() != 5) heads.push_back(read_heads(call, x, "num_heads"));
    for (int part = 0; x.rank() == 5 && heads.size() < 3; ++part) {
      heads.push_back(lower::slice_at(x, 3, part));
    }
  }
  if (const Value bias = call.optional_input(3)) {
    // Keys and values that come as heads are from a cache, and have had their bias.
    const bool cached = call.optional_input(1) && call.input(1).rank() == 4;
    Size start = 0;
    for (size_t i = 0; i < (cached ? 1 : heads.size()); ++i) {
      const Value x = lower::merge_heads(heads[i]);
      heads[i] = reshape(x + slice(bias, 0, start, x.size(2)), heads[i].shape());
      start = start + x.size(2);
    }
  }
  return attend(call, {.query = heads[0],
                       .key = heads[1],
                       .value = heads[2],
                       .padding = call.optional_input(4),
                       .bias = call.optional_input(5),
                       .past_key = call.optional_input(6),
                       .past_value = call.optional_input(7)});
}

/// The inputs that the float and the quantized form share. `real` gives the floats that were taken
/// from input `index`.
template <class Real>
Values embed(const Call& call, Value positions, Value mask, const Real& real) {
  const Value ids = call.input(0);
  const auto look_up = [&](size_t index, Value rows) {
    return real(gather(call.input(index), rows, 0), index);
  };
  Value sum = look_up(2, ids) + look_up(3, positions ? positions : iota(call.graph(), ids.size(1)));
  if (const Value segments = call.optional_input(1)) sum = sum + look_up(4, segments);
  const Value y = layer_norm(sum, -1, real(call.input(5), 5), real(call.input(6), 6),
                             call.real("epsilon", 1e-12F));
  if (!mask) return {y, expand(scalar(call.graph(), 0, DType::Int32), {ids.size(0)}), sum};
  const Value ones = cast(lower::equal(mask, scalar_like(mask, 1)), DType::Int32);
  return {y, reduce(Reduction::Sum, ones, {1}, false), sum};
}

Values embed_layer_norm(const Call& call) {
  return embed(call, call.optional_input(8), call.optional_input(7),
               [](Value x, size_t /*index*/) { return x; });
}

Values quantized_embed_layer_norm(const Call& call) {
  // The scales and the zero points are in the order of the inputs 2 to 6.
  return embed(call, {}, call.optional_input(7), [&](Value x, size_t index) {
    return lower::dequantize_linear(x, call.input(index + 6), call.input(index + 11));
  });
}

}  // namespace

Operators microsoft_attention_operators() {
  return {
      {"Attention", attention, Inert{"mask_filter_value rotary_embedding_dim"}},
      {"EmbedLayerNormalization", embed_layer_norm, Inert{"mask_index_type"}},
      {"MultiHeadAttention", multi_head_attention, Inert{"mask_filter_value num_heads"}},
      {"QAttention", quantized_attention, Inert{"mask_filter_value"}},
      {"QEmbedLayerNormalization", quantized_embed_layer_norm, Inert{"mask_index_type"}},
  };
}

}  // namespace rt::converter::onnx
