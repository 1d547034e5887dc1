// One set's VectorKernels, as a value that another set can start from.
#pragma once

#include "kernels/generic/vector_table.h"
#include "kernels/selection.h"

// A set may borrow the kernels that have no fused multiply-add from the one that RT_LENDER names.
#if defined(RT_LENDER)
namespace rt::kernels::RT_LENDER {
decltype(RT_ISA::reduce_rows) reduce_rows;
decltype(RT_ISA::reduce_taps) reduce_taps;
decltype(RT_ISA::find_extremes) find_extremes;
decltype(RT_ISA::reduce_bytes) reduce_bytes;
decltype(RT_ISA::reduce_byte_taps) reduce_byte_taps;
decltype(RT_ISA::average_byte_taps) average_byte_taps;
decltype(RT_ISA::interleave) interleave;
decltype(RT_ISA::pack_panels) pack_panels;
decltype(RT_ISA::pack_transposed) pack_transposed;
decltype(RT_ISA::checksum_words) checksum_words;
}  // namespace rt::kernels::RT_LENDER
#else
#define RT_LENDER RT_ISA
#endif

namespace rt::kernels::RT_ISA {

extern const AttentionKernels kAttention;

#define RT_KERNEL(field, function) .field = has_kernel(#field) ? (function) : nullptr
consteval VectorKernels vector_entries() {
  return {
      RT_KERNEL(unary, apply_unary),
      .unary_rows = has_kernel("unary") ? apply_unary_to_rows : nullptr,
      RT_KERNEL(binary, apply_binary),
      RT_KERNEL(compare, compare_floats),
      RT_KERNEL(binary_bytes, apply_binary_to_bytes),
      RT_KERNEL(lookup, look_up_bytes),
      RT_KERNEL(quantize, quantize_floats),
      RT_KERNEL(dequantize, dequantize_bytes),
      RT_KERNEL(range, find_range),
      RT_KERNEL(dynamic_quantize, quantize_rows),
      RT_KERNEL(add_block, add_block),
      RT_KERNEL(unpack_nibbles, unpack_nibbles),
      RT_KERNEL(dequantize_nibbles, dequantize_nibbles),
      RT_KERNEL(reduce_rows, RT_LENDER::reduce_rows),
      RT_KERNEL(reduce_taps, RT_LENDER::reduce_taps),
      RT_KERNEL(find_extremes, RT_LENDER::find_extremes),
      RT_KERNEL(reduce_bytes, RT_LENDER::reduce_bytes),
      RT_KERNEL(reduce_byte_taps, RT_LENDER::reduce_byte_taps),
      RT_KERNEL(average_byte_taps, RT_LENDER::average_byte_taps),
      RT_KERNEL(softmax, softmax_rows),
      RT_KERNEL(layer_norm, layer_norm_rows),
      RT_KERNEL(interleave, RT_LENDER::interleave),
      RT_KERNEL(pack_panels, RT_LENDER::pack_panels),
      RT_KERNEL(pack_transposed, RT_LENDER::pack_transposed),
      RT_KERNEL(checksum, RT_LENDER::checksum_words),
      .attention = is_selected("Attention") ? &kAttention : nullptr,
  };
}
#undef RT_KERNEL

}  // namespace rt::kernels::RT_ISA
