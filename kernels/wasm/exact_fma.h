// A fused multiply-add for hosts that have none.
#pragma once

#include <wasm_simd128.h>

namespace rt::kernels {

/// a * b + c in four lanes of floats, rounded once. At some 300 bytes, it is too long to inline in
/// the hundreds of places that need it.
[[gnu::const]] v128_t exact_fma(v128_t a, v128_t b, v128_t c);

}  // namespace rt::kernels
