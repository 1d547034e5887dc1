// Integers go through int64, and floats through double, which holds all the other float types.
#include "kernels/drivers/cast.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "kernels/drivers/half.h"
#include "kernels/drivers/integers.h"
#include "kernels/kernel_set.h"
#include "kernels/vector_kernels.h"

namespace rt::kernels {
namespace {

bool is_float(Element type) { return type == Element::Float32 || type >= Element::Float16; }

void read_floats(Element type, const Piece& piece, double* values) {
  if (type == Element::Float32) {
    std::copy_n(piece.input<float>(0), piece.count, values);
  } else if (type == Element::Float64) {
    std::copy_n(piece.input<double>(0), piece.count, values);
  } else {
    const Half half(type);
    for (size_t i = 0; i < piece.count; ++i) values[i] = half.decode(piece.input<uint16_t>(0)[i]);
  }
}

void write_floats(Element type, const double* values, size_t count, void* y, size_t first) {
  if (type == Element::Float32) {
    for (size_t i = 0; i < count; ++i) {
      static_cast<float*>(y)[first + i] = static_cast<float>(values[i]);
    }
  } else if (type == Element::Float64) {
    // CPUs disagree about the sign and payload of a NaN.
    for (size_t i = 0; i < count; ++i) {
      static_cast<double*>(y)[first + i] =
          std::isnan(values[i]) ? std::numeric_limits<double>::quiet_NaN() : values[i];
    }
  } else {
    const Half half(type);
    for (size_t i = 0; i < count; ++i) {
      static_cast<uint16_t*>(y)[first + i] = half.encode(values[i]);
    }
  }
}

double integer_to_float(Element from, int64_t value, Element to) {
  const bool negative = is_less(from, value, 0);
  uint64_t magnitude = negative ? -static_cast<uint64_t>(value) : static_cast<uint64_t>(value);
  if (magnitude >> 53 == 0) return static_cast<double>(value);
  // Two roundings could differ from one, so the bits that a double would lose become one sticky
  // bit.
  if (to != Element::Float64 && (magnitude & 0x7FF) != 0) magnitude = (magnitude >> 11 | 1) << 11;
  return negative ? -static_cast<double>(magnitude) : static_cast<double>(magnitude);
}

void floats_to_integers(const double* values, size_t count, Element type, int64_t* integers) {
  const int64_t lowest = lowest_of(type);
  const int64_t highest = highest_of(type);
  const auto low = static_cast<double>(lowest);
  const auto high = static_cast<double>(static_cast<uint64_t>(highest));
  for (size_t i = 0; i < count; ++i) {
    const double value = values[i];
    if (type == Element::Bool) {
      integers[i] = value != 0 ? 1 : 0;
    } else if (value >= high) {
      integers[i] = highest;
    } else if (value >= 0x1p63) {
      integers[i] = static_cast<int64_t>(static_cast<uint64_t>(value));
    } else if (value > low) {
      integers[i] = static_cast<int64_t>(value);
    } else {
      integers[i] = value <= low ? lowest : 0;
    }
  }
}

void cast_piece(Element from, const Piece& piece, Element to, void* y) {
  int64_t integers[kPiece];
  double floats[kPiece];
  if (is_float(from)) {
    read_floats(from, piece, floats);
    if (!is_float(to)) floats_to_integers(floats, piece.count, to, integers);
  } else {
    widen(from, piece.inputs[0], 0, piece.count, integers);
    for (size_t i = 0; is_float(to) && i < piece.count; ++i) {
      floats[i] = integer_to_float(from, integers[i], to);
    }
  }
  if (is_float(to)) {
    write_floats(to, floats, piece.count, y, piece.first);
  } else {
    narrow(to, integers, piece.count, y, piece.first);
  }
}

}  // namespace

void cast(const Context& context, const Array& x, Element type, void* y) {
  const VectorKernels& kernels = *context.kernels->vector;
  for_each_piece(context, {&x, 1}, [&](const Piece& piece) {
    if (!is_float(x.type) && !is_float(type) && type != Element::Bool &&
        bytes_of(x.type) == bytes_of(type)) {
      const size_t width = bytes_of(type);
      std::memmove(static_cast<std::byte*>(y) + piece.first * width, piece.inputs[0],
                   piece.count * width);
    } else if (x.type == Element::UInt8 && type == Element::Float32) {
      kernels.dequantize(piece.input<uint8_t>(0), static_cast<float*>(y) + piece.first, piece.count,
                         {1, 0});
    } else if (x.type == Element::Int8 && type == Element::Float32) {
      std::copy_n(piece.input<int8_t>(0), piece.count, static_cast<float*>(y) + piece.first);
    } else if (x.type == Element::Float32 && type == Element::UInt8) {
      float whole[kPiece];
      kernels.unary(Unary::Floor, piece.input<float>(0), whole, piece.count, 0, 255);
      kernels.quantize(whole, static_cast<uint8_t*>(y) + piece.first, piece.count, {1, 0}, false);
    } else {
      cast_piece(x.type, piece, type, y);
    }
  });
}

}  // namespace rt::kernels
