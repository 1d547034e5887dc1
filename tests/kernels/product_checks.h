// Makes products at random, and checks every kernel set against a plain loop over the formula of
// runtime/core/ops/product.h, bit for bit.
#pragma once

#include <limits>

#include "tests/kernels/product_case.h"

namespace rt::test {

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

std::vector<uint8_t> expected_result(const ProductCase& c);
void check_all_sets(const ProductCase& c);

/// Cuts the weights down to a headroom, which leaves many lanes exactly at its bound.
void impose_headroom(ProductCase& c, int headroom);

/// Switches each term of the formula on or off by chance. The weights must not change afterwards.
void add_random_output_stage(Random& random, ProductCase& c);
/// An output stage as the converter writes it for bytes, with the result's scale folded in.
void add_byte_output_stage(Random& random, ProductCase& c);

kernels::WindowAxis random_axis(Random& random);
ProductCase random_matrices(Random& random, bool integer, size_t m, size_t n, size_t k);

}  // namespace rt::test
