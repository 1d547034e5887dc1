#include "kernels/set_limits.h"

#include <doctest/doctest.h>

#include <algorithm>

#include "kernels/depthwise_kernels.h"
#include "kernels/float_kernels.h"
#include "kernels/integer_kernels.h"
#include "kernels/kernel_set.h"

namespace rt::kernels {
namespace {

bool within(const GemmTile& tile, const GemmTile& limit) {
  return tile.rows <= limit.rows && tile.row_step >= limit.row_step &&
         tile.columns <= limit.columns && tile.depth <= limit.depth;
}

bool within(const DepthwiseTile& tile, const DepthwiseTile& limit) {
  return tile.pixels <= limit.pixels && tile.channels <= limit.channels;
}

void check_limits(const IntegerKernels& integer) {
  for (const IntegerGemmKernel& gemm : integer.gemm) {
    CHECK(std::ranges::any_of(limits::kIntegerGemms, [&](const limits::IntegerGemmLimit& limit) {
      return within(gemm.tile, limit.tile) && gemm.packed_size <= limit.packed_size;
    }));
  }
  CHECK(within(integer.depthwise_tile, limits::kDepthwise));
  for (const auto* winograd = integer.winograd; winograd != nullptr; winograd = winograd->variant) {
    CHECK(within(winograd->tile, limits::kWinograd));
    CHECK(winograd->row_sums <= limits::kWinogradRowSums);
    CHECK(winograd->thread_elements <= limits::kWinogradElements);
  }
  for (const auto* packed = integer.packed_depthwise; packed != nullptr; packed = packed->general) {
    CHECK(packed->layout.lines <= limits::kCellLines);
  }
}

TEST_CASE("every set keeps within the limits by which a desktop plans its memory") {
  for (const KernelSet& set : kernel_sets()) {
    CAPTURE(set.name);
    CHECK(within(set.floating->gemm_tile, limits::kFloatGemm));
    CHECK(within(set.floating->depthwise_tile, limits::kDepthwise));
    // A set with routes of its own states its sizes in a plan.cpp.
    if (set.integer->own_convolution == nullptr) check_limits(*set.integer);
  }
}

}  // namespace
}  // namespace rt::kernels
