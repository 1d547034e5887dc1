#include "converter/targets/target.h"

#include "converter/error.h"
#include "kernels/arm/costs.h"
#include "kernels/dsp/costs.h"
#include "kernels/x86/costs.h"

namespace rt::converter {
namespace {

// A portable file is planned for AVX2, which gains the most from headroom. No CPU loses time by it.
constexpr Target kTargets[] = {{"portable", kernels::kAvx2Costs},
                               {"avx2", kernels::kAvx2Costs},
                               {"vnni", kernels::kVnniCosts},
                               {"cortex-a53", kernels::kCortexA53Costs, 8},
                               {"cortex-a72", kernels::kCortexA72Costs, 8},
                               {"cortex-a76", kernels::kCortexA76Costs, 8},
                               {"cortex-m4", kernels::kCortexM4Costs, 4}};

}  // namespace

int Target::useful_headroom(int headroom) const {
  const auto slowdown = [&](int each) { return costs.slowdown[kernels::headroom_index(each)]; };
  for (const int less : {0, 4, 8}) {
    if (slowdown(less) <= slowdown(headroom)) return less;
  }
  return headroom;
}

std::span<const Target> targets() { return kTargets; }

const Target& find_target(std::string_view name) {
  for (const Target& target : kTargets) {
    if (target.name == name) return target;
  }
  fail("there is no target '{}'; --help lists them", name);
}

}  // namespace rt::converter
