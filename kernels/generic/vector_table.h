// One set's entries of VectorKernels, which has their signatures and contracts.
#pragma once

#include <type_traits>

#include "kernels/vector_kernels.h"

namespace rt::kernels::RT_ISA {

#define RT_ENTRY(field) std::remove_pointer_t<decltype(VectorKernels::field)>
RT_ENTRY(unary) apply_unary;
RT_ENTRY(unary_rows) apply_unary_to_rows;
RT_ENTRY(binary) apply_binary;
RT_ENTRY(compare) compare_floats;
RT_ENTRY(binary_bytes) apply_binary_to_bytes;
RT_ENTRY(lookup) look_up_bytes;
RT_ENTRY(quantize) quantize_floats;
RT_ENTRY(dequantize) dequantize_bytes;
RT_ENTRY(range) find_range;
RT_ENTRY(dynamic_quantize) quantize_rows;
RT_ENTRY(add_block) add_block;
RT_ENTRY(unpack_nibbles) unpack_nibbles;
RT_ENTRY(dequantize_nibbles) dequantize_nibbles;
RT_ENTRY(reduce_rows) reduce_rows;
RT_ENTRY(reduce_taps) reduce_taps;
RT_ENTRY(find_extremes) find_extremes;
RT_ENTRY(reduce_bytes) reduce_bytes;
RT_ENTRY(reduce_byte_taps) reduce_byte_taps;
RT_ENTRY(average_byte_taps) average_byte_taps;
RT_ENTRY(softmax) softmax_rows;
RT_ENTRY(layer_norm) layer_norm_rows;
RT_ENTRY(interleave) interleave;
RT_ENTRY(pack_panels) pack_panels;
RT_ENTRY(pack_transposed) pack_transposed;
RT_ENTRY(checksum) checksum_words;
#undef RT_ENTRY

}  // namespace rt::kernels::RT_ISA
