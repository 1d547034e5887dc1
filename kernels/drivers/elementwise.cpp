#include "kernels/drivers/elementwise.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "kernels/drivers/integers.h"
#include "kernels/drivers/tiling.h"
#include "kernels/kernel_set.h"

namespace rt::kernels {
namespace {

/// Masks bits instead of branching, so that the compiler vectorizes the loop.
template <class Bits>
void select_piece(const Piece& piece, void* y) {
  const auto* condition = piece.input<uint8_t>(0);
  const auto* a = piece.input<std::byte>(1);
  const auto* b = piece.input<std::byte>(2);
  std::byte* to = static_cast<std::byte*>(y) + piece.first * sizeof(Bits);
  const size_t count = piece.count;
  for (size_t i = 0; i < count; ++i) {
    Bits yes;
    Bits no;
    std::memcpy(&yes, a + i * sizeof(Bits), sizeof(Bits));
    std::memcpy(&no, b + i * sizeof(Bits), sizeof(Bits));
    const auto mask = static_cast<Bits>(condition[i] != 0 ? -1 : 0);
    const auto chosen = static_cast<Bits>(no ^ ((yes ^ no) & mask));
    std::memcpy(to + i * sizeof(Bits), &chosen, sizeof(Bits));
  }
}

/// Attention's masks are made by this, and have the square of a text's length. `function` must be
/// And, Or, Xor or Equal.
void combine_truths(Binary function, const Piece& piece, uint8_t* y) {
  // The result where none, one or both of the operands hold.
  const uint8_t none = function == Binary::Equal ? 1 : 0;
  const uint8_t one = function == Binary::Or || function == Binary::Xor ? 1 : 0;
  const uint8_t both = function == Binary::Xor ? 0 : 1;
  const auto* a = piece.input<uint8_t>(0);
  const auto* b = piece.input<uint8_t>(1);
  const size_t count = piece.count;
  for (size_t i = 0; i < count; ++i) {
    const uint8_t left = a[i] != 0 ? 1 : 0;
    const uint8_t right = b[i] != 0 ? 1 : 0;
    y[i] = (none & ~(left | right)) | (one & (left ^ right)) | (both & left & right);
  }
}

/// As the table does that turns an int8 image into uint8.
bool only_flips_bits(const uint8_t* table) {
  uint8_t others = 0;
  for (size_t i = 0; i < 256; ++i) others |= table[i] ^ table[0] ^ static_cast<uint8_t>(i);
  return others == 0;
}

}  // namespace

void unary(const Context& context, Unary function, const Array& x, Interval bounds, void* y) {
  for_each_piece(context, {&x, 1}, [&](const Piece& piece) {
    if (x.type == Element::Float32) {
      context.kernels->vector->unary(function, piece.input<float>(0),
                                     static_cast<float*>(y) + piece.first, piece.count, bounds.min,
                                     bounds.max);
      return;
    }
    int64_t values[kPiece];
    widen(x.type, piece.inputs[0], 0, piece.count, values);
    apply_to_integers(function, x.type, values, piece.count);
    narrow(x.type, values, piece.count, y, piece.first);
  });
}

bool binary(const Context& context, Binary function, const Array& a, const Array& b,
            Interval bounds, void* y) {
  const VectorKernels& kernels = *context.kernels->vector;
  const Array inputs[] = {a, b};
  if (a.type == Element::Float32) {
    for_each_piece(context, inputs, [&](const Piece& piece) {
      const auto* left = piece.input<float>(0);
      const auto* right = piece.input<float>(1);
      if (is_comparison(function)) {
        kernels.compare(function, left, right, static_cast<uint8_t*>(y) + piece.first, piece.count);
      } else {
        kernels.binary(function, left, right, static_cast<float*>(y) + piece.first, piece.count,
                       bounds.min, bounds.max);
      }
    });
    return true;
  }
  if (a.type == Element::Bool && (function == Binary::And || function == Binary::Or ||
                                  function == Binary::Xor || function == Binary::Equal)) {
    for_each_piece(context, inputs, [&](const Piece& piece) {
      combine_truths(function, piece, static_cast<uint8_t*>(y) + piece.first);
    });
    return true;
  }
  std::atomic<bool> defined = true;
  for_each_piece(context, inputs, [&](const Piece& piece) {
    int64_t left[kPiece];
    int64_t right[kPiece];
    widen(a.type, piece.inputs[0], 0, piece.count, left);
    widen(a.type, piece.inputs[1], 0, piece.count, right);
    if (!apply_to_integers(function, a.type, left, right, piece.count)) defined = false;
    narrow(is_comparison(function) ? Element::Bool : a.type, left, piece.count, y, piece.first);
  });
  return defined;
}

bool fits_binary_bytes(Binary function, std::span<const ByteScale, 3> scales, Interval bounds) {
  const auto moderate = [](ByteScale of) { return of.scale >= 0x1p-30F && of.scale <= 0x1p30F; };
  return function <= Binary::Mul && bounds.min <= bounds.max &&
         std::ranges::all_of(scales, moderate);
}

void binary_bytes(const Context& context, Binary function, const Array& a, const Array& b,
                  std::span<const ByteScale, 3> scales, Interval bounds, uint8_t* y) {
  const Array inputs[] = {a, b};
  for_each_piece(context, inputs, [&](const Piece& piece) {
    context.kernels->vector->binary_bytes(function, piece.input<uint8_t>(0),
                                          piece.input<uint8_t>(1), y + piece.first, piece.count,
                                          scales.data(), bounds.min, bounds.max);
  });
}

void quantized_binary(const Context& context, Binary function, const Array& a, const Array& b,
                      std::span<const ByteScale, 3> scales, Interval bounds, uint8_t* y) {
  if (fits_binary_bytes(function, scales, bounds)) {
    binary_bytes(context, function, a, b, scales, bounds, y);
    return;
  }
  const VectorKernels& kernels = *context.kernels->vector;
  const Array inputs[] = {a, b};
  for_each_piece(context, inputs, [&](const Piece& piece) {
    alignas(32) float left[kPiece];
    alignas(32) float right[kPiece];
    kernels.dequantize(piece.input<uint8_t>(0), left, piece.count, scales[0]);
    kernels.dequantize(piece.input<uint8_t>(1), right, piece.count, scales[1]);
    kernels.binary(function, left, right, left, piece.count, bounds.min, bounds.max);
    if (!kernels.quantize(left, y + piece.first, piece.count, scales[2], false)) {
      context.non_finite.raise();
    }
  });
}

void select(const Context& context, const Array& condition, const Array& a, const Array& b,
            void* y) {
  const size_t size = bytes_of(a.type);
  const auto wide = size == 4 ? select_piece<uint32_t> : select_piece<uint64_t>;
  const auto narrow = size == 1 ? select_piece<uint8_t> : select_piece<uint16_t>;
  const Array inputs[] = {condition, a, b};
  for_each_piece(context, inputs,
                 [&](const Piece& piece) { (size >= 4 ? wide : narrow)(piece, y); });
}

void lookup(const Context& context, const uint8_t* x, size_t count, const uint8_t* table,
            uint8_t* y) {
  // Flipping is faster only where the compiler vectorizes it.
  const bool flips = tiling::kHasFastPaths && count >= kGrain && only_flips_bits(table);
  context.parallel_ranges(count, kGrain, [&](size_t begin, size_t end, std::byte*) {
    if (flips) {
      std::transform(x + begin, x + end, y + begin,
                     [bits = table[0]](uint8_t v) { return v ^ bits; });
    } else {
      context.kernels->vector->lookup(x + begin, table, y + begin, end - begin);
    }
  });
}

}  // namespace rt::kernels
