// The operands of Attention, which the converter needs too.
//
// With a count and two caches, which come together, the operator must be causal and have no mask.
// It stores its T keys and values from position `count` on, and attends to all up to there. It
// leaves the count alone, and reads nothing that lies in a cache past count + T.
#pragma once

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

}  // namespace rt::ops
