// The steps of attention in int8 around its two integer products. drivers/integer_attention.cpp
// has the method.
#pragma once

#include <cstddef>
#include <cstdint>

namespace rt::kernels {

/// This many keys, counted from the first, share the scale of a query's softmax weights.
inline constexpr size_t kKeyTile = 64;
/// A sum or a maximum over keys is kept in this many parts, and key i goes to part i % 16.
inline constexpr size_t kKeyParts = 16;

/// Up to 16 keys or queries. Each is padded with zeros to a multiple of 16, multiplied by Hadamard
/// matrices of ±1 whose order is the largest power of two that divides that size, and quantized
/// symmetrically. One that is not finite gets the scale NaN.
struct KeyRows {
  const float* const* rows;
  size_t count, size;
  /// 0 or 16.
  int headroom;
  /// At the first row's column of an NK16n4k panel.
  int32_t* panel;
  /// For each row: its scale, and what an input of 128 adds to its scaled sum, negated.
  float *scales, *offsets;
  /// For 16 padded rows.
  float* room;
};

/// Neighbouring values within one tile, each quantized symmetrically with a scale of its own.
struct ValueRows {
  const float* x;
  size_t stride, count, size;
  /// The largest magnitude to give.
  float limit;
  /// NK16n4k with a depth of kKeyTile, of which the rows before `first` are kept.
  int32_t* panels;
  size_t first;
  float* scales;
};

/// What is known about one query in one head.
struct QueryRow {
  /// It sees the keys from `begin` up to, but without, `end`.
  size_t begin, end;
  /// Indexed by key. May be null.
  const float* mask;
  /// Of its products with the keys, and of its weights in the present tile.
  float score_scale, weight_scale;
  /// What to subtract from its scores.
  float top;
};

/// Some queries against the keys from `first` on. They are a multiple of 16, and lie in one tile.
struct ScoreTile {
  QueryRow* rows;
  size_t row_count, first, keys;
  /// At key `first`, in rows of kKeyTile.
  float* scores;
  /// [row_count][kKeyParts]
  float* parts;
};

struct AttentionKernels {
  void (*quantize_keys)(const KeyRows&);
  void (*quantize_values)(const ValueRows&);
  /// Turns dense integer sums into the scores of the keys that each row sees, and raises `parts` to
  /// them. It may skip a NaN there. The scales and offsets are indexed by key.
  void (*score)(const ScoreTile&, const int32_t* sums, const float* scales, const float* offsets);
  /// For a tile from its start. Adds exp(score - top) to `parts`, and quantizes its product with
  /// each value's scale into rows of kKeyTile `weights`. It overwrites the scores.
  void (*weigh)(const ScoreTile&, const float* value_scales, uint8_t* weights);
  /// totals += sums * weight_scale, for dense sums with a multiple of 16 columns.
  void (*add_values)(const QueryRow* rows, size_t row_count, const int32_t* sums, size_t columns,
                     float* totals, size_t stride);
  /// y = x * factor.
  void (*scale)(const float* x, float factor, size_t count, float* y);
};

}  // namespace rt::kernels
