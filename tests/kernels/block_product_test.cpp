// Every kernel set against a plain loop over the formula of runtime/core/ops/blocks.h, bit for bit.
#include "kernels/drivers/block_product.h"

#include <doctest/doctest.h>

#include <algorithm>

#include "kernels/packed_blocks.h"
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

  /// Input i becomes `values[i % values.size()]`, and the second column gets the largest weights.
  BlockCase& with_inputs(const std::vector<float>& values) {
    for (size_t i = 0; i < sizes_.rows * sizes_.depth; ++i)
      x_.data()[i] = values[i % values.size()];
    std::fill_n(&weights_[sizes_.depth], sizes_.depth, static_cast<int8_t>(form_.limit));
    return *this;
  }
  BlockCase& with_input(size_t index, float value) {
    x_.data()[index] = value;
    return *this;
  }

  /// `plain` leaves out the bias and the residual.
  void check(bool plain = false) const {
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
      const float sum = total(i / columns, i % columns);
      expected.push_back(plain ? sum : sum + bias_[i % columns] + residual_[i]);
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
                                    .bias = plain ? nullptr : bias_.data(),
                                    .residual = plain ? nullptr : result.data(),
                                    .result = result.data()}};
        const auto stride = static_cast<size_t>(multiply_blocks_scratch(set, product));
        BlockProduct lone = product;
        lone.rows = 1;
        CHECK(multiply_blocks_scratch(set, lone) <= stride);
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
      if (!std::all_of(x + first, x + end, [](float v) { return std::isfinite(v); })) return kNan;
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

constexpr Form kQuantizingForms[] = {{8, 127}, {4, 7}, {4, 7, true}};

TEST_CASE("block products of whole blocks follow their formula for every height of strip") {
  for (const size_t block : {32, 64}) {
    for (const size_t rows : {1, 2, 3, 6, 7, 11, 14}) {
      for (const Form form : kQuantizingForms) {
        BlockCase({rows, 48 + rows % 2 * 5, 3 * block, block}, form).check(rows % 4 != 2);
      }
    }
  }
  // Enough rows to share them out among threads, and more columns than a lone row's tile.
  BlockCase({131, 32, 64, 32}, {8, 127}).check(true);
  BlockCase({1, 1045, 64, 64}, {8, 127}).check();
}

TEST_CASE("block products are exact for inputs at the ends of their range") {
  // Zero points of 0 and 255 with every input at the other end, and then ties.
  const std::vector<float> patterns[] = {{1},
                                         {-1},
                                         {1, -1},
                                         {0, 0, 0, 0, 0, 0, 0, 0, 1},
                                         {-127, 128, 0.5F, 1.5F, -0.5F},
                                         {127, 2.5F, -1.5F}};
  for (const std::vector<float>& values : patterns) {
    for (const size_t block : {size_t{64}, kMaxPackedBlock, kMaxPackedBlock + 16}) {
      for (const size_t rows : {1, 2}) {
        for (const Form form : kQuantizingForms) {
          BlockCase({rows, 32, 2 * block, block}, form).with_inputs(values).check(true);
        }
      }
    }
  }
}

TEST_CASE("a block that is not finite spoils only its own row") {
  for (const float value : {kNan, kInf, -kInf}) {
    for (const size_t rows : {1, 3}) {
      for (const Form form : kQuantizingForms) {
        BlockCase({rows, 16, 224, 32}, form).with_input(rows / 2 * 224 + 170, value).check(true);
      }
    }
  }
}

}  // namespace
}  // namespace rt::test
