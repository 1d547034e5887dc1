// Vectors whose length is known only at run time, for the integer kernels. Each lane is an output
// channel, and `vl` says how many are in use.
//
// The types of the intrinsics have no size, so no array or class can hold them. A kernel keeps its
// sums in a pack of parameters instead, with one for each row.
#pragma once

#include <riscv_vector.h>

#include <cstddef>
#include <cstdint>
#include <utility>

#include "kernels/inline.h"

namespace rt::kernels::RT_ISA {

/// The operations that cannot tell from their operands how many registers make a vector of int32.
template <int kRegisters>
struct Group;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define RT_GROUP(registers, words, halves, bytes)                              \
  template <>                                                                  \
  struct Group<registers> {                                                    \
    RT_INLINE static size_t lanes() { return __riscv_vsetvlmax_e32##words(); } \
    RT_INLINE static auto repeat(int32_t x, size_t vl) {                       \
      return __riscv_vmv_v_x_i32##words(x, vl);                                \
    }                                                                          \
    RT_INLINE static auto repeat(float x, size_t vl) {                         \
      return __riscv_vfmv_v_f_f32##words(x, vl);                               \
    }                                                                          \
    RT_INLINE static auto load(const int32_t* from, size_t vl) {               \
      return __riscv_vle32_v_i32##words(from, vl);                             \
    }                                                                          \
    RT_INLINE static auto load(const float* from, size_t vl) {                 \
      return __riscv_vle32_v_f32##words(from, vl);                             \
    }                                                                          \
    /* These three give int16. */                                              \
    RT_INLINE static auto load(const int16_t* from, size_t vl) {               \
      return __riscv_vle16_v_i16##halves(from, vl);                            \
    }                                                                          \
    RT_INLINE static auto load(const int8_t* from, size_t vl) {                \
      return __riscv_vsext_vf2(__riscv_vle8_v_i8##bytes(from, vl), vl);        \
    }                                                                          \
    RT_INLINE static auto load(const uint8_t* from, size_t vl) {               \
      return __riscv_vreinterpret_i16##halves(                                 \
          __riscv_vzext_vf2(__riscv_vle8_v_u8##bytes(from, vl), vl));          \
    }                                                                          \
  };
// NOLINTEND(bugprone-macro-parentheses)
RT_GROUP(1, m1, mf2, mf4)
RT_GROUP(2, m2, m1, mf2)
RT_GROUP(4, m4, m2, m1)
#undef RT_GROUP

/// An absent array reads as the value that changes nothing.
template <class G, class T>
RT_INLINE auto load_or(G /*group*/, const T* array, size_t first, T neutral, size_t vl) {
  return array != nullptr ? G::load(array + first, vl) : G::repeat(neutral, vl);
}

/// Calls `body` with the smallest group that has `vl` lanes, since many cores take as long for a
/// group's idle registers as for its busy ones. The largest always has a panel's 16.
template <class Body>
RT_INLINE void with_group(size_t vl, const Body& body) {
  if (vl > Group<2>::lanes()) {
    body(Group<4>());
  } else if (vl > Group<1>::lanes()) {
    body(Group<2>());
  } else {
    body(Group<1>());
  }
}

/// Calls `body(group, first, vl)` for the vectors of at most `most` lanes that cover `count`.
template <class Body>
RT_INLINE void for_each_group(size_t count, size_t most, const Body& body) {
  const size_t step = smaller(most, Group<4>::lanes());
  for (size_t first = 0; first < count; first += step) {
    const size_t vl = smaller(step, count - first);
    with_group(vl, [&](auto group) RT_INLINE_LAMBDA { body(group, first, vl); });
  }
}

/// Calls `body(first, std::index_sequence<...>)` for strips of `kHeight` rows, and one of the rest.
template <size_t kHeight, class Body>
RT_INLINE void for_each_strip(size_t rows, const Body& body) {
  size_t first = 0;
  for (; first + kHeight <= rows; first += kHeight) {
    body(first, std::make_index_sequence<kHeight>());
  }
  [&]<size_t... kRest>(std::index_sequence<0, kRest...> /*heights*/) RT_INLINE_LAMBDA {
    ((rows - first == kRest ? body(first, std::make_index_sequence<kRest>()) : void()), ...);
  }
  (std::make_index_sequence<kHeight>());
}

}  // namespace rt::kernels::RT_ISA
