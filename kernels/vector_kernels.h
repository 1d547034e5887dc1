// The kernels that work along a row. None has state, scratch or threads, and none touches memory
// past its operands. An output may be the very same memory as an input of its size and type.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/block_panel.h"
#include "kernels/functions.h"

namespace rt::kernels {

/// A uint8 q stands for (q - zero_point) * scale.
struct ByteScale {
  float scale;
  int32_t zero_point;
};

/// Which elements meet in each result of a pool, or of a reduction along an axis that is not the
/// last. Result [o][c] takes `o * output_stride + y * y_stride + x * x_stride + c` for each y, and
/// within it each x, in ascending order.
struct Taps {
  size_t outputs, output_stride;
  size_t height, y_stride;
  size_t width, x_stride;
  size_t channels;
};

/// The most uint8 whose sum an int32 is sure to hold.
inline constexpr size_t kMaxByteSum = INT32_MAX / 255;

/// y = clamp(function(x), min, max) for the rows of a tile.
struct UnaryRows {
  const float* x;
  float* y;
  size_t x_stride, y_stride;
  size_t rows, count;
  float min, max;
};

/// y = softmax(x * scale + mask) for each row. A weight below 2^-126.5 of the largest becomes 0.
struct SoftmaxRows {
  const float* x;
  float* y;
  /// From row to row of both x and y.
  size_t stride;
  size_t rows, count;
  float scale;
  /// May be null.
  const float* mask;
  size_t mask_stride;
  bool logarithm;
  /// Whether a row that is all -infinity gives zeros instead of NaN.
  bool zero_masked_rows;
};

/// y = (x - mean) / sqrt(variance + epsilon) * gain + bias for each dense row.
struct LayerNormRows {
  const float* x;
  float* y;
  size_t rows, count;
  /// Either may be null.
  const float *gain, *bias;
  float epsilon;
  /// Without this the mean counts as 0.
  bool centered;
};

/// Quantizes each dense row as ONNX's DynamicQuantizeLinear does a tensor. A row of zeros gets
/// the scale 1, and one with a NaN or an infinity the scale NaN and values of 0.
struct DynamicRows {
  const float* x;
  uint8_t* y;
  size_t rows, count;
  /// One for each row.
  float* scales;
  uint8_t* zero_points;
  bool divide;
};

inline constexpr size_t kLeastInterleaved = 32;
inline constexpr size_t kChecksumLanes = 64;

struct AttentionKernels;

struct VectorKernels {
  /// y = clamp(function(x), min, max). A NaN stays a NaN.
  void (*unary)(Unary function, const float* x, float* y, size_t count, float min, float max);
  void (*unary_rows)(Unary function, const UnaryRows&);
  /// As unary, for the functions from Add to Prelu.
  void (*binary)(Binary function, const float* a, const float* b, float* y, size_t count, float min,
                 float max);
  /// Gives 0 or 1, for Equal, Less and LessEqual.
  void (*compare)(Binary function, const float* a, const float* b, uint8_t* y, size_t count);
  /// What dequantize, binary and quantize give one after another, for Add, Sub and Mul. The scales,
  /// of a, b and y, lie between 2^-30 and 2^30, and min is at most max.
  void (*binary_bytes)(Binary function, const uint8_t* a, const uint8_t* b, uint8_t* y,
                       size_t count, const ByteScale* scales, float min, float max);
  /// y = table[x].
  void (*lookup)(const uint8_t* x, const uint8_t* table, uint8_t* y, size_t count);

  /// y = clamp(rne(x / scale or x * (1 / scale)) + zero_point), where NaN gives the zero point.
  /// Tells whether every x was finite.
  bool (*quantize)(const float* x, uint8_t* y, size_t count, ByteScale to, bool divide);
  void (*dequantize)(const uint8_t* x, float* y, size_t count, ByteScale from);
  /// Writes the least and the greatest of 0 and the elements; both are NaN unless all are finite.
  void (*range)(const float* x, size_t count, float* low, float* high);
  void (*dynamic_quantize)(const DynamicRows&);

  /// Adds block `index` to the totals, given the integer products of all the rows with it, which
  /// are as far apart as the totals.
  void (*add_block)(const BlockRows&, const BlockPanel&, size_t index, const int32_t* sums,
                    BlockTotals);
  /// Writes weights of four bits, less their zero points, as NK16n4k. They have a headroom of 16.
  void (*unpack_nibbles)(const BlockPanel&, int8_t* bytes);
  /// Writes the floats that they stand for, as NK16n.
  void (*dequantize_nibbles)(const BlockPanel&, float* floats);

  /// Reduces each dense row, from Sum to Product. Element i goes to partial result i % 16, and
  /// those are combined by halves: 0 with 8, then 0 with 4, and so on. Max and Min keep a NaN.
  void (*reduce_rows)(Reduction, const float* x, size_t rows, size_t count, float* y);
  /// One chain for each result, from Sum to Product. Only Mean reads the divisor.
  void (*reduce_taps)(Reduction, const float* x, const Taps&, float divisor, float* y);
  /// ArgMax or ArgMin down each of `columns` columns of `count` > 0 elements. The first NaN wins.
  void (*find_extremes)(Reduction, const float* x, size_t count, size_t stride, size_t columns,
                        int64_t* y);
  /// Sum (of at most kMaxByteSum elements), Max or Min.
  int32_t (*reduce_bytes)(Reduction, const uint8_t* x, size_t count);
  /// Max or Min.
  void (*reduce_byte_taps)(Reduction, const uint8_t* x, const Taps&, uint8_t* y);
  /// y = clamp(rne(float(the sum of x - from_zero) * multiplier) + to_zero), over at most
  /// kMaxByteSum taps.
  void (*average_byte_taps)(const uint8_t* x, const Taps&, int32_t from_zero, float multiplier,
                            int32_t to_zero, uint8_t* y);

  void (*softmax)(const SoftmaxRows&);
  void (*layer_norm)(const LayerNormRows&);

  /// Transposes from 2 to 4 rows, `stride` bytes apart, of at least kLeastInterleaved elements of
  /// 1 or 4 bytes, into a dense y. A program may leave this out.
  void (*interleave)(const std::byte* x, ptrdiff_t stride, size_t rows, size_t count,
                     size_t element_bytes, std::byte* y);
  /// Copies a matrix [depth, columns], whose rows are `stride` apart, to zero-padded panels
  /// [columns / 16][depth][16].
  void (*pack_panels)(const float* x, size_t stride, size_t depth, size_t columns, float* panels);
  /// The same from its transpose, [columns, depth].
  void (*pack_transposed)(const float* x, size_t stride, size_t depth, size_t columns,
                          float* panels);

  /// Mixes word i into lane i % kChecksumLanes, in order of i. In wrapping unsigned arithmetic,
  /// p = (lane + word) * 0x9e3779b1, and the lane becomes p ^ (p >> 15).
  void (*checksum)(const int32_t* x, size_t count, int32_t* lanes);

  /// For attention in int8.
  const AttentionKernels* attention;
};

}  // namespace rt::kernels
