#include "converter/quantize/matrices.h"

#include <dnnl.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "converter/error.h"

namespace rt::converter {
namespace {

void check_product(dnnl_status_t status) {
  if (status != dnnl_success) fail("oneDNN failed with status {}", static_cast<int>(status));
}

}  // namespace

void add_column_products(float factor, Matrix<const float> a, Matrix<const float> b, float* sums,
                         size_t stride) {
  if (a.rows == 0 || a.columns == 0 || b.columns == 0) return;
  check_product(dnnl_sgemm('T', 'N', a.columns, b.columns, a.rows, factor, a.data, a.stride, b.data,
                           b.stride, 1, sums, stride));
}

void add_products(Matrix<const float> a, Matrix<const float> b, float* sums, size_t stride) {
  if (a.rows == 0 || a.columns == 0 || b.columns == 0) return;
  check_product(dnnl_sgemm('N', 'N', a.rows, b.columns, a.columns, 1, a.data, a.stride, b.data,
                           b.stride, 1, sums, stride));
}

void add_lower_products(float factor, Matrix<const float> a, Matrix<const float> b, float* sums,
                        size_t stride) {
  constexpr size_t kBand = 384;
  for (size_t begin = 0; begin < a.columns; begin += kBand) {
    const size_t end = std::min(begin + kBand, a.columns);
    add_column_products(factor, {a.data + begin, a.rows, end - begin, a.stride},
                        {b.data, b.rows, end, b.stride}, sums + begin * stride, stride);
  }
}

bool factor_from_the_end(std::span<float> matrix, size_t size) {
  constexpr size_t kBand = 64;
  // The rows of one band before their division by the diagonal, that is, of D·L.
  std::vector<float> undivided(kBand * size);
  for (size_t end = size; end > 0;) {
    const size_t begin = end - std::min(end, kBand);
    for (size_t k = end; k-- > begin;) {
      float* row = &matrix[k * size];
      float* saved = &undivided[(k - begin) * size];
      // The later rows of the band have not been taken off this one yet.
      for (size_t later = k + 1; later < end; ++later) {
        const float share = matrix[later * size + k];
        const float* other = &undivided[(later - begin) * size];
        for (size_t j = 0; j <= k; ++j) row[j] -= share * other[j];
      }
      if (!(row[k] > 0 && std::isfinite(row[k]))) return false;
      std::copy_n(row, k, saved);
      for (size_t j = 0; j < k; ++j) row[j] /= row[k];
    }
    add_lower_products(-1, {&matrix[begin * size], end - begin, begin, size},
                       {undivided.data(), end - begin, begin, size}, matrix.data(), size);
    end = begin;
  }
  return true;
}

}  // namespace rt::converter
