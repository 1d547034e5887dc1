// Scaled dot-product attention: softmax(query × keyᵀ * scale + mask) × value for each head.
//
// A task packs one head's keys and values and then takes a few queries at a time, so its scratch is
// linear in the number of keys. Each query's result depends on no other query.
#pragma once

#include <cstddef>
#include <cstdint>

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
};

/// Bytes for each thread. It reads only the sizes.
uint64_t attention_scratch(const Attention& job);

/// The result must not be empty.
void attention(const Context& context, const Attention& job);

}  // namespace rt::kernels
