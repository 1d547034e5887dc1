// A bundle is several vectors that go through each operation together. An in-order core, such as
// the Cortex-A53, waits for every result, and only operations on other vectors can fill that time.
//
// The operations of simd.h also take bundles, and repeat any operand that is not one. So a formula
// whose types are `auto` serves both for the bundles of a row and for the vectors at its end.
// For the longer ones, kernels/CMakeLists.txt has GCC keep the order of the source on NEON.
#pragma once

#include <utility>

#include "kernels/generic/simd.h"

namespace rt::kernels::RT_ISA {

// The vectors in a bundle: for a formula that keeps many values at once, and for one that keeps one
// or two. The x86 cores overlap the turns of a loop by themselves, but narrow four vectors at a
// time. Plain WebAssembly calls a function for each fma, and does better to save the code.
#if defined(RT_SCALAR_SET) || (defined(__wasm__) && !defined(__wasm_relaxed_simd__))
inline constexpr size_t kShortBundle = 1, kLongBundle = 1;
#elif defined(__aarch64__)
inline constexpr size_t kShortBundle = 4, kLongBundle = 8;
#elif defined(__arm__)
inline constexpr size_t kShortBundle = 2, kLongBundle = 4;
#else
inline constexpr size_t kShortBundle = 1, kLongBundle = 4;
#endif

/// Calls `body(0)`, `body(1)` and so on. GCC unrolls a loop too late to keep in registers the
/// arrays that it indexes.
template <size_t kCount, class Body>
RT_INLINE void for_each_index(const Body& body) {
  if constexpr (kCount > 0) {
    for_each_index<kCount - 1>(body);
    body(kCount - 1);
  }
}

template <class Vector, size_t kCount>
struct Bundle {
  Bundle() = default;
  template <class Make, size_t... kIndex>
  RT_INLINE Bundle(const Make& make, std::index_sequence<kIndex...> /*parts*/)
      : parts{make(kIndex)...} {}

  // GCC would copy the whole array through memory.
  RT_INLINE Bundle(const Bundle& other) { *this = other; }
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment, cert-oop54-cpp)
  RT_INLINE Bundle& operator=(const Bundle& other) {
    for_each_index<kCount>([&](size_t i) RT_INLINE_LAMBDA { parts[i] = other.parts[i]; });
    return *this;
  }

  Vector parts[kCount];
};

/// Zero for anything but a bundle.
template <class T>
inline constexpr size_t kPartsOf = 0;
template <class Vector, size_t kCount>
inline constexpr size_t kPartsOf<Bundle<Vector, kCount>> = kCount;

template <class... Operands>
concept AnyBundle = ((kPartsOf<Operands> != 0) || ...);

template <class T>
RT_INLINE const auto& part_of(const T& x, [[maybe_unused]] size_t index) {
  if constexpr (AnyBundle<T>) {
    return x.parts[index];
  } else {
    return x;
  }
}

/// The bundle of `make(0)`, `make(1)` and so on.
template <size_t kCount, class Make>
RT_INLINE auto make_bundle(const Make& make) {
  return Bundle<decltype(make(0)), kCount>(make, std::make_index_sequence<kCount>());
}

/// Applies a function of vectors to one part after another, or just once if there is no bundle.
template <class Function, class... Operands>
RT_INLINE auto map_parts(const Function& function, const Operands&... operands) {
  if constexpr (AnyBundle<Operands...>) {
    return make_bundle<(kPartsOf<Operands> | ...)>(
        [&](size_t i) RT_INLINE_LAMBDA { return function(part_of(operands, i)...); });
  } else {
    return function(operands...);
  }
}

/// Combines the lower half of the parts with the upper half until one is left.
template <class T, class Combine>
RT_INLINE auto fold_parts(const T& x, [[maybe_unused]] const Combine& combine) {
  constexpr size_t kHalf = kPartsOf<T> / 2;
  if constexpr (kHalf == 0) {
    return part_of(x, 0);
  } else {
    const auto pair = [&](size_t i)
                          RT_INLINE_LAMBDA { return combine(x.parts[i], x.parts[i + kHalf]); };
    return fold_parts(make_bundle<kHalf>(pair), combine);
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define RT_FOR_BUNDLES(name)                                                                     \
  template <class... Operands>                                                                   \
  requires AnyBundle<Operands...> RT_INLINE auto name(const Operands&... operands) {             \
    return map_parts([](const auto&... x) RT_INLINE_LAMBDA { return name(x...); }, operands...); \
  }
#define RT_OPERATOR_FOR_BUNDLES(op)                                                               \
  template <class A, class B>                                                                     \
  requires AnyBundle<A, B> RT_INLINE auto operator op(const A& a, const B& b) {                   \
    return map_parts([](const auto& x, const auto& y) RT_INLINE_LAMBDA { return x op y; }, a, b); \
  }
// NOLINTEND(bugprone-macro-parentheses)
RT_OPERATOR_FOR_BUNDLES(+)
RT_OPERATOR_FOR_BUNDLES(-)
RT_OPERATOR_FOR_BUNDLES(*)
RT_OPERATOR_FOR_BUNDLES(/)
RT_OPERATOR_FOR_BUNDLES(==)
RT_OPERATOR_FOR_BUNDLES(<)
RT_OPERATOR_FOR_BUNDLES(>)
RT_OPERATOR_FOR_BUNDLES(>=)
RT_OPERATOR_FOR_BUNDLES(&)
RT_OPERATOR_FOR_BUNDLES(|)
RT_OPERATOR_FOR_BUNDLES(^)
RT_OPERATOR_FOR_BUNDLES(<<)
RT_OPERATOR_FOR_BUNDLES(>>)
RT_FOR_BUNDLES(abs)
RT_FOR_BUNDLES(copy_sign)
RT_FOR_BUNDLES(select)
RT_FOR_BUNDLES(keep)
RT_FOR_BUNDLES(min)
RT_FOR_BUNDLES(max)
RT_FOR_BUNDLES(loose_min)
RT_FOR_BUNDLES(loose_max)
RT_FOR_BUNDLES(min_or_nan)
RT_FOR_BUNDLES(max_or_nan)
RT_FOR_BUNDLES(to_float)
RT_FOR_BUNDLES(round_to_int)
RT_FOR_BUNDLES(quantize)
RT_FOR_BUNDLES(bits_of)
RT_FOR_BUNDLES(from_bits)
#undef RT_FOR_BUNDLES
#undef RT_OPERATOR_FOR_BUNDLES

template <size_t kCount>
RT_INLINE auto operator-(const Bundle<Floats, kCount>& x) {
  return map_parts([](Floats part) RT_INLINE_LAMBDA { return -part; }, x);
}

#if defined(__aarch64__) && !defined(RT_SCALAR_SET)
/// A constant that is meant to be the last operand of fma(), which NEON overwrites. A copy from
/// another register would take a turn of the vector units, so each use loads the constant anew.
class Addend {
 public:
  constexpr Addend(float value) : lanes_{value, value, value, value} {}
  RT_INLINE operator Floats() const {
    const float32x4_t loaded = *static_cast<const volatile float32x4_t*>(&lanes_);
    return Batch<float>(loaded);
  }

 private:
  float32x4_t lanes_;
};
#else
using Addend = float;
#endif

template <class A, class B, class C>
requires AnyBundle<A, B, C> RT_INLINE auto fma(const A& a, const B& b, const C& c) {
  // All loads of an Addend come before the first is needed.
  const auto addends = make_bundle<kPartsOf<A> | kPartsOf<B> | kPartsOf<C>>(
      [&](size_t i) RT_INLINE_LAMBDA { return Floats(part_of(c, i)); });
  return map_parts([](Floats x, Floats y, Floats z) RT_INLINE_LAMBDA { return fma(x, y, z); }, a, b,
                   addends);
}

template <size_t kCount>
RT_INLINE void FiniteCheck::add(const Bundle<Floats, kCount>& x) {
  // NOLINTNEXTLINE(misc-redundant-expression)
  bits_ = bits_ | fold_parts(bits_of(x - x), [](Ints a, Ints b) RT_INLINE_LAMBDA { return a | b; });
}

/// Takes the place of a count of lanes, to load or store a bundle.
template <size_t kCount>
struct WholeVectors {
  RT_INLINE constexpr operator size_t() const { return kCount * kLanes; }
};

/// As many copies of `x` as a load of `lanes` has vectors.
template <class Vector>
RT_INLINE Vector repeat(Vector x, size_t /*lanes*/) {
  return x;
}
template <class Vector, size_t kCount>
RT_INLINE auto repeat(Vector x, WholeVectors<kCount> /*lanes*/) {
  return make_bundle<kCount>([&](size_t /*i*/) RT_INLINE_LAMBDA { return x; });
}

template <class T, size_t kCount>
RT_INLINE auto load(const T* from, WholeVectors<kCount> /*lanes*/) {
  return make_bundle<kCount>([&](size_t i) RT_INLINE_LAMBDA { return load(from + i * kLanes); });
}

template <class T, size_t kCount>
RT_INLINE auto load_or(const T* array, size_t first, WholeVectors<kCount> lanes, T neutral) {
  using Vector = decltype(load(array));
  if (array == nullptr) return repeat(Vector(neutral), lanes);
  return load(array + first, lanes);
}

template <class T, class Vector, size_t kCount>
RT_INLINE void store(T* to, const Bundle<Vector, kCount>& x, WholeVectors<kCount> /*lanes*/) {
  if constexpr (sizeof(T) == 1 && kCount % 4 == 0) {
    for_each_index<kCount / 4>([&](size_t i) RT_INLINE_LAMBDA {
      store_four(to + 4 * i * kLanes, x.parts[4 * i], x.parts[4 * i + 1], x.parts[4 * i + 2],
                 x.parts[4 * i + 3]);
    });
  } else if constexpr (sizeof(T) == 1 && kCount == 2) {
    store_two(to, x.parts[0], x.parts[1]);
  } else {
    for_each_index<kCount>([&](size_t i) RT_INLINE_LAMBDA { store(to + i * kLanes, x.parts[i]); });
  }
}

/// Reads uint8, and adds them to `base`, which may be a bundle.
template <class Base, class Lanes>
RT_INLINE auto add_bytes(const Base& base, const uint8_t* from, Lanes lanes) {
  return base + load(from, lanes);
}

/// Reads uint8 less their zero point, as floats.
template <class Lanes>
RT_INLINE auto load_centered(const uint8_t* from, Lanes lanes, int32_t zero_point) {
  return to_float(load(from, lanes) - zero_point);
}

/// Writes rne(x) + zero_point, clamped to uint8. Each x lies between -2^14 and 2^14.
template <class Values, class Lanes>
RT_INLINE void store_rounded(uint8_t* to, const Values& x, int32_t zero_point, Lanes lanes) {
  store(to, round_to_int(x) + zero_point, lanes);
}

#if defined(__ARM_NEON) && !defined(RT_SCALAR_SET)
// NEON widens and narrows 16 bytes in a few steps, and adds kRounder faster than it converts.
template <class Base, size_t kCount>
requires(kCount % 4 == 0) RT_INLINE
    auto add_bytes(const Base& base, const uint8_t* from, WholeVectors<kCount> /*lanes*/) {
  const auto bytes = make_bundle<kCount / 4>(
      [&](size_t i) RT_INLINE_LAMBDA { return load_bytes(from + i * kByteLanes); });
  const auto shorts = make_bundle<kCount / 2>(
      [&](size_t i) RT_INLINE_LAMBDA { return widen_half(bytes.parts[i / 2], i % 2); });
  return make_bundle<kCount>([&](size_t i) RT_INLINE_LAMBDA {
    return add_half(part_of(base, i), shorts.parts[i / 2], i % 2);
  });
}

template <size_t kCount>
requires(kCount % 4 == 0) RT_INLINE
    auto load_centered(const uint8_t* from, WholeVectors<kCount> lanes, int32_t zero_point) {
  return from_bits(add_bytes(bits_of(kRounder), from, lanes)) -
         (kRounder + static_cast<float>(zero_point));
}

template <size_t kCount>
requires(kCount % 4 == 0) RT_INLINE
    void store_rounded(uint8_t* to, const Bundle<Floats, kCount>& x, int32_t zero_point,
                       WholeVectors<kCount> /*lanes*/) {
  const auto whole = bits_of(x + kRounder);
  const auto centered = make_bundle<kCount / 2>([&](size_t i) RT_INLINE_LAMBDA {
    return truncate(whole.parts[2 * i], whole.parts[2 * i + 1]);
  });
  const auto shorts = make_bundle<kCount / 2>([&](size_t i) RT_INLINE_LAMBDA {
    return add_saturating(centered.parts[i], Shorts(static_cast<int16_t>(zero_point)));
  });
  const auto bytes = make_bundle<kCount / 4>([&](size_t i) RT_INLINE_LAMBDA {
    return narrow(shorts.parts[2 * i], shorts.parts[2 * i + 1]);
  });
  for_each_index<kCount / 4>([&](size_t i)
                                 RT_INLINE_LAMBDA { store(to + i * kByteLanes, bytes.parts[i]); });
}
#endif

/// As for_each_vector, but `lanes` is WholeVectors while the elements from `first` on fill a
/// bundle: one of `kCount` vectors, or else one of four.
template <size_t kCount, class Body>
RT_INLINE void for_each_bundle(size_t count, const Body& body, size_t first = 0) {
  if constexpr (kCount > 1) {
    constexpr WholeVectors<kCount> kWhole;
    for (; first + kWhole <= count; first += kWhole) body(first, kWhole);
    for_each_bundle<(kCount > 4 ? 4 : 1)>(count, body, first);
  } else {
    for_each_vector(count - first,
                    [&](size_t i, size_t lanes) RT_INLINE_LAMBDA { body(first + i, lanes); });
  }
}

}  // namespace rt::kernels::RT_ISA
