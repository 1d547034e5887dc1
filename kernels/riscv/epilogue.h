// Requantization of sums in registers. It gives the bits of generic/requantize.h, whose vectors
// have a fixed length, for a stage that has passed can_requantize() and only_clamps().
#pragma once

#include "kernels/output_stage.h"
#include "kernels/riscv/groups.h"

namespace rt::kernels::RT_ISA {

class GroupEpilogue {
 public:
  RT_INLINE explicit GroupEpilogue(const OutputStage& stage)
      : scales_(stage.scales),
        bias_(stage.bias),
        residual_(static_cast<const uint8_t*>(stage.residual)),
        residual_scale_(stage.residual_scale),
        residual_zero_(stage.residual_zero),
        stride_(stage.channels),
        zero_(stage.result_zero),
        low_(bound(stage.min)),
        high_(bound(stage.max)) {}

  /// Writes neighbouring rows from sums that hold all the integer terms. `at` is the index of the
  /// first element, in the result and in the residual. All rows take each step together, so that
  /// vtype seldom changes and an in-order core need not wait.
  template <class G, size_t... kRow, class... Sums>
  RT_INLINE void write(G group, uint8_t* result, size_t at, size_t channel, size_t vl,
                       std::index_sequence<kRow...> /*rows*/, Sums... sums) const {
    const auto store = [&](auto... whole) RT_INLINE_LAMBDA {
      ((whole = __riscv_vmax(whole, low_, vl)), ...);
      ((whole = __riscv_vmin(whole, high_, vl)), ...);
      ((whole = __riscv_vadd(whole, zero_, vl)), ...);
      auto* to = reinterpret_cast<int8_t*>(result + at);
      (__riscv_vse8(to + kRow * stride_, __riscv_vncvt_x(whole, vl), vl), ...);
    };
    const auto scale = [&](auto... values) RT_INLINE_LAMBDA {
      const auto scales = load_or(group, scales_, channel, 1.0F, vl);
      const auto bias = load_or(group, bias_, channel, 0.0F, vl);
      ((values = __riscv_vfmadd(values, scales, bias, vl)), ...);
      if (residual_ != nullptr) {
        const auto centered = [&](size_t row) RT_INLINE_LAMBDA {
          const auto other = G::load(residual_ + at + row * stride_, vl);
          return __riscv_vfwcvt_f(__riscv_vsub(other, residual_zero_, vl), vl);
        };
        ((values = __riscv_vfmacc(values, residual_scale_, centered(kRow), vl)), ...);
      }
      // This rounds to even, and saturates to int16.
      store(__riscv_vfncvt_x(values, vl)...);
    };
    scale(__riscv_vfcvt_f(sums, vl)...);
  }

 private:
  /// The rounded bound, within what a uint8 holds once the zero point is added.
  RT_INLINE int16_t bound(float value) const {
    const float least = -zero_;
    return __builtin_rintf(__builtin_fminf(__builtin_fmaxf(value, least), least + 255));
  }

  const float *scales_, *bias_;
  const uint8_t* residual_;
  float residual_scale_;
  int16_t residual_zero_;
  size_t stride_;
  int16_t zero_, low_, high_;
};

}  // namespace rt::kernels::RT_ISA
