// Choosing elements by rank. The order is total, so results depend on nothing but the data: NaN is
// above every number, the two zeros are equal, and of equal elements the first comes first.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/context.h"
#include "kernels/functions.h"

namespace rt::kernels {

/// The k largest or smallest elements of each row, in order. Takes Float32 or integers.
struct TopK {
  Element type;
  bool largest;
  /// 0 < k <= length <= INT32_MAX.
  size_t rows, length, k;
  const void* x;
  void* values;
  int64_t* indices;
};
uint64_t scratch_bytes(const TopK& job);
void top_k(const Context& context, const TopK& job);

/// For each batch and class, goes through the boxes from the best score down, and keeps each one
/// whose intersection over union with every box kept before is at most `overlap`.
struct Suppression {
  /// most <= boxes <= INT32_MAX.
  size_t batches, classes, boxes, most;
  /// [batches, boxes, 4]: two opposite corners.
  const float* corners;
  /// [batches, classes, boxes].
  const float* scores;
  float overlap;
  /// A score that is at most this, or is NaN, is left out. A threshold of NaN lets all numbers in.
  float threshold;
  /// [batches * classes * most, 3]: batch, class and box.
  int64_t* kept;
};
uint64_t scratch_bytes(const Suppression& job);
/// Gives the number of rows that it kept. The others become zeros.
size_t suppress(const Context& context, const Suppression& job);

}  // namespace rt::kernels
