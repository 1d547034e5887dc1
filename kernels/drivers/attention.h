// Scaled dot-product attention: softmax(query × keyᵀ * scale + mask) × value for each head.
//
// A task takes a few queries at a time against one group's packed keys and values, so its scratch
// is linear in the number of keys. A query's result depends on no other query, and on no key or
// value that it does not see. So a causal sequence gives the same bits however it is cut into runs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "kernels/context.h"

namespace rt::kernels {

/// Dense rows of floats, one for each batch entry, head and position. Strides count floats, and may
/// be 0 in an input.
template <class T>
struct HeadRows {
  T* data = nullptr;
  size_t batch_stride = 0, head_stride = 0, row_stride = 0;

  T* at(size_t batch, size_t head, size_t row) const {
    return data + batch * batch_stride + head * head_stride + row * row_stride;
  }
};

/// Packed keys and values, for each batch entry and group.
struct KeyValueCache {
  /// [capacity / 16][key_size][16] and [value_size / 16][capacity][16], both rounded up.
  float *keys = nullptr, *values = nullptr;
  size_t capacity = 0;
  /// How many positions hold something. The rest may be any bytes.
  size_t filled = 0;
  /// For integer_attention(), in place of the floats. Each group has integer_cache_bytes() for each
  /// position of the capacity, rounded up to whole tiles of 64.
  std::byte* integers = nullptr;
};

struct Attention {
  size_t batch = 1, queries = 1, keys = 1;
  /// Each of the `groups` heads of keys and values serves heads / groups neighbouring heads.
  size_t heads = 1, groups = 1;
  size_t key_size = 1, value_size = 1;
  HeadRows<const float> query, key, value;
  /// A row of `keys` elements for each query, or no data.
  HeadRows<const float> mask;
  HeadRows<float> result;
  float scale = 1;
  /// Whether a query whose scores are all -infinity gives zeros instead of NaN.
  bool zero_masked_rows = false;
  /// Whether a query sees no key after its own. The last query goes with the last key, and there
  /// are at least as many keys as queries.
  bool causal = false;
  /// If not 0, a causal query sees only this many keys.
  size_t span = 0;
  /// The keys and values are appended to it, and must fit. The queries then see all that it holds.
  std::optional<KeyValueCache> cache = std::nullopt;

  /// The keys, with those that the cache held before.
  size_t length() const { return cache ? cache->filled + keys : keys; }
};

/// Bytes for each thread. It reads only the sizes.
uint64_t attention_scratch(const Attention& job);

/// The result must not be empty.
void attention(const Context& context, const Attention& job);

/// The largest key whose integer sums, and the offsets that they need, are sure to be exact.
inline constexpr size_t kMaxIntegerKeySize = 32768;

/// A key and a value, each padded to a multiple of 16, and three floats.
constexpr uint64_t integer_cache_bytes(uint64_t key_size, uint64_t value_size) {
  return (key_size + 15) / 16 * 16 + (value_size + 15) / 16 * 16 + 3 * sizeof(float);
}

/// The same with both products in int8, for keys that are not empty. A value that is not finite
/// makes NaN of the whole result of each query that sees it.
uint64_t integer_attention_scratch(const Attention& job);
void integer_attention(const Context& context, const Attention& job);

}  // namespace rt::kernels
