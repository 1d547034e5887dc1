// What a set with routes of its own defines; see own_route.h.
#pragma once

#include "kernels/own_route.h"

namespace rt::kernels::RT_ISA {

size_t convolution_scratch_bytes(const QuantizedProduct& product);
void convolve(const QuantizedProduct& product, std::byte* scratch);

size_t depthwise_scratch_bytes(const QuantizedProduct& product);
void convolve_depthwise(const QuantizedProduct& product, std::byte* scratch);

extern const OwnRoute kConvolution;
extern const OwnRoute kDepthwise;

}  // namespace rt::kernels::RT_ISA
