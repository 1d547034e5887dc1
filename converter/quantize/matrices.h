// The heavy arithmetic behind error feedback, on oneDNN. Its last bits depend on the kind of CPU.
#pragma once

#include <cstddef>
#include <span>

namespace rt::converter {

/// Part of a matrix whose rows lie `stride` elements apart.
template <class T>
struct Matrix {
  T* data = nullptr;
  size_t rows = 0, columns = 0, stride = 0;
};

/// sums += factor · aᵀ·b
void add_column_products(float factor, Matrix<const float> a, Matrix<const float> b, float* sums,
                         size_t stride);

/// sums += a·b
void add_products(Matrix<const float> a, Matrix<const float> b, float* sums, size_t stride);

/// As add_column_products() for a square result, of which it may leave out what lies above the
/// diagonal.
void add_lower_products(float factor, Matrix<const float> a, Matrix<const float> b, float* sums,
                        size_t stride);

/// Factors a symmetric matrix [size, size] as Lᵀ·D·L, with L lower triangular and ones on its
/// diagonal, and leaves D on the diagonal and L below it. False unless it is positive definite.
bool factor_from_the_end(std::span<float> matrix, size_t size);

}  // namespace rt::converter
