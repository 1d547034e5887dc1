// All integer types and Bool share one implementation: widen to int64, compute, and narrow with
// wrap-around. A uint64 keeps its bits.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/functions.h"

namespace rt::kernels {

/// Reads the elements from index `first` on. Any Bool byte but 0 gives 1.
void widen(Element type, const void* x, size_t first, size_t count, int64_t* values);
/// Writes the elements from index `first` on. Any value but 0 gives the Bool 1.
void narrow(Element type, const int64_t* values, size_t count, void* y, size_t first);

/// The ends of the type's range, widened.
int64_t lowest_of(Element type);
int64_t highest_of(Element type);

inline bool is_less(Element type, int64_t a, int64_t b) {
  return type == Element::UInt64 ? static_cast<uint64_t>(a) < static_cast<uint64_t>(b) : a < b;
}

/// For the functions from Identity to Round.
void apply_to_integers(Unary function, Element type, int64_t* values, size_t count);

/// a = function(a, b). Returns false if that divided by zero, as 0 to a negative power does. A
/// shift by the type's width or more, or by a negative amount, moves every bit out: it gives 0,
/// or -1 where a negative number moves right.
[[nodiscard]] bool apply_to_integers(Binary function, Element type, int64_t* a, const int64_t* b,
                                     size_t count);

}  // namespace rt::kernels
