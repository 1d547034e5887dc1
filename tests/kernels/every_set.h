// Runs a driver on every kernel set that this CPU has, on one thread and on three, and checks that
// all give the same bits. A test then compares that one result with its reference.
#pragma once

#include <doctest/doctest.h>

#include <cmath>
#include <cstdint>
#include <cstring>
#include <functional>
#include <limits>
#include <type_traits>
#include <vector>

#include "kernels/context.h"
#include "kernels/kernel_set.h"
#include "tests/support/guarded.h"
#include "tests/support/random.h"

namespace rt::test {

inline constexpr float kInf = std::numeric_limits<float>::infinity();
inline constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

/// Any NaN equals any NaN, but the two zeros differ.
template <class T>
bool same_bits(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
  } else {
    return a == b;
  }
}

template <class T>
void check_same(const std::vector<T>& actual, const std::vector<T>& expected) {
  REQUIRE(actual.size() == expected.size());
  for (size_t i = 0; i < actual.size(); ++i) {
    if (!same_bits(actual[i], expected[i])) {
      FAIL("element ", i, " is ", +actual[i], ", not ", +expected[i]);
    }
  }
}

/// The tolerance is absolute up to 1, and relative above.
template <class T>
void check_close(const std::vector<float>& actual, const std::vector<T>& expected,
                 double tolerance) {
  REQUIRE(actual.size() == expected.size());
  for (size_t i = 0; i < actual.size(); ++i) {
    const double value = expected[i];
    const bool close = std::isfinite(value) ? std::abs(actual[i] - value) <=
                                                  tolerance * std::fmax(1, std::abs(value))
                                            : same_bits<double>(actual[i], value);
    if (!close) FAIL("element ", i, " is ", actual[i], ", not ", value);
  }
}

/// Takes the tasks backwards, each as if on the next of three threads.
inline void pretend_threads(void* /*pool*/, size_t count, kernels::Context::Task task,
                            const void* argument) {
  for (size_t index = count; index-- > 0;) task(argument, index, index % 3);
}

#if defined(__arm__) && defined(__ARM_NEON)
/// ARMv7 NEON always flushes denormals to zero. While this lives, scalar arithmetic does so too.
struct FlushDenormals {
  FlushDenormals() { asm volatile("vmsr fpscr, %0" : : "r"(status() | kFlush) : "memory"); }
  ~FlushDenormals() { asm volatile("vmsr fpscr, %0" : : "r"(status() & ~kFlush) : "memory"); }

  static uint32_t status() {
    uint32_t bits = 0;
    asm volatile("vmrs %0, fpscr" : "=r"(bits));
    return bits;
  }
  static constexpr uint32_t kFlush = 1U << 24;
};
#endif

/// `run` writes `count` elements, before a guard page. Gives what the scalar set wrote.
template <class T>
std::vector<T> on_every_set(size_t count,
                            const std::function<void(const kernels::Context&, T*)>& run,
                            size_t scratch_bytes = 0) {
  constexpr size_t kAlignment = kernels::kScratchAlignment;
  const size_t stride = (scratch_bytes + kAlignment - 1) / kAlignment * kAlignment;
  const auto result_of = [&](const kernels::KernelSet& set, size_t threads) {
    const Guarded<T> result(count);
    const GuardedBytes scratch(threads * stride);
    std::memset(result.data(), 0x5A, count * sizeof(T));
    std::memset(scratch.data(), 0xFF, threads * stride);
    run({&set, threads, pretend_threads, nullptr, scratch.data(), stride}, result.data());
    return result.values();
  };
  const kernels::KernelSet& scalar = kernels::kernel_sets().front();
  std::vector<T> first = result_of(scalar, 1);
#if defined(__arm__) && defined(__ARM_NEON)
  const FlushDenormals flush;
  const std::vector<T> expected = result_of(scalar, 1);
#else
  const std::vector<T>& expected = first;
#endif
  for (const kernels::KernelSet& set : kernels::kernel_sets()) {
    for (const size_t threads : {1, 3}) {
      if (!set.supported() || (&set == &scalar && threads == 1)) continue;
      INFO(doctest::String(set.name), " on ", threads, " threads");
      check_same(result_of(set, threads), expected);
    }
  }
  return first;
}

/// Zeros, ties, denormals, the ends of the range and what lies beyond them.
inline std::vector<float> special_floats() {
  std::vector<float> values = {kNan};
  for (const float value :
       {0.0F, 1e-45F, 1e-39F, 0x1p-126F, 1e-20F, 0.5F, 1.0F, 1.5F, 2.0F, 2.5F, 3.0F, 88.5F, 100.0F,
        8388607.5F, 16777215.0F, 3e9F, 3.4028235e38F, kInf}) {
    values.insert(values.end(), {value, -value});
  }
  return values;
}

/// Every length of tail for every width of vector, and one length that threads share.
inline std::vector<size_t> test_lengths() {
  std::vector<size_t> lengths;
  for (size_t length = 1; length <= 67; ++length) lengths.push_back(length);
  lengths.push_back(20011);
  return lengths;
}

}  // namespace rt::test
