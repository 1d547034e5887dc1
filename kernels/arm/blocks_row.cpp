// Block products of a lone row, which is all that generating a token takes. Each weight is read
// once, as it lies in the file, and the work waits for memory.
//
// An input less its zero point needs nine bits. Correcting for that with the sums of the weights
// would double the multiplications. But only the extremes of a block lie beyond ±127. So the inputs
// are clamped, and the few groups that lost something are multiplied once more, by what they lost.
#include "kernels/arm/blocks.h"

namespace rt::kernels::RT_ISA {
namespace blocks {
namespace {

/// A packed row is its signed inputs, and then for each block a list of these.
struct Record {
  union {
    /// What the four inputs of a group have lost.
    uint32_t rest;
    /// In a block's last record.
    float scale;
  };
  /// With 8 bits: where the group's weights are, in bytes from the end of the block's, or 0 in the
  /// last record. A block of 4 bits has only that one, with the negated sum of its inputs here.
  int32_t key;
};

RT_INLINE bool any(uint8x16_t x) {
  const uint64x2_t halves = vreinterpretq_u64_u8(x);
  return (vgetq_lane_u64(halves, 0) | vgetq_lane_u64(halves, 1)) != 0;
}

/// Takes up to 127 from each lane of what is above and below the zero point.
RT_INLINE uint8x16_t take_part(uint8x16_t& above, uint8x16_t& below) {
  const uint8x16_t most = vdupq_n_u8(127);
  const uint8x16_t part = vsubq_u8(vminq_u8(above, most), vminq_u8(below, most));
  above = vqsubq_u8(above, most);
  below = vqsubq_u8(below, most);
  return part;
}

void pack_clamped(const BlockRows row, const BlockPanel panel, uint8_t* packed, Record* record) {
  const uint8_t* bytes = row.bytes + panel.depth;
  for (size_t k = 0, index = 0; k < panel.depth; ++index) {
    const uint8x16_t zero = vdupq_n_u8(static_cast<uint8_t>(row.zeros[index]));
    for (const size_t end = smaller(k + panel.block, panel.depth); k < end; k += kDepthStep) {
      const uint8x16_t q = vld1q_u8(bytes + k);
      uint8x16_t above = vqsubq_u8(q, zero);
      uint8x16_t below = vqsubq_u8(zero, q);
      vst1q_u8(packed + k, take_part(above, below));
      while (any(vorrq_u8(above, below))) {
        const uint32x4_t rests = vreinterpretq_u32_u8(take_part(above, below));
        RT_UNROLL for (size_t i = 0; i < 4; ++i) {
          const auto back = static_cast<int32_t>((end - k - i * kGroup) * kPanel);
          if (rests[i] != 0) *record++ = {.rest = rests[i], .key = -back};
        }
      }
    }
    *record++ = {.scale = row.scales[index], .key = 0};
  }
}

void pack_symmetric(const BlockRows row, size_t depth, uint8_t* packed, Record* records) {
  for (size_t k = 0; k < depth; k += kDepthStep) {
    vst1q_u8(packed + k, veorq_u8(vld1q_u8(row.bytes + depth + k), vdupq_n_u8(128)));
  }
  for (size_t i = 0; i < row.blocks; ++i)
    records[i] = {.scale = row.scales[i], .key = -row.sums[i]};
}

RT_INLINE float32x4x4_t load_scales(const float* from) {
#if defined(__aarch64__)
  return vld1q_f32_x4(from);
#else
  return {{vld1q_f32(from), vld1q_f32(from + 4), vld1q_f32(from + 8), vld1q_f32(from + 12)}};
#endif
}

#if defined(RT_HAS_SDOT)
/// The panels that share each load of inputs.
constexpr size_t kMaxPanels = 2;

/// `kLength` inputs in registers.
template <size_t kLength>
struct Inputs {
  RT_INLINE explicit Inputs(const int8_t* from) {
    if constexpr (kLength == 64) {
      const int8x16x4_t all = vld1q_s8_x4(from);
      RT_UNROLL for (size_t i = 0; i < 4; ++i) vectors[i] = all.val[i];
    } else {
      RT_UNROLL for (size_t i = 0; i < kLength / 16; ++i) vectors[i] = vld1q_s8(from + 16 * i);
    }
  }
  int8x16_t vectors[kLength / 16];
};

using Rest = int8x16_t;
RT_INLINE Rest rest_of(const Record* record) { return load_half_in_order(record); }

/// One panel's sums for one block.
class Sums {
 public:
  RT_INLINE void start(size_t panel) { load_magic(panel, sums_); }

  /// These two take groups `kFirst` and `kFirst + 1`, and move past their weights.
  template <size_t kFirst, size_t kLength>
  RT_INLINE void add_bytes(const int8_t*& weights, const Inputs<kLength>& x) {
    add_next_line<kFirst % 4>(weights, x.vectors[kFirst / 4]);
    add_next_line<kFirst % 4 + 1>(weights, x.vectors[kFirst / 4]);
  }
  template <size_t kFirst, size_t kLength>
  RT_INLINE void add_nibbles(const int8_t*& weights, const Inputs<kLength>& x) {
    const int8x16x4_t line = vld1q_s8_x4(weights);
    pin(weights += kLine);
    int8x16_t w[kLineVectors];
    RT_UNROLL for (size_t i = 0; i < kLineVectors; ++i) pin(w[i] = low_nibbles(line.val[i]));
    add_line<kFirst % 4>(w, x.vectors[kFirst / 4]);
    RT_UNROLL for (size_t i = 0; i < kLineVectors; ++i) pin(w[i] = high_nibbles(line.val[i]));
    add_line<kFirst % 4 + 1>(w, x.vectors[kFirst / 4]);
  }
  RT_INLINE void add_rest(const int8_t* weights, Rest rest) { add_next_line<0>(weights, rest); }

  RT_INLINE int32x4_t operator[](size_t i) const { return sums_[i]; }
  RT_INLINE static float32x4_t to_float(int32x4_t sums) {
    return less_magic(sums, vreinterpretq_s8_s32(vdupq_n_s32(kMagic)));
  }

 private:
  /// In one statement, since GCC would copy the pointer for each load.
  template <size_t kLane>
  RT_INLINE void add_next_line(const int8_t*& weights, int8x16_t x) {
    asm volatile(
        "ld1 {v4.16b-v7.16b}, [%4], 64\n\t"
        "sdot %0.4s, v4.16b, %5.4b[%6]\n\t"
        "sdot %1.4s, v5.16b, %5.4b[%6]\n\t"
        "sdot %2.4s, v6.16b, %5.4b[%6]\n\t"
        "sdot %3.4s, v7.16b, %5.4b[%6]"
        : "+w"(sums_[0]), "+w"(sums_[1]), "+w"(sums_[2]), "+w"(sums_[3]), "+r"(weights)
        : "w"(x), "n"(kLane)
        : "v4", "v5", "v6", "v7");
  }
  template <size_t kLane>
  RT_INLINE void add_line(const int8x16_t* w, int8x16_t x) {
    RT_UNROLL for (size_t i = 0; i < kLineVectors; ++i) add_dots<kLane>(sums_[i], w[i], x);
  }

  int32x4_t sums_[kLineVectors];
};
#else
constexpr size_t kMaxPanels = 1;

/// Loads two groups of inputs at a time.
template <size_t kLength>
struct Inputs {
  RT_INLINE explicit Inputs(const int8_t* from) : groups(reinterpret_cast<const uint32_t*>(from)) {}
  RT_INLINE auto next() {
    const auto two = RT_FOUR(vld2)(groups);
    pin(groups += 2);
    return two;
  }
  const uint32_t* groups;
};

using Rest = Four;
RT_INLINE Rest rest_of(const Record* record) { return RT_FOUR(vld1)(&record->rest); }

/// One panel's sums for one block, two for each column. An int16 holds two products of inputs
/// within ±127, or the 16 that 64 k of nibbles give it.
class Sums {
 public:
  RT_INLINE void start(size_t /*panel*/) {
    RT_UNROLL for (int32x4_t& half : halves_) half = vdupq_n_s32(0);
  }

  /// These two take groups `kFirst` and `kFirst + 1`, and move past their weights.
  template <size_t kFirst, size_t kLength>
  RT_INLINE void add_bytes(const int8_t*& weights, Inputs<kLength>& inputs) {
    const auto x = inputs.next();
    add_lines<2>(weights, x.val);
    pin(weights += 2 * kLine);
  }
  template <size_t kFirst, size_t kLength>
  RT_INLINE void add_nibbles(const int8_t*& weights, Inputs<kLength>& inputs) {
    const auto x = inputs.next();
    RT_UNROLL for (size_t left = 0; left < kLineVectors; left += kAcross) {
      int8x16_t w[2][kAcross];
      RT_UNROLL for (size_t i = 0; i < kAcross; ++i) w[1][i] =
          load_in_order(weights + 16 * (left + i));
      RT_UNROLL for (size_t i = 0; i < kAcross; ++i) pin(w[0][i] = low_nibbles(w[1][i]));
      RT_UNROLL for (size_t i = 0; i < kAcross; ++i) pin(w[1][i] = high_nibbles(w[1][i]));
      multiply(kFirst == 0, left, w[0], x.val[0]);
      multiply(false, left, w[1], x.val[1]);
      if ((kFirst + 2) * kGroup == kLength) widen(left);
    }
    pin(weights += kLine);
  }
  RT_INLINE void add_rest(const int8_t* weights, Rest rest) { add_lines<1>(weights, &rest); }

  RT_INLINE int32x4_t operator[](size_t i) const {
    return add_pairs(halves_[2 * i], halves_[2 * i + 1]);
  }
  RT_INLINE static float32x4_t to_float(int32x4_t sums) { return vcvtq_f32_s32(sums); }

 private:
  /// As many vectors of weights at a time as leave registers for their int16 sums.
  static constexpr size_t kAcross = kRegisters / 8;

  template <size_t kLines>
  RT_INLINE void add_lines(const int8_t* weights, const Four* x) {
    RT_UNROLL for (size_t left = 0; left < kLineVectors; left += kAcross) {
      RT_UNROLL for (size_t line = 0; line < kLines; ++line) {
        int8x16_t w[kAcross];
        RT_UNROLL for (size_t i = 0; i < kAcross; ++i) {
          w[i] = load_in_order(weights + line * kLine + 16 * (left + i));
        }
        multiply(line == 0, left, w, x[line]);
      }
      widen(left);
    }
  }
  RT_INLINE void multiply(bool first, size_t left, const int8x16_t* w, Four x) {
    RT_UNROLL for (size_t i = 0; i < 2 * kAcross; ++i) {
      if (first) {
        set_product(words_[2 * left + i], i % 2, w[i / 2], x);
      } else {
        add_product(words_[2 * left + i], i % 2, w[i / 2], x);
      }
    }
  }
  RT_INLINE void widen(size_t left) {
    RT_UNROLL for (size_t i = 2 * left; i < 2 * (left + kAcross); ++i)
        add_widened(halves_[i], words_[i]);
  }

  int16x8_t words_[2 * kLineVectors];
  int32x4_t halves_[2 * kLineVectors];
};
#endif

#if defined(RT_HAS_SDOT)
/// The prefetcher of a newer core follows a stream once it has been led onto each page.
constexpr size_t kSpacing = 4;
#else
constexpr size_t kSpacing = 1;
#endif

/// Adds `kLength` k to the sums of each panel. The panels' weights are so many streams, and each
/// prefetches `ahead` bytes on, one line in `kSpacing`.
template <int kBits, size_t kLength, size_t kPanels>
RT_INLINE void add_products(const int8_t* inputs, const int8_t* (&weights)[kPanels], size_t ahead,
                            Sums (&sums)[kPanels]) {
  Inputs<kLength> x(inputs);  // NOLINT(misc-const-correctness): some sets move it on
  repeat<kLength / 8>([&]<size_t kEight>() RT_INLINE_LAMBDA {
    constexpr size_t kLines = kBits / 4;
    RT_UNROLL for (size_t i = 0; i < kPanels; ++i) {
      RT_UNROLL for (size_t line = 0; line < kLines; ++line) {
        if ((kEight * kLines + line) % kSpacing == 0) prefetch(weights[i], ahead + line * kLine);
      }
      if constexpr (kBits == 8) {
        sums[i].template add_bytes<2 * kEight>(weights[i], x);
      } else {
        sums[i].template add_nibbles<2 * kEight>(weights[i], x);
      }
    }
  });
}

/// Moves on to the block's last record. The weights are at the block's end.
template <size_t kPanels>
RT_INLINE void add_rests(const Record*& record, const int8_t* (&weights)[kPanels],
                         Sums (&sums)[kPanels]) {
  for (ptrdiff_t back = record->key; back != 0; back = (++record)->key) {
    const Rest rest = rest_of(record);
    RT_UNROLL for (size_t i = 0; i < kPanels; ++i) sums[i].add_rest(weights[i] + back, rest);
  }
  RT_UNROLL for (size_t i = 0; i < kPanels; ++i) pin(weights[i]);
}

RT_INLINE void add_zero_terms(int8x16_t zeros, int32_t negated_sum, int32x4_t* sums) {
  const auto factor = static_cast<int16_t>(negated_sum);
  RT_UNROLL for (size_t i = 0; i < kLineVectors; i += 2) {
    const int16x8_t eight = vmovl_s8(i == 0 ? vget_low_s8(zeros) : vget_high_s8(zeros));
    sums[i] = vmlal_n_s16(sums[i], vget_low_s16(eight), factor);
    sums[i + 1] = vmlal_n_s16(sums[i + 1], vget_high_s16(eight), factor);
  }
}

/// Takes the panels from `first` to `end`, `kPanels` at a time.
template <int kBits, size_t kBlock, size_t kPanels>
[[gnu::noinline]] void multiply_panels(const PackedBlockProduct& product, size_t first,
                                       size_t end) {
  constexpr size_t kStep = step_of(kBlock);
  const BlockPanel panel = panel_at(product, first);
  const size_t panel_bytes = panel.depth * (kPanel * kBits / 8);
  const size_t panel_terms = product.blocks * kPanel;
  const auto* const row = reinterpret_cast<const int8_t*>(product.packed);
  const int8_t* const row_end = row + panel.depth;
  float* const results = product.totals.data;
  // One stream runs on into the next panel. Several must each skip to the same place in theirs.
  const size_t ahead = kPanels == 1 ? 1024 : kPanels * panel_bytes;

  for (size_t done = 0; first + done < end; done += kPanels) {
    const int8_t* weights[kPanels];
    const float* scales[kPanels];
    RT_UNROLL for (size_t i = 0; i < kPanels; ++i) {
      weights[i] = static_cast<const int8_t*>(panel.weights) + (done + i) * panel_bytes;
      scales[i] = panel.scales + (done + i) * panel_terms;
    }
    const auto* record = reinterpret_cast<const Record*>(row_end);
    float32x4_t totals[kPanels][kLineVectors] = {};
    size_t index = done * product.blocks;
    for (const int8_t* inputs = row; inputs != row_end; ++index) {
      Sums sums[kPanels];
      RT_UNROLL for (size_t i = 0; i < kPanels; ++i) sums[i].start(i);
      const auto left = static_cast<size_t>(row_end - inputs);
      const size_t length = kBlock != 0 ? kBlock : smaller(panel.block, left);
      for (size_t k = 0; k < length; k += kStep, inputs += kStep) {
        add_products<kBits, kStep>(inputs, weights, ahead, sums);
      }
      if constexpr (kBits == 8) add_rests(record, weights, sums);
      float32x4_t input_scale = vld1q_dup_f32(&record->scale);
      pin(input_scale);
      RT_UNROLL for (size_t i = 0; i < kPanels; ++i) {
        int32x4_t own[kLineVectors];
        RT_UNROLL for (size_t n = 0; n < kLineVectors; ++n) own[n] = sums[i][n];
        if constexpr (kBits == 4) {
          add_zero_terms(biased_zeros(panel.zeros, index + i * product.blocks), record->key, own);
        }
        const float32x4x4_t weight_scales = load_scales(scales[i]);
        pin(scales[i] += kPanel);
        RT_UNROLL for (size_t n = 0; n < kLineVectors; ++n) {
          totals[i][n] = vfmaq_f32(totals[i][n], Sums::to_float(own[n]),
                                   vmulq_f32(weight_scales.val[n], input_scale));
        }
      }
      ++record;
    }
    RT_UNROLL for (size_t i = 0; i < kPanels * kLineVectors; ++i) {
      vst1q_f32(results + (first + done) * kPanel + 4 * i,
                totals[i / kLineVectors][i % kLineVectors]);
    }
  }
}

template <int kBits>
void multiply_row(const PackedBlockProduct& product) {
  const size_t whole = product.panels / kMaxPanels * kMaxPanels;
  with_block_length(
      product.first.block, product.first.depth, [&]<size_t kBlock>() RT_INLINE_LAMBDA {
        multiply_panels<kBits, unrolled_length(kBits, kBlock), kMaxPanels>(product, 0, whole);
      });
  if (whole < product.panels) multiply_panels<kBits, 0, 1>(product, whole, product.panels);
}

}  // namespace
}  // namespace blocks

void pack_lone_row(const BlockRows& row, const PackedBlockProduct& product) {
  auto* inputs = reinterpret_cast<uint8_t*>(product.packed);
  auto* records = reinterpret_cast<blocks::Record*>(inputs + product.first.depth);
  if (product.bits == 8) {
    blocks::pack_clamped(row, product.first, inputs, records);
  } else {
    blocks::pack_symmetric(row, product.first.depth, inputs, records);
  }
}

void multiply_lone_row(const PackedBlockProduct& product) {
  (product.bits == 8 ? blocks::multiply_row<8> : blocks::multiply_row<4>)(product);
}

}  // namespace rt::kernels::RT_ISA
