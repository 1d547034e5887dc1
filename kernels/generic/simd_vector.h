// The vectors of simd.h on xsimd; simd_scalar.h says what each operation means. Include simd.h
// instead. Intrinsics stand in only where xsimd's operation is slow, inexact, or not the same on
// every architecture and release.
#pragma once

#include <cstddef>
#include <cstdint>

// Each set gets its own xsimd, inside its namespace, so that a function which was not inlined is
// never shared with a set that has other compiler flags.
#define xsimd rt::kernels::RT_ISA::xs  // NOLINT(readability-identifier-naming)
#include <xsimd/xsimd.hpp>
#undef xsimd

#if defined(__AVX2__) && !defined(__AVX512BW__)
#define RT_SIMD_AVX2
#endif

namespace rt::kernels::RT_ISA {

#if defined(__AVX512BW__)
using Architecture = xs::avx512bw;
#elif defined(RT_SIMD_AVX2)
using Architecture = xs::fma3<xs::avx2>;
#elif defined(__aarch64__)
using Architecture = xs::neon64;
#elif defined(__ARM_FEATURE_FMA)
using Architecture = xs::neon;
#else
#error "a vector set needs fused multiply-add"
#endif

template <class T>
using Batch = xs::batch<T, Architecture>;

inline constexpr size_t kLanes = Batch<float>::size;
inline constexpr size_t kByteLanes = Batch<uint8_t>::size;
inline constexpr bool kHasMasks = kLanes == 16;

struct Floats {
  Floats() = default;
  RT_INLINE Floats(float value) : raw(value) {}
  RT_INLINE Floats(Batch<float> batch) : raw(batch) {}
  Batch<float> raw;
};
struct Ints {
  Ints() = default;
  RT_INLINE Ints(int32_t value) : raw(value) {}
  RT_INLINE Ints(Batch<int32_t> batch) : raw(batch) {}
  Batch<int32_t> raw;
};
struct Mask {
  xs::batch_bool<float, Architecture> raw;
};
struct Bytes {
  Batch<uint8_t> raw;
};
using Shorts = Batch<int16_t>;

RT_INLINE Floats load(const float* from) { return Batch<float>::load_unaligned(from); }
RT_INLINE Ints load(const int32_t* from) { return Batch<int32_t>::load_unaligned(from); }
RT_INLINE void store(float* to, Floats x) { x.raw.store_unaligned(to); }
RT_INLINE void store(int32_t* to, Ints x) { x.raw.store_unaligned(to); }

#if defined(__aarch64__)
// xsimd's versions instantiate std::tuple, which a set with newer instructions may not share. These
// are the operations that such a set needs for requantize.h.
RT_INLINE Mask operator<(Floats a, Floats b) { return {vcltq_f32(a.raw, b.raw)}; }
RT_INLINE Floats select(Mask mask, Floats yes, Floats no) {
  return Batch<float>(vbslq_f32(mask.raw, yes.raw, no.raw));
}
RT_INLINE Floats operator+(Floats a, Floats b) { return Batch<float>(vaddq_f32(a.raw, b.raw)); }
RT_INLINE Floats operator*(Floats a, Floats b) { return Batch<float>(vmulq_f32(a.raw, b.raw)); }
RT_INLINE Ints operator+(Ints a, Ints b) { return Batch<int32_t>(vaddq_s32(a.raw, b.raw)); }
RT_INLINE Ints operator-(Ints a, Ints b) { return Batch<int32_t>(vsubq_s32(a.raw, b.raw)); }
RT_INLINE Ints operator*(Ints a, Ints b) { return Batch<int32_t>(vmulq_s32(a.raw, b.raw)); }
RT_INLINE Bytes min(Bytes a, Bytes b) { return {vminq_u8(a.raw, b.raw)}; }
RT_INLINE Bytes max(Bytes a, Bytes b) { return {vmaxq_u8(a.raw, b.raw)}; }
RT_INLINE Ints operator&(Ints a, Ints b) { return Batch<int32_t>(vandq_s32(a.raw, b.raw)); }
RT_INLINE Ints max(Ints a, Ints b) { return Batch<int32_t>(vmaxq_s32(a.raw, b.raw)); }
RT_INLINE bool any(Mask mask) { return vmaxvq_u32(mask.raw) != 0; }
#else
RT_INLINE Mask operator<(Floats a, Floats b) { return {a.raw < b.raw}; }
RT_INLINE Floats select(Mask mask, Floats yes, Floats no) {
  return xs::select(mask.raw, yes.raw, no.raw);
}
RT_INLINE Floats operator+(Floats a, Floats b) { return a.raw + b.raw; }
RT_INLINE Floats operator*(Floats a, Floats b) { return a.raw * b.raw; }
RT_INLINE Ints operator+(Ints a, Ints b) { return a.raw + b.raw; }
RT_INLINE Ints operator-(Ints a, Ints b) { return a.raw - b.raw; }
RT_INLINE Ints operator*(Ints a, Ints b) { return a.raw * b.raw; }
RT_INLINE Bytes min(Bytes a, Bytes b) { return {xs::min(a.raw, b.raw)}; }
RT_INLINE Bytes max(Bytes a, Bytes b) { return {xs::max(a.raw, b.raw)}; }
RT_INLINE Ints operator&(Ints a, Ints b) { return a.raw & b.raw; }
RT_INLINE Ints max(Ints a, Ints b) { return xs::max(a.raw, b.raw); }
RT_INLINE bool any(Mask mask) { return xs::any(mask.raw); }
#endif

RT_INLINE Mask operator==(Floats a, Floats b) { return {a.raw == b.raw}; }
RT_INLINE Mask operator<=(Floats a, Floats b) { return {a.raw <= b.raw}; }
RT_INLINE Mask operator&(Mask a, Mask b) { return {a.raw & b.raw}; }
RT_INLINE Mask operator|(Mask a, Mask b) { return {a.raw | b.raw}; }

RT_INLINE Floats operator-(Floats a, Floats b) { return a.raw - b.raw; }
#if defined(__AVX512BW__)
// For this width, xsimd 8 rounds the product.
RT_INLINE Floats fma(Floats a, Floats b, Floats c) {
  return Batch<float>(_mm512_fmadd_ps(a.raw, b.raw, c.raw));
}
#else
RT_INLINE Floats fma(Floats a, Floats b, Floats c) { return xs::fma(a.raw, b.raw, c.raw); }
#endif
#if defined(__aarch64__)
RT_INLINE Floats round(Floats x) { return Batch<float>(vrndnq_f32(x.raw)); }
#else
RT_INLINE Floats round(Floats x) { return xs::nearbyint(x.raw); }
#endif

#if defined(__arm__)
// ARMv7 NEON has only estimates of these.
RT_INLINE Floats operator/(Floats a, Floats b) {
  for (size_t i = 0; i < kLanes; ++i) a.raw.data[i] /= b.raw.data[i];
  return a;
}
RT_INLINE Floats sqrt(Floats x) {
  for (size_t i = 0; i < kLanes; ++i) x.raw.data[i] = __builtin_sqrtf(x.raw.data[i]);
  return x;
}
#elif defined(__aarch64__)
// xsimd 8 gives ARMv7's estimates here too.
RT_INLINE Floats operator/(Floats a, Floats b) { return Batch<float>(vdivq_f32(a.raw, b.raw)); }
RT_INLINE Floats sqrt(Floats x) { return Batch<float>(vsqrtq_f32(x.raw)); }
#else
RT_INLINE Floats operator/(Floats a, Floats b) { return a.raw / b.raw; }
RT_INLINE Floats sqrt(Floats x) { return xs::sqrt(x.raw); }
#endif

#if defined(RT_SIMD_AVX2)
// xsimd 8 makes != false for NaN, and leaves open which operand min and max give for one.
RT_INLINE Mask operator!=(Floats a, Floats b) { return {_mm256_cmp_ps(a.raw, b.raw, _CMP_NEQ_UQ)}; }
RT_INLINE Floats min(Floats a, Floats b) { return Batch<float>(_mm256_min_ps(a.raw, b.raw)); }
RT_INLINE Floats max(Floats a, Floats b) { return Batch<float>(_mm256_max_ps(a.raw, b.raw)); }
RT_INLINE Floats keep(Mask mask, Floats x) { return Batch<float>(_mm256_and_ps(mask.raw, x.raw)); }
#elif defined(__AVX512BW__)
RT_INLINE Mask operator!=(Floats a, Floats b) {
  return {_mm512_cmp_ps_mask(a.raw, b.raw, _CMP_NEQ_UQ)};
}
RT_INLINE Floats min(Floats a, Floats b) { return Batch<float>(_mm512_min_ps(a.raw, b.raw)); }
RT_INLINE Floats max(Floats a, Floats b) { return Batch<float>(_mm512_max_ps(a.raw, b.raw)); }
RT_INLINE Floats keep(Mask mask, Floats x) {
  return Batch<float>(_mm512_maskz_mov_ps(mask.raw.data, x.raw));
}
#else
RT_INLINE Mask operator!=(Floats a, Floats b) { return {~(a.raw == b.raw)}; }
RT_INLINE Floats min(Floats a, Floats b) { return select(a < b, a, b); }
RT_INLINE Floats max(Floats a, Floats b) { return select(b < a, a, b); }
RT_INLINE Floats keep(Mask mask, Floats x) { return select(mask, x, 0.0F); }
#endif

#if defined(__ARM_NEON)
RT_INLINE Floats loose_min(Floats a, Floats b) { return Batch<float>(vminq_f32(a.raw, b.raw)); }
RT_INLINE Floats loose_max(Floats a, Floats b) { return Batch<float>(vmaxq_f32(a.raw, b.raw)); }
#else
RT_INLINE Floats loose_min(Floats a, Floats b) { return min(a, b); }
RT_INLINE Floats loose_max(Floats a, Floats b) { return max(a, b); }
#endif

RT_INLINE Ints operator|(Ints a, Ints b) { return a.raw | b.raw; }
RT_INLINE Ints operator^(Ints a, Ints b) { return a.raw ^ b.raw; }
#if defined(__ARM_NEON)
// xsimd searches for the count among 32 constants, in a function that is not inlined.
RT_INLINE Ints operator<<(Ints x, int bits) { return Batch<int32_t>(x.raw.data << bits); }
RT_INLINE Ints operator>>(Ints x, int bits) { return Batch<int32_t>(x.raw.data >> bits); }
#else
RT_INLINE Ints operator<<(Ints x, int bits) { return x.raw << bits; }
RT_INLINE Ints operator>>(Ints x, int bits) { return x.raw >> bits; }
#endif
RT_INLINE Ints min(Ints a, Ints b) { return xs::min(a.raw, b.raw); }
RT_INLINE Ints max_unsigned(Ints a, Ints b) {
  using Unsigned = Batch<uint32_t>::register_type;
  const Batch<uint32_t> greater = xs::max(Batch<uint32_t>(reinterpret_cast<Unsigned>(a.raw.data)),
                                          Batch<uint32_t>(reinterpret_cast<Unsigned>(b.raw.data)));
  return Batch<int32_t>(reinterpret_cast<Batch<int32_t>::register_type>(greater.data));
}

RT_INLINE Floats to_float(Ints x) { return xs::to_float(x.raw); }
#if defined(__arm__)
// Here xsimd 8 gets ties wrong.
RT_INLINE Ints round_to_int(Floats x) { return Batch<int32_t>(vcvtq_s32_f32(round(x).raw)); }
#else
RT_INLINE Ints round_to_int(Floats x) { return xs::nearbyint_as_int(x.raw); }
#endif
RT_INLINE Ints bits_of(Floats x) {
  return Batch<int32_t>(reinterpret_cast<Batch<int32_t>::register_type>(x.raw.data));
}
RT_INLINE Floats from_bits(Ints x) {
  return Batch<float>(reinterpret_cast<Batch<float>::register_type>(x.raw.data));
}
#if defined(__ARM_NEON)
RT_INLINE Floats abs(Floats x) { return Batch<float>(vabsq_f32(x.raw)); }
#else
RT_INLINE Floats abs(Floats x) { return from_bits(bits_of(x) & INT32_MAX); }
#endif

RT_INLINE Bytes load_bytes(const uint8_t* from) { return {Batch<uint8_t>::load_unaligned(from)}; }
RT_INLINE void store(uint8_t* to, Bytes x) { x.raw.store_unaligned(to); }

// xsimd widens and narrows through memory, an element at a time.
#if defined(RT_SIMD_AVX2)
RT_INLINE Ints load(const uint8_t* from) {
  return Batch<int32_t>(_mm256_cvtepu8_epi32(_mm_loadu_si64(from)));
}
RT_INLINE Ints load(const int8_t* from) {
  return Batch<int32_t>(_mm256_cvtepi8_epi32(_mm_loadu_si64(from)));
}
RT_INLINE Shorts narrow(Ints a, Ints b) { return _mm256_packs_epi32(a.raw, b.raw); }
RT_INLINE Shorts add_saturating(Shorts a, Shorts b) { return _mm256_adds_epi16(a, b); }
RT_INLINE Bytes narrow(Shorts a, Shorts b) { return {_mm256_packus_epi16(a, b)}; }
/// Packing works within each 128 bits of a register, so the groups of four lanes need sorting.
RT_INLINE Bytes in_order(Bytes x) {
  return {_mm256_permutevar8x32_epi32(x.raw, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))};
}
RT_INLINE void store(uint8_t* to, Ints x) {
  const __m128i words =
      _mm_packs_epi32(_mm256_castsi256_si128(x.raw), _mm256_extracti128_si256(x.raw, 1));
  _mm_storeu_si64(to, _mm_packus_epi16(words, words));
}
#elif defined(__ARM_NEON)
RT_INLINE uint8x8_t load_word(const void* from) {
  uint32_t word = 0;
  __builtin_memcpy(&word, from, sizeof(word));
  return vreinterpret_u8_u32(vdup_n_u32(word));
}
RT_INLINE Ints load(const uint8_t* from) {
  return Batch<int32_t>(vreinterpretq_s32_u32(vmovl_u16(vget_low_u16(vmovl_u8(load_word(from))))));
}
RT_INLINE Ints load(const int8_t* from) {
  return Batch<int32_t>(vmovl_s16(vget_low_s16(vmovl_s8(vreinterpret_s8_u8(load_word(from))))));
}
/// The lower (0) or the upper (1) half of the lanes.
RT_INLINE Shorts widen_half(Bytes x, size_t half) {
  return vreinterpretq_s16_u16(vmovl_u8(half == 0 ? vget_low_u8(x.raw) : vget_high_u8(x.raw)));
}
RT_INLINE Ints add_half(Ints sum, Shorts x, size_t half) {
  return Batch<int32_t>(vaddw_s16(sum.raw, half == 0 ? vget_low_s16(x) : vget_high_s16(x)));
}
RT_INLINE Shorts narrow(Ints a, Ints b) {
  return vcombine_s16(vqmovn_s32(a.raw), vqmovn_s32(b.raw));
}
/// The low 16 bits of each lane.
RT_INLINE Shorts truncate(Ints a, Ints b) {
  return vuzpq_s16(vreinterpretq_s16_s32(a.raw), vreinterpretq_s16_s32(b.raw)).val[0];
}
RT_INLINE Ints subtract_saturating(Ints a, Ints b) {
  return Batch<int32_t>(vqsubq_s32(a.raw, b.raw));
}
RT_INLINE Shorts add_saturating(Shorts a, Shorts b) { return vqaddq_s16(a, b); }
RT_INLINE Bytes narrow(Shorts a, Shorts b) { return {vcombine_u8(vqmovun_s16(a), vqmovun_s16(b))}; }
RT_INLINE Bytes in_order(Bytes x) { return x; }
RT_INLINE void store(uint8_t* to, Ints x) {
  const uint32_t word = vget_lane_u32(vreinterpret_u32_u8(vqmovun_s16(narrow(x, x))), 0);
  __builtin_memcpy(to, &word, sizeof(word));
}
#else
RT_INLINE Ints load(const uint8_t* from) {
  const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from));
  return Batch<int32_t>(_mm512_cvtepu8_epi32(bytes));
}
RT_INLINE Ints load(const int8_t* from) {
  const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from));
  return Batch<int32_t>(_mm512_cvtepi8_epi32(bytes));
}
RT_INLINE void store(uint8_t* to, Ints x) {
  _mm_storeu_si128(reinterpret_cast<__m128i*>(to), _mm512_cvtusepi32_epi8(max(x, 0).raw));
}
RT_INLINE Shorts narrow(Ints a, Ints b) { return _mm512_packs_epi32(a.raw, b.raw); }
RT_INLINE Shorts add_saturating(Shorts a, Shorts b) { return _mm512_adds_epi16(a, b); }
RT_INLINE Bytes narrow(Shorts a, Shorts b) { return {_mm512_packus_epi16(a, b)}; }
RT_INLINE Bytes in_order(Bytes x) {
  return {_mm512_permutexvar_epi32(
      _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15), x.raw)};
}
#endif

RT_INLINE Bytes pack(const Ints* x, Shorts zero) {
  return narrow(add_saturating(narrow(x[0], x[1]), zero), add_saturating(narrow(x[2], x[3]), zero));
}
RT_INLINE void store_two(uint8_t* to, Ints a, Ints b) {
  const Bytes twice = in_order(narrow(narrow(a, b), narrow(a, b)));
  __builtin_memcpy(to, &twice, 2 * kLanes);
}
RT_INLINE void store_four(uint8_t* to, Ints a, Ints b, Ints c, Ints d) {
  store(to, in_order(narrow(narrow(a, b), narrow(c, d))));
}

#if defined(__AVX512BW__)
RT_INLINE __mmask16 mask_of(size_t count) { return static_cast<__mmask16>((1U << count) - 1); }

RT_INLINE Floats load_part(const float* from, size_t count) {
  return Batch<float>(_mm512_maskz_loadu_ps(mask_of(count), from));
}
RT_INLINE Ints load_part(const int32_t* from, size_t count) {
  return Batch<int32_t>(_mm512_maskz_loadu_epi32(mask_of(count), from));
}
RT_INLINE Ints load_part(const uint8_t* from, size_t count) {
  return Batch<int32_t>(_mm512_cvtepu8_epi32(_mm_maskz_loadu_epi8(mask_of(count), from)));
}
RT_INLINE void store_part(float* to, Floats x, size_t count) {
  _mm512_mask_storeu_ps(to, mask_of(count), x.raw);
}
RT_INLINE void store_part(uint8_t* to, Ints x, size_t count) {
  _mm512_mask_cvtusepi32_storeu_epi8(to, mask_of(count), max(x, 0).raw);
}
#endif

#if defined(__ARM_NEON)
// With four lanes, a kernel has many places that take a part of a vector, and seldom reaches them.
// `static` lets the compiler see which registers the call leaves alone.
#define RT_FOR_PARTS [[gnu::noinline]] static
#else
#define RT_FOR_PARTS RT_INLINE
#endif

/// Copies fewer than kLanes elements in pieces of constant size, which calls no function.
template <size_t kPiece = kLanes / 2, class T>
RT_INLINE void copy_part(T* to, const T* from, size_t count) {
  if ((count & kPiece) != 0) {
    __builtin_memcpy(to, from, kPiece * sizeof(T));
    to += kPiece;
    from += kPiece;
  }
  if constexpr (kPiece > 1) copy_part<kPiece / 2>(to, from, count);
}

template <class T>
RT_FOR_PARTS auto load_part(const T* from, size_t count) {
  T lanes[kLanes] = {};
  copy_part(lanes, from, count);
  return load(lanes);
}
#if defined(RT_SIMD_AVX2)
RT_INLINE Floats load_part(const float* from, size_t count) {
  const __m256i wanted = _mm256_cmpgt_epi32(_mm256_set1_epi32(static_cast<int>(count)),
                                            _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
  return Batch<float>(_mm256_maskload_ps(from, wanted));
}
#endif

template <class T, class Vector>
RT_FOR_PARTS void store_part(T* to, Vector x, size_t count) {
  T lanes[kLanes];
  store(lanes, x);
  copy_part(to, lanes, count);
}

template <size_t kSize>
RT_INLINE void store_slice(uint8_t* to, Bytes packed, size_t index, size_t count) {
  const Bytes x = in_order(packed);
#if defined(__AVX512BW__)
  // Keeps GCC from fusing an extraction with a masked store, which then faults on masked lanes too.
  const auto apart = [](auto slice) RT_INLINE_LAMBDA {
    asm("" : "+v"(slice));
    return slice;
  };
  const uint64_t mask = UINT64_MAX >> (64 - count);
  if constexpr (kSize == 64) {
    _mm512_mask_storeu_epi8(to, mask, x.raw);
  } else if constexpr (kSize == 32) {
    const __m256i slices[] = {_mm512_castsi512_si256(x.raw), _mm512_extracti64x4_epi64(x.raw, 1)};
    _mm256_mask_storeu_epi8(to, static_cast<__mmask32>(mask), apart(slices[index]));
  } else {
    const __m128i slices[] = {_mm512_castsi512_si128(x.raw), _mm512_extracti32x4_epi32(x.raw, 1),
                              _mm512_extracti32x4_epi32(x.raw, 2),
                              _mm512_extracti32x4_epi32(x.raw, 3)};
    _mm_mask_storeu_epi8(to, static_cast<__mmask16>(mask), apart(slices[index]));
  }
#else
  const uint8_t* from = reinterpret_cast<const uint8_t*>(&x) + index * kSize;
#if defined(RT_SIMD_AVX2)
  // Where the halves are stored apart, this sorts them faster than in_order() does on AMD's cores.
  const __m128i left = _mm256_castsi256_si128(packed.raw);
  const __m128i right = _mm256_extracti128_si256(packed.raw, 1);
  const __m128i half =
      index * kSize < 16 ? _mm_unpacklo_epi32(left, right) : _mm_unpackhi_epi32(left, right);
  if (kSize <= 16) from = reinterpret_cast<const uint8_t*>(&half) + index * kSize % 16;
#endif
  if (count < kSize) return copy_part<kSize / 2>(to, from, count);
  __builtin_memcpy(to, from, kSize);
#endif
}

/// Exchanges each lane i with lane i ^ kDistance.
template <size_t kDistance, size_t... kIndex>
RT_INLINE Floats exchange(Floats x, std::index_sequence<kIndex...> /*lanes*/) {
  return Batch<float>(__builtin_shufflevector(x.raw.data, x.raw.data, (kIndex ^ kDistance)...));
}

template <size_t kDistance = kLanes / 2, class Combine>
RT_INLINE float fold_lanes(Floats x, const Combine& combine) {
  if constexpr (kDistance == 0) {
    return x.raw.data[0];
  } else {
    const Floats upper = exchange<kDistance>(x, std::make_index_sequence<kLanes>());
    return fold_lanes<kDistance / 2>(combine(x, upper), combine);
  }
}

RT_INLINE Bytes look_up(const uint8_t* table, Bytes x) {
#if defined(RT_SIMD_AVX2)
  // Each shuffle covers 16 entries. The sum sets the top bit of any other index, which gives 0.
  Batch<uint8_t> result(uint8_t{0});
  for (size_t first = 0; first < 256; first += 16) {
    const __m128i entries = _mm_loadu_si128(reinterpret_cast<const __m128i*>(table + first));
    const __m256i index = _mm256_adds_epu8(x.raw, _mm256_set1_epi8(0x70));
    result |= Batch<uint8_t>(_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(entries), index));
    x.raw -= Batch<uint8_t>(uint8_t{16});
  }
  return {result};
#elif defined(__AVX512BW__)
  // Each permutation covers 64 pairs of entries. Bit 7 of an index chooses between two of them, and
  // bit 0 within the pair.
  const auto entries = [=](__m512i words) {
    const auto half = [=](const uint8_t* from) {
      return _mm512_permutex2var_epi16(_mm512_loadu_si512(from), _mm512_srli_epi16(words, 1),
                                       _mm512_loadu_si512(from + 64));
    };
    const __m512i pairs = _mm512_mask_mov_epi16(
        half(table), _mm512_test_epi16_mask(words, _mm512_set1_epi16(0x80)), half(table + 128));
    return _mm512_mask_srli_epi16(pairs, _mm512_test_epi16_mask(words, _mm512_set1_epi16(1)), pairs,
                                  8);
  };
  const __m512i odd = _mm512_slli_epi16(entries(_mm512_srli_epi16(x.raw, 8)), 8);
  return {_mm512_mask_mov_epi8(odd, 0x5555555555555555, entries(x.raw))};
#elif defined(__aarch64__)
  uint8x16_t result = vdupq_n_u8(0);
  for (size_t first = 0; first < 256; first += 64) {
    result = vqtbx4q_u8(result, vld1q_u8_x4(table + first), x.raw);
    x.raw -= Batch<uint8_t>(uint8_t{64});
  }
  return {result};
#else
  uint8_t lanes[kByteLanes];
  store(lanes, x);
  for (uint8_t& lane : lanes) lane = table[lane];
  return load_bytes(lanes);
#endif
}

/// Trades the lanes of `a` whose index has bit kDistance for the lanes of `b` whose index has not.
template <size_t kDistance, size_t... kIndex>
RT_INLINE void trade(Floats& a, Floats& b, std::index_sequence<kIndex...> /*lanes*/) {
  const auto x = a.raw.data;
  const auto y = b.raw.data;
  a.raw.data = __builtin_shufflevector(
      x, y, ((kIndex & kDistance) != 0 ? kLanes + kIndex - kDistance : kIndex)...);
  b.raw.data = __builtin_shufflevector(
      x, y, ((kIndex & kDistance) != 0 ? kLanes + kIndex : kIndex + kDistance)...);
}

template <size_t kDistance = kLanes / 2>
RT_INLINE void transpose(Floats* rows) {
#pragma GCC unroll 16
  for (size_t i = 0; i < kLanes; ++i) {
    if ((i & kDistance) == 0) {
      trade<kDistance>(rows[i], rows[i + kDistance], std::make_index_sequence<kLanes>());
    }
  }
  if constexpr (kDistance > 1) transpose<kDistance / 2>(rows);
}

}  // namespace rt::kernels::RT_ISA
