// Multiplies the packed cells of a 3×3 depthwise convolution, whose weights fit AArch64's
// registers. A sweep goes along two lines of the result at once, and loads each cell only once for
// them.
//
// The steps that requantize one column stand between the products of the next. An in-order core
// then never waits for them, and they fill the second pipe of a core that multiplies in only one.
#if defined(__aarch64__)
#include "kernels/arm/depthwise_sweep.h"

namespace rt::kernels::RT_ISA {
namespace {

/// Of a column: first for its lower line, and then for its upper.
constexpr size_t kVectors = 4;
using ColumnSums = int32x4_t[2][2];

/// Where a column's upper line goes, and how many bytes later its lower line. A lower line past the
/// tile is written first, in the place of the upper.
struct Place {
  uint8_t* upper;
  size_t below;
};

/// Has the compiler compute a vector here, between the instructions in volatile assembly.
template <class Vector>
RT_INLINE Vector settled(Vector vector) {
  asm volatile("" : : "w"(vector));
  return vector;
}

// A writer takes a column's sums, and is done with them after `kSteps` steps.
struct SumWriter {
  static constexpr size_t kSteps = 0;

  RT_INLINE explicit SumWriter(const Sweep& /*sweep*/) {}

  RT_INLINE static void take(const ColumnSums& sums, Place place) {
    store_sums(place.upper + place.below, sums[0]);
    store_sums(place.upper, sums[1]);
  }
  RT_INLINE static void step(size_t /*index*/) {}
};

/// Does what Requantizer::quantize_all() does, an instruction at a time. `kSmall` is that of the
/// group's terms, and `kSaturates` that of the Clamp.
template <bool kSmall, bool kSaturates, bool kHasBias>
class ByteWriter {
  /// The first step of each operation.
  static constexpr size_t kScale = 0;
  static constexpr size_t kRound = kScale + kVectors;
  static constexpr size_t kToWords = kRound + kVectors;
  static constexpr size_t kAddZero = kToWords + (kSmall ? 2 : 4);
  static constexpr size_t kToBytes = kAddZero + (kSaturates ? 0 : 2);
  static constexpr size_t kClamp = kToBytes + 2;
  static constexpr size_t kStore = kClamp + (kSaturates ? 0 : 4);

 public:
  static constexpr size_t kSteps = kStore + 2;

  /// Until it has taken any sums, it writes to the first column, which is written again later.
  RT_INLINE explicit ByteWriter(const Sweep& sweep)
      : clamp_(*sweep.clamp),
        scales_{vld1q_f32(sweep.terms->scales), vld1q_f32(sweep.terms->scales + kLanes)},
        bias_(sweep.terms->bias),
        place_{sweep.target, 0} {
    // Knowing the value, the compiler would spend another register on its negative.
    asm("" : "+w"(magic_));
  }

  RT_INLINE void take(const ColumnSums& sums, Place place) {
    RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
      const int32x4_t sum = sums[i / 2][i % 2];
      values_[i] = settled(kSmall ? vreinterpretq_f32_s32(sum) - magic_ : vcvtq_f32_s32(sum));
    }
    place_ = place;
  }

  RT_INLINE void step(size_t index) {
    // From kToWords on, the steps alternate between the lines.
    const size_t line = index % 2;
    if (index < kRound) {
      scale(index);
    } else if (index < kToWords) {
      const size_t i = index - kRound;
      whole_[i] =
          settled(kSmall ? vreinterpretq_s32_f32(values_[i] + magic_) : vcvtnq_s32_f32(values_[i]));
    } else if (index < kAddZero) {
      to_words(line, index >= kToWords + 2);
    } else if (index < kToBytes) {
      words_[line] = settled(vqaddq_s16(words_[line], clamp_.zero));
    } else if (index < kClamp) {
      bytes_[line] = settled(vqmovun_s16(words_[line]));
    } else if (index < kStore) {
      bytes_[line] = settled(index < kClamp + 2 ? vmax_u8(bytes_[line], clamp_.low)
                                                : vmin_u8(bytes_[line], clamp_.high));
    } else {
      vst1_u8(place_.upper + (line == 0 ? place_.below : 0), bytes_[line]);
    }
  }

 private:
  RT_INLINE void scale(size_t i) {
    const float32x4_t scales = scales_[i % 2];
    values_[i] = settled(kHasBias ? vfmaq_f32(vld1q_f32(bias_ + i % 2 * kLanes), values_[i], scales)
                                  : values_[i] * scales);
  }

  RT_INLINE void to_words(size_t line, bool second_half) {
    const int32x4_t low = whole_[2 * line];
    const int32x4_t high = whole_[2 * line + 1];
    if (kSmall) {
      words_[line] = settled(vuzp1q_s16(vreinterpretq_s16_s32(low), vreinterpretq_s16_s32(high)));
    } else if (second_half) {
      words_[line] = settled(vqmovn_high_s32(halves_[line], high));
    } else {
      halves_[line] = settled(vqmovn_s32(low));
    }
  }

  const Clamp& clamp_;
  float32x4_t magic_ = vdupq_n_f32(kRounder);
  float32x4_t scales_[2], values_[kVectors] = {};
  int32x4_t whole_[kVectors] = {};
  int16x4_t halves_[2] = {};
  int16x8_t words_[2] = {};
  uint8x8_t bytes_[2] = {};
  const float* bias_;
  Place place_;
};

/// Slides the window along two lines. It holds the operands of two columns, and loads the third
/// over the first once that has been multiplied.
template <class Form, size_t kStride>
class Slider {
  static constexpr size_t kLines = Form::kLayout.lines;
  /// Of one column of one window.
  static constexpr size_t kProducts = Form::kLayout.products(3, kStride);
  /// Of one column of both windows.
  static constexpr size_t kOperands = kStride / kLines + kProducts;
  static constexpr size_t kRows = kOperands + kLines - 1;
  static constexpr size_t kWeights = Form::kLayout.phases(kStride) * kProducts * 3;
  static constexpr bool kHasSteps = Form::kProductSteps > 1;
  /// The steps of one tap, which alternate between the lines.
  static constexpr size_t kTapSteps = 2 * kProducts * Form::kProductSteps;

 public:
  RT_INLINE explicit Slider(const Cell* weights) {
    RT_UNROLL for (size_t i = 0; i < kWeights; ++i) load_operand(weights + i * kLines, weights_[i]);
  }

  RT_INLINE void start(const Cell* first, size_t row_stride) {
    RT_UNROLL for (size_t row = 0; row < kRows; ++row) rows_[row] = first + row * row_stride;
    constexpr size_t kShared = 3 - kStride;
    Cell cells[kShared][kRows];
    RT_UNROLL for (size_t i = 0; i < kShared * kRows; ++i) cells[i / kRows][i % kRows] =
        load_cell(i % kRows, i / kRows);
    RT_UNROLL for (size_t column = 0; column < kShared; ++column) join(cells[column], column);
  }

  /// Adds the products of the first or the second of two columns of the result, and spreads the
  /// writer's steps between them.
  template <size_t kColumn, class Writer>
  RT_INLINE void add(ColumnSums& sums, Writer& writer) {
    Cell next[kRows];
    int16x8_t words[2][2] = {};
    unroll<3 * kTapSteps>([&]<size_t kIndex>() RT_INLINE_LAMBDA {
      constexpr size_t kTap = kIndex / kTapSteps;
      constexpr size_t kStep = kIndex % kTapSteps;
      constexpr size_t kInput = kColumn * kStride + kTap;
      // The next tap's column comes in, unless the last window has left it.
      constexpr bool kLoads = kTap < 2 && kTap + kStride >= 2;
      RT_UNROLL for (size_t row = 0; row < kRows; ++row) {
        if (kLoads && kStep == smaller(row, kTapSteps - 2)) next[row] = load_cell(row, kInput + 1);
      }
      multiply<kStep % 2, kStep / 2>(columns_[kInput % 2], kTap, words[kStep % 2], sums[kStep % 2]);
      if (kLoads && kStep == kTapSteps - 1) join(next, kInput + 1);

      constexpr size_t kDone = divide_up(kIndex * Writer::kSteps, 3 * kTapSteps);
      unroll<divide_up((kIndex + 1) * Writer::kSteps, 3 * kTapSteps) - kDone>(
          [&]<size_t kMore>() RT_INLINE_LAMBDA { writer.step(kDone + kMore); });
    });
  }

  /// Moves on by two columns of the result.
  RT_INLINE void advance() {
    RT_UNROLL for (const Cell*& row : rows_) row = pinned(row) + 2 * kStride * kPanelGroups;
  }

 private:
  RT_INLINE Cell load_cell(size_t row, size_t column) const {
    return load_in_order(rows_[row] + column * kPanelGroups);
  }

  RT_INLINE void join(const Cell (&cells)[kRows], size_t column) {
    RT_UNROLL for (size_t i = 0; i < kOperands; ++i) columns_[column % 2][i] =
        Form::join(cells + i);
  }

  template <size_t kLine, size_t kStep>
  RT_INLINE void multiply(const Operand<kLines> (&column)[kOperands], size_t tap,
                          [[maybe_unused]] int16x8_t (&words)[2], int32x4_t (&sums)[2]) const {
    constexpr size_t kTop = kLine == 0 ? kStride : 0;
    constexpr size_t kProduct = kHasSteps ? 0 : kStep;
    const Operand<kLines>& x = column[kTop / kLines + kProduct];
    const Operand<kLines>& w = weights_[(kTop % kLines * kProducts + kProduct) * 3 + tap];
    if constexpr (kHasSteps) {
      Form::template multiply_step<kLine, kStep>(x, w, words, sums);
    } else {
      Form::template multiply<kLine>(x, w, sums);
    }
  }

  Operand<kLines> weights_[kWeights], columns_[2][kOperands];
  const Cell* rows_[kRows];
};

template <class Form, size_t kStride, class Writer>
[[gnu::noinline]] void sweep_with(const Sweep& job) {
  // A copy, which no store can change.
  const Sweep sweep = job;
  Slider<Form, kStride> slider(sweep.terms->weights());
  Writer writer(sweep);
  const Cell* cells = sweep.cells;
  uint8_t* line = sweep.target;
  for (auto lines = static_cast<ptrdiff_t>(sweep.lines); lines > 0; lines -= 2) {
    slider.start(cells, sweep.row_stride);
    Place place{line, lines > 1 ? sweep.line_step : 0};
    const uint8_t* const end = line + sweep.pixels * sweep.pixel_step;
    const auto do_column = [&]<size_t kColumn>() RT_INLINE_LAMBDA {
      ColumnSums sums;
      start_sums(*sweep.terms, sums);
      slider.template add<kColumn>(sums, writer);
      writer.take(sums, place);
      place.upper += sweep.pixel_step;
      return place.upper != end;
    };
    while (do_column.template operator()<0>() && do_column.template operator()<1>())
      slider.advance();
    cells += 2 * kStride / Form::kLayout.lines * sweep.row_stride;
    line += 2 * sweep.line_step;
  }
  unroll<Writer::kSteps>([&]<size_t kIndex>() RT_INLINE_LAMBDA { writer.step(kIndex); });
}

template <class Form, size_t kStride, bool kSmall>
RT_INLINE void sweep_to_bytes(const Sweep& sweep) {
  if (!sweep.clamp->saturates)
    return sweep_with<Form, kStride, ByteWriter<kSmall, false, true>>(sweep);
  if (sweep.has_bias) return sweep_with<Form, kStride, ByteWriter<kSmall, true, true>>(sweep);
  sweep_with<Form, kStride, ByteWriter<kSmall, true, false>>(sweep);
}

}  // namespace

template <class Form, size_t kStride>
void sweep_3x3(const Sweep& sweep) {
  if (sweep.requantizer == nullptr) return sweep_with<Form, kStride, SumWriter>(sweep);
  sweep.terms->small ? sweep_to_bytes<Form, kStride, true>(sweep)
                     : sweep_to_bytes<Form, kStride, false>(sweep);
}

template void sweep_3x3<GeneralForm, 1>(const Sweep&);
template void sweep_3x3<GeneralForm, 2>(const Sweep&);
#if defined(RT_HAS_PAIRS)
template void sweep_3x3<Pairs, 1>(const Sweep&);
template void sweep_3x3<Pairs, 2>(const Sweep&);
#endif

}  // namespace rt::kernels::RT_ISA
#endif
