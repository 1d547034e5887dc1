#include "kernels/generic/vector_table.h"

#include "kernels/selection.h"

#define RT_KERNEL(field, function) .field = has_kernel(#field) ? (function) : nullptr

namespace rt::kernels::RT_ISA {

extern const AttentionKernels kAttention;

extern constexpr VectorKernels kVector = {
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
    RT_KERNEL(reduce_rows, reduce_rows),
    RT_KERNEL(reduce_taps, reduce_taps),
    RT_KERNEL(find_extremes, find_extremes),
    RT_KERNEL(reduce_bytes, reduce_bytes),
    RT_KERNEL(reduce_byte_taps, reduce_byte_taps),
    RT_KERNEL(average_byte_taps, average_byte_taps),
    RT_KERNEL(softmax, softmax_rows),
    RT_KERNEL(layer_norm, layer_norm_rows),
    RT_KERNEL(interleave, interleave),
    RT_KERNEL(pack_panels, pack_panels),
    RT_KERNEL(pack_transposed, pack_transposed),
    RT_KERNEL(checksum, checksum_words),
    .attention = is_selected("Attention") ? &kAttention : nullptr,
};

}  // namespace rt::kernels::RT_ISA
