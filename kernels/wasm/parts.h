// Loads and stores of 1 to 16 bytes. Kernels have many places that need one and seldom reach them,
// so they are not inlined.
#pragma once

#include <wasm_simd128.h>

#include <cstddef>

namespace rt::kernels {

/// The other lanes are zero.
v128_t load_some_bytes(const void* from, size_t count);
void store_some_bytes(void* to, v128_t x, size_t count);

}  // namespace rt::kernels
