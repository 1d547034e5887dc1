// sets.cmake tells what the two shorter lists are for.
#pragma once

#include "kernels/set_list.h"
#include "kernels/wasm/probes.h"

namespace rt::kernels {

RT_DECLARE_TABLES(simd128)

constexpr KernelSet kSimd128Set{"simd128", always, &simd128::kInteger, &simd128::kFloat,
                                &simd128::kVector};

#if defined(RT_PLAIN_SIMD)
constexpr std::array kSets = {kScalarSet, kSimd128Set};
#else
RT_DECLARE_TABLES(relaxed)
namespace relaxed {
extern const IntegerKernels kSmull, kMaddubs, kSdot, kVnni;
}

// Each kind of dot product is named after the instruction that hosts use for it.
inline bool has_smull() {
  return madd_is_fused() && dot_of_four_is_exact(DotInputs::Signed, DotRange::PairsFit);
}
inline bool has_maddubs() {
  return madd_is_fused() && dot_of_two_is_exact(DotInputs::Unsigned) &&
         dot_of_four_is_exact(DotInputs::Unsigned, DotRange::PairsFit);
}
inline bool has_sdot() {
  return madd_is_fused() && dot_of_four_is_exact(DotInputs::Signed, DotRange::Any);
}
inline bool has_vnni() {
  return madd_is_fused() && dot_of_four_is_exact(DotInputs::Unsigned, DotRange::Any);
}

constexpr std::array kSets = {
#if !defined(RT_WITHOUT_SCALAR)
    kScalarSet,
#endif
    kSimd128Set,
    KernelSet{"relaxed", madd_is_fused, &relaxed::kInteger, &relaxed::kFloat, &relaxed::kVector},
    KernelSet{"relaxed-smull", has_smull, &relaxed::kSmull, &relaxed::kFloat, &relaxed::kVector},
    KernelSet{"relaxed-maddubs", has_maddubs, &relaxed::kMaddubs, &relaxed::kFloat,
              &relaxed::kVector},
    KernelSet{"relaxed-sdot", has_sdot, &relaxed::kSdot, &relaxed::kFloat, &relaxed::kVector},
    KernelSet{"relaxed-vnni", has_vnni, &relaxed::kVnni, &relaxed::kFloat, &relaxed::kVector},
};
#endif

}  // namespace rt::kernels
