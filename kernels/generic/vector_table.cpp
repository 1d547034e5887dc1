#include "kernels/generic/vector_table.h"

namespace rt::kernels::RT_ISA {

extern constexpr VectorKernels kVector = {
    .unary = apply_unary,
    .binary = apply_binary,
    .compare = compare_floats,
    .lookup = look_up_bytes,
    .quantize = quantize_floats,
    .dequantize = dequantize_bytes,
    .range = find_range,
    .dynamic_quantize = quantize_rows,
    .reduce_rows = reduce_rows,
    .reduce_taps = reduce_taps,
    .find_extremes = find_extremes,
    .reduce_bytes = reduce_bytes,
    .reduce_byte_taps = reduce_byte_taps,
    .average_byte_taps = average_byte_taps,
    .softmax = softmax_rows,
    .layer_norm = layer_norm_rows,
    .pack_panels = pack_panels,
    .pack_transposed = pack_transposed,
};

}  // namespace rt::kernels::RT_ISA
