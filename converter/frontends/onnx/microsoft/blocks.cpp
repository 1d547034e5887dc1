// Weights of 2, 4 or 8 bits, with a scale for each block.
#include <algorithm>

#include "converter/frontends/onnx/operators.h"
#include "converter/ir/evaluate.h"
#include "converter/lower/blocks.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/indexing.h"
#include "converter/lower/quantization.h"
#include "converter/lower/shapes.h"
#include "kernels/drivers/block_product.h"
#include "kernels/packing.h"

namespace rt::converter::onnx {
namespace {

int read_bits(const Call& call) {
  const int64_t bits = call.integer("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) fail("its bits are {}, but must be 2, 4 or 8", bits);
  return static_cast<int>(bits);
}

int64_t read_size(const Call& call, std::string_view name, std::optional<int64_t> fallback = {}) {
  const int64_t size = call.integer(name, fallback);
  if (size < 1 || size > INT32_MAX) fail("its {} is {}, but must be a positive size", name, size);
  return size;
}

/// Spreads the numbers in each byte along the last axis, the low bits first.
Value unpack(Value bytes, int bits) {
  if (bits == 8) return bytes;
  std::vector<uint8_t> shifts;
  for (int shift = 0; shift < 8; shift += bits) shifts.push_back(static_cast<uint8_t>(shift));
  const Value shifted = binary(BinaryFunction::ShiftRight, unsqueeze(bytes, -1),
                               bytes.graph().constant(Constant({std::ssize(shifts)}, shifts)));
  Sizes shape = bytes.shape();
  const Size count = bytes.size(-1) * (8 / bits);
  shape.back() = count;
  return reshape(binary(BinaryFunction::And, shifted, scalar_like(bytes, (1 << bits) - 1)), shape);
}

/// The `count` elements of an operand, as T.
template <class T>
std::vector<T> elements_of(Value x, int64_t count, std::string_view name) {
  if (x.constant() == nullptr || x.shape().elements() != count) {
    fail("its {} must be a constant with {} elements", name, count);
  }
  const Constant all = converted(*x.constant(), converter::dtype_of<T>());
  return {all.as<T>().begin(), all.as<T>().end()};
}

/// The operands that make the weights [N, K] of MatMulNBits. They are unpacked in one go, since a
/// graph keeps the result of every step that it folds, and these are most of a language model.
class PackedWeights {
 public:
  explicit PackedWeights(const Call& call)
      : bits_(read_bits(call)),
        rows_(read_size(call, "N")),
        depth_(read_size(call, "K")),
        block_(read_size(call, "block_size")),
        blocks_((depth_ + block_ - 1) / block_),
        row_bytes_((blocks_ * block_ * bits_ + 7) / 8),
        bytes_(elements_of<uint8_t>(call.input(1), rows_ * row_bytes_, "weights")),
        scales_(elements_of<float>(call.input(2), rows_ * blocks_, "scales")),
        zeros_(scales_.size(), static_cast<float>(1 << (bits_ - 1))) {
    if (Value given = call.optional_input(3)) {
      given = lower::reshape_inferring(given, {rows_, -1});
      if (!is_float(given.dtype())) given = slice(unpack(given, bits_), 1, 0, blocks_);
      zeros_ = elements_of<float>(given, rows_ * blocks_, "zero points");
    }
    if (const Value given = call.optional_input(4)) {
      block_of_ = elements_of<int64_t>(slice(given, 0, 0, depth_), depth_, "g_idx");
      const auto [least, most] = std::ranges::minmax(block_of_);
      if (least < 0 || most >= blocks_) fail("its g_idx must be from 0 to {}", blocks_ - 1);
    }
  }

  /// Whether a BlockLinear can hold them, given whole zero points and blocks in order.
  bool fit_block_linear() const {
    return bits_ == 4 && block_ % kernels::kDepthStep == 0 && block_ <= kernels::kMaxBlock;
  }

  lower::BlockWeights integers() const {
    lower::BlockWeights weights = {
        Constant(DType::Int8, {rows_, depth_}), bits_, static_cast<int>(block_), scales_, {}};
    const std::span<int8_t> out = weights.values.as<int8_t>();
    for (int64_t n = 0; n < rows_; ++n) {
      for (int64_t k = 0; k < depth_; ++k) out[n * depth_ + k] = static_cast<int8_t>(at(n, k) - 8);
    }
    for (const float zero : zeros_) weights.zeros.push_back(static_cast<int8_t>(zero - 8));
    return weights;
  }

  Constant floats() const {
    Constant weights(DType::Float32, {rows_, depth_});
    const std::span<float> out = weights.as<float>();
    for (int64_t n = 0; n < rows_; ++n) {
      for (int64_t k = 0; k < depth_; ++k) {
        const int64_t own = n * blocks_ + (block_of_.empty() ? k / block_ : block_of_[k]);
        out[n * depth_ + k] = (static_cast<float>(at(n, k)) - zeros_[own]) * scales_[own];
      }
    }
    return weights;
  }

 private:
  int at(int64_t n, int64_t k) const {
    return (bytes_[n * row_bytes_ + k * bits_ / 8] >> (k * bits_ % 8)) & ((1 << bits_) - 1);
  }

  int bits_;
  int64_t rows_, depth_, block_, blocks_, row_bytes_;
  std::vector<uint8_t> bytes_;
  std::vector<float> scales_, zeros_;
  /// Empty where the blocks are in order.
  std::vector<int64_t> block_of_;
};

/// Rounds each block of the last axis to whole multiples of 1/127 of its largest magnitude.
Value round_blocks(Value x, int64_t block) {
  const Size depth = x.size(-1);
  const Size blocks = ceil_div(depth, block);
  const Value rows = lower::flatten_at(x, x.rank() - 1);
  const Value padded = pad(rows, {0, 0}, {0, blocks * block - depth}, scalar_like(x, 0));
  const Value split = reshape(padded, {rows.size(0) * blocks, block});
  const Value largest =
      lower::threshold(reduce(Reduction::Max, lower::abs(split), {1}, true), 0, 1);
  const Value rounded = unary(UnaryFunction::Round, split * (127 / largest)) * (largest / 127);
  return reshape(slice(reshape(rounded, padded.shape()), 1, 0, depth), x.shape());
}

Value matmul_nbits(const Call& call) {
  if (call.flag("weight_prepacked")) fail("its weights are packed for a GPU; export for the CPU");
  // ONNX Runtime has no int8 kernel for float zero points or for reordered blocks.
  const Value zeros = call.optional_input(3);
  const bool plain = !call.optional_input(4) && !(zeros && is_float(zeros.dtype()));
  const bool rounds = plain && call.integer("accuracy_level", 0) == 4;
  const PackedWeights weights(call);
  const Value x = call.input(0);
  const Value bias = call.optional_input(5);
  if (plain && weights.fit_block_linear()) {
    return lower::BlockMatrix(call.graph(), weights.integers())
        .linear({.inputs = {x, {}, bias}}, rounds);
  }
  return linear(rounds ? round_blocks(x, read_size(call, "block_size")) : x,
                call.graph().constant(weights.floats()), bias);
}

Value gather_blocks(const Call& call) {
  const Value data = call.input(0);
  const int axis = normalize_axis(call.integer("gather_axis", 0), data.rank());
  const int blocked = normalize_axis(call.integer("quantize_axis", 1), data.rank());
  const bool packed = call.element_type(0) == ElementType::UInt8;
  const int bits = packed ? read_bits(call) : 8;
  // Gathering first keeps the table small, where that leaves blocks and bytes whole.
  const bool early = axis != blocked && (bits == 8 || axis != data.rank() - 1);
  const Value indices = call.input(1);
  const auto rows = [&](Value x) { return early ? gather(x, indices, axis) : x; };

  const Value scales = rows(call.input(2));
  Value zeros = call.optional_input(3);
  if (zeros) {
    zeros = slice(unpack(rows(zeros), bits), -1, 0, scales.size(-1));
  } else if (packed) {
    zeros = scalar_like(data, 1 << (bits - 1));
  }
  const int moved = early && blocked > axis ? blocked + indices.rank() - 1 : blocked;
  const Value y = lower::dequantize_linear(unpack(rows(data), bits), scales, zeros, moved,
                                           read_size(call, "block_size", 128));
  return early ? y : gather(y, indices, axis);
}

}  // namespace

Operators microsoft_block_operators() {
  return {
      {"GatherBlockQuantized", gather_blocks, Inert{"bits"}},
      {"MatMulNBits", matmul_nbits, Inert{"accuracy_level"}},
  };
}

}  // namespace rt::converter::onnx
