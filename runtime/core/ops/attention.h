// The operands of Attention, which the converter needs too.
//
// With a count and two caches, which come together, the operator stores its T keys and values from
// position `count` on, and attends to all up to there. It leaves the count alone, and reads nothing
// that lies in a cache past count + T. A mask then has a column for each position of the context.
// If it is causal, it has T queries. Otherwise T may even be 0, which only reads the cache.
//
// In integers, one cache in the place of KeyCache holds the keys, the values and their scales, and
// the node's one size is the context. Bytes past count + T may be read, but change no result.
#pragma once

#include "kernels/attention_kernels.h"
#include "kernels/packing.h"
#include "runtime/core/ops/operator.h"

namespace rt::ops {

struct AttentionInput {
  enum : uint8_t { Query, Key, Value, Mask, Count, KeyCache, ValueCache };
};

// A cache is kept in the panels that the float product reads.

/// For keys [B, T, G, D]: [B, G, context / 16, D, 16].
inline Type key_cache_type(const Sizes& key, Size context) {
  const Size panel = kernels::kPanel;
  return {DType::Float32, {key[0], key[2], ceil_div(context, panel), key[3], panel}};
}

/// For values [B, T, G, E]: [B, G, E / 16, context, 16].
inline Type value_cache_type(const Sizes& value, Size context) {
  const Size panel = kernels::kPanel;
  return {DType::Float32, {value[0], value[2], ceil_div(value[3], panel), context, panel}};
}

/// For both in integers: [B, G, context, D + E + 12], with the context rounded up to a multiple of
/// 64, and D and E of 16. Only its size is meant: integer_attention.cpp lays out each group's
/// bytes.
inline Type integer_cache_type(const Sizes& key, const Sizes& value, Size context) {
  const auto padded = [](Size size, Size step) { return ceil_div(size, step) * step; };
  const Size bytes = padded(key[3], kernels::kPanel) + padded(value[3], kernels::kPanel) + 12;
  return {DType::UInt8, {key[0], key[2], padded(context, kernels::kKeyTile), bytes}};
}

}  // namespace rt::ops
