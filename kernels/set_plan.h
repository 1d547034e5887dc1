// What the desktop must know of a microcontroller's kernel set to work out a model's memory. The
// set's plan.cpp defines one as kPlan. That file has none of the set's instructions and calls no
// other file of the set, so the desktop can compile it too.
#pragma once

#include <cstddef>

#include "kernels/own_route.h"
#include "kernels/tile.h"

namespace rt::kernels {

/// The set takes its float products from the scalar set.
struct SetPlan {
  /// An expression for #if, which holds where the compiler can build the set and no faster one.
  const char* condition;
  /// As in the set's IntegerKernels, for every headroom.
  GemmTile gemm_tile;
  size_t packed_size;
  DepthwiseTile depthwise_tile;
  /// Of its own routes.
  decltype(OwnRoute::scratch_bytes) convolution_scratch_bytes, depthwise_scratch_bytes;
};

}  // namespace rt::kernels
