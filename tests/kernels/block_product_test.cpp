// Every kernel set against a plain loop over the formula of runtime/core/ops/blocks.h, bit for bit.
#include "kernels/drivers/block_product.h"

#include <doctest/doctest.h>

#include <algorithm>

#include "kernels/packing.h"
#include "tests/kernels/every_set.h"
#include "tests/kernels/runnable_sets.h"

namespace rt::test {
namespace {

using namespace kernels;

struct Sizes {
  size_t rows, columns, depth, block;
};

struct Form {
  int bits;
  /// The weights are from -limit - 1 to limit.
  int limit;
  bool zeros = false;
  bool quantize_input = true;
};

class BlockCase {
 public:
  BlockCase(Sizes sizes, Form form)
      : sizes_(sizes),
        form_(form),
        groups_((sizes.depth + sizes.block - 1) / sizes.block),
        x_(random_.reals(sizes.rows * sizes.depth, -1, 3)),
        bias_(random_.reals(sizes.columns)),
        residual_(random_.reals(sizes.rows * sizes.columns)),
        scales_(random_.reals((sizes.columns + 15) / 16 * 16 * groups_)),
        zeros_(random_.integers<int8_t>(scales_.size(), form.zeros ? -8 : 0, form.zeros ? 7 : 0)),
        weights_(
            random_.integers<int8_t>(sizes.columns * sizes.depth, -form.limit - 1, form.limit)) {
    // The largest sums, and a block of zeros.
    std::fill_n(weights_.begin(), sizes.depth, static_cast<int8_t>(-form.limit - 1));
    if (sizes.depth > sizes.block) std::fill_n(x_.data(), sizes.block, 0.0F);
  }

  void check() const {
    const auto [rows, columns, depth, block] = sizes_;
    INFO(sizes_.rows, " x ", sizes_.columns, " x ", sizes_.depth, " in blocks of ", sizes_.block,
         ", limit ", form_.limit);
    const Guarded<uint8_t> packed(packed_nk16n4k_bytes(columns, depth) * form_.bits / 8);
    if (form_.bits == 4) {
      pack_nk16n4k4b(weights_.data(), columns, depth, packed.data());
    } else {
      pack_nk16n4k(weights_.data(), columns, depth, reinterpret_cast<int8_t*>(packed.data()));
    }
    const BlockMatrix matrix{
        packed.data(), form_.bits,     headroom_of(weights_.data(), columns, depth), depth,
        block,         scales_.data(), form_.zeros ? zeros_.data() : nullptr};
    std::vector<float> row(depth);
    std::vector<float> expected;
    matrix.dequantize_row(columns - 1, row.data());
    expected.reserve(depth);
    for (size_t k = 0; k < depth; ++k) expected.push_back(real_weight(columns - 1, k));
    check_same(row, expected);

    expected.clear();
    for (size_t i = 0; i < rows * columns; ++i) {
      expected.push_back(total(i / columns, i % columns) + bias_[i % columns] + residual_[i]);
    }
    for (const KernelSet& set : runnable_sets()) {
      for (const size_t threads : {1, 3}) {
        INFO(doctest::String(set.name), " on ", threads, " threads");
        const Guarded<float> result(residual_);
        const BlockProduct product{x_.data(),
                                   rows,
                                   form_.quantize_input,
                                   matrix,
                                   {.channels = columns,
                                    .bias = bias_.data(),
                                    .residual = result.data(),
                                    .result = result.data()}};
        const auto stride = static_cast<size_t>(multiply_blocks_scratch(set, product));
        const GuardedBytes scratch(threads * stride);
        std::memset(scratch.data(), 0xFF, threads * stride);
        multiply_blocks({&set, threads, pretend_threads, nullptr, scratch.data(), stride}, product);
        check_same(result.values(), expected);
      }
    }
  }

 private:
  size_t group_of(size_t n, size_t k) const {
    return (n / 16 * groups_ + k / sizes_.block) * 16 + n % 16;
  }
  int weight(size_t n, size_t k) const {
    return weights_[n * sizes_.depth + k] - zeros_[group_of(n, k)];
  }
  float real_weight(size_t n, size_t k) const {
    return static_cast<float>(weight(n, k)) * scales_[group_of(n, k)];
  }

  float total(size_t row, size_t n) const {
    const float* x = &x_[row * sizes_.depth];
    float sum = 0;
    if (!form_.quantize_input) {
      for (size_t k = 0; k < sizes_.depth; ++k) sum = std::fma(x[k], real_weight(n, k), sum);
      return sum;
    }
    for (size_t first = 0; first < sizes_.depth; first += sizes_.block) {
      const size_t end = std::min(first + sizes_.block, sizes_.depth);
      const float low = std::min(*std::min_element(x + first, x + end), 0.0F);
      const float high = std::max(*std::max_element(x + first, x + end), 0.0F);
      if (low == high) continue;
      const float scale = form_.bits == 4 ? std::max(-low, high) / 127 : (high - low) / 255;
      const int zero = form_.bits == 4 ? 128 : static_cast<int>(std::rint(-low / scale));
      int products = 0;
      for (size_t k = first; k < end; ++k) {
        const int q = std::clamp(static_cast<int>(std::rint(x[k] * (1 / scale))) + zero, 0, 255);
        products += (q - zero) * weight(n, k);
      }
      sum = std::fma(static_cast<float>(products), scales_[group_of(n, first)] * scale, sum);
    }
    return sum;
  }

  Random random_;
  Sizes sizes_;
  Form form_;
  size_t groups_;
  Guarded<float> x_, bias_;
  std::vector<float> residual_;
  Guarded<float> scales_;
  Guarded<int8_t> zeros_;
  std::vector<int8_t> weights_;
};

TEST_CASE("block products follow their formula for every headroom, width and tail") {
  std::vector<Sizes> all = {{1, 400, 576, 64},
                            {70, 81, 100, 32},
                            {130, 17, 48, 16},
                            {1, 20, 1100, 1024},
                            {5, 20, 2100, 2048}};
  for (size_t rows = 1; rows <= 18; ++rows) all.push_back({rows, 4 * rows - 3, 9 * rows, 48});
  for (size_t depth = 1; depth <= 33; ++depth) all.push_back({1 + depth % 2, depth, depth, 16});
  for (const Sizes& sizes : all) {
    for (const Form form : {Form{8, 127}, Form{8, 63}, Form{8, 31}, Form{8, 15}, Form{4, 7},
                            Form{4, 7, true}, Form{4, 7, true, false}}) {
      BlockCase(sizes, form).check();
    }
  }
}

}  // namespace
}  // namespace rt::test
