#pragma once

#include "kernels/output_stage.h"

namespace rt::kernels::RT_ISA {

/// Turns a tile of sums into its part of the result.
void finish(const OutputStage& stage, const SumTile& tile);

}  // namespace rt::kernels::RT_ISA
