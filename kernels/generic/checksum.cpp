#include "kernels/generic/simd.h"
#include "kernels/generic/vector_table.h"

namespace rt::kernels::RT_ISA {
namespace {

constexpr size_t kVectors = kChecksumLanes / kLanes;
constexpr size_t kLineWords = 16;
/// The CPU's own prefetcher stops at the end of each page, so this reaches two pages on.
constexpr size_t kWordsAhead = 2048;

/// Both steps can be undone, so a changed word changes its lane for good.
RT_INLINE Ints mix(Ints lane, Ints word) {
  const Ints product = (lane + word) * static_cast<int32_t>(0x9e3779b1);
  return product ^ ((product >> 15) & 0x1ffff);
}

}  // namespace

void checksum_words(const int32_t* x, size_t count, int32_t* lanes) {
  Ints state[kVectors];
  for (size_t i = 0; i < kVectors; ++i) state[i] = load(lanes + i * kLanes);
  size_t done = 0;
  for (; done + kChecksumLanes <= count; done += kChecksumLanes) {
    if (done + kWordsAhead + kChecksumLanes <= count) {
      for (size_t i = 0; i < kChecksumLanes; i += kLineWords) {
        __builtin_prefetch(x + done + kWordsAhead + i);
      }
    }
#pragma GCC unroll 16
    for (size_t i = 0; i < kVectors; ++i) state[i] = mix(state[i], load(x + done + i * kLanes));
  }
  for (size_t i = 0; i < kVectors; ++i) store(lanes + i * kLanes, state[i]);
  for_each_vector(count - done, [&](size_t i, size_t used) RT_INLINE_LAMBDA {
    store(lanes + i, mix(load(lanes + i), load(x + done + i, used)), used);
  });
}

}  // namespace rt::kernels::RT_ISA
