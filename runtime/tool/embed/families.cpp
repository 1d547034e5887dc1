#include "runtime/tool/embed/families.h"

#include "kernels/depthwise_kernels.h"
#include "kernels/float_kernels.h"
#include "kernels/integer_kernels.h"
#include "kernels/packed_blocks.h"
#include "kernels/set_limits.h"
#include "kernels/set_plan.h"

#define RT_PLAN(isa)           \
  namespace rt::kernels::isa { \
  extern const SetPlan kPlan;  \
  }
#include "rt-plans.h"
#undef RT_PLAN

namespace rt::embed {
namespace {

using namespace kernels;

const KernelSet& scalar_set() { return kernel_sets().front(); }

/// Stands for an optional kernel, of which a driver asks only whether it is there.
template <class... Arguments>
void present(Arguments... /*arguments*/) {}

template <const SetPlan& kPlan>
Family planned_family(const char* folder) {
  static const OwnRoute convolution{"", kPlan.convolution_scratch_bytes};
  static const OwnRoute depthwise{"", kPlan.depthwise_scratch_bytes};
  const IntegerGemmKernel gemm{
      .tile = kPlan.gemm_tile, .pack = present, .packed_size = kPlan.packed_size};
  static const IntegerKernels integer{.gemm = {gemm, gemm, gemm, gemm},
                                      .depthwise_tile = kPlan.depthwise_tile,
                                      .own_convolution = &convolution,
                                      .own_depthwise = &depthwise};
  KernelSet set = scalar_set();
  set.name = folder;
  set.integer = &integer;
  return {folder, kPlan.condition, {scalar_set(), set}};
}

// These have every optional route, for every window.
constexpr LineKernels kLines{
    .least_channels = 1,
    .find = [](const WindowAxis&) -> LineKernels::Multiply { return present; }};
constexpr PairKernels kPairs{
    .least_channels = 1,
    .find = [](const WindowAxis&) -> PairKernels::Multiply { return present; }};
constexpr FloatKernels kFloat{
    .gemm_tile = limits::kFloatGemm, .depthwise_tile = limits::kDepthwise, .lines = &kLines};
constexpr WinogradKernels kWinograd{.tile = limits::kWinograd,
                                    .row_sums = limits::kWinogradRowSums,
                                    .reorder_weights = present,
                                    .thread_elements = limits::kWinogradElements};
constexpr BlockKernels kBlocks{};
constexpr PackedBlockKernels kPackedBlocks{};

template <size_t kCellLines>
constexpr PackedDepthwiseKernels kPackedDepthwise{
    .layout = {kCellLines}, .find = [](const Window&) -> PackedTile::Multiply { return present; }};

/// A set has one form of packed depthwise and one of blocks, and neither form always takes more.
std::vector<IntegerKernels> largest_integer_tables() {
  static_assert(limits::kCellLines == 2);
  std::vector<IntegerKernels> tables;
  for (const limits::IntegerGemmLimit& limit : limits::kIntegerGemms) {
    const IntegerGemmKernel gemm{
        .tile = limit.tile, .pack = present, .packed_size = limit.packed_size};
    IntegerKernels table{.gemm = {gemm, gemm, gemm, gemm},
                         .depthwise_tile = limits::kDepthwise,
                         .winograd = &kWinograd,
                         .blocks = &kBlocks,
                         .pairs = &kPairs,
                         .packed_depthwise = &kPackedDepthwise<1>};
    tables.push_back(table);
    table.packed_blocks = &kPackedBlocks;
    table.packed_depthwise = &kPackedDepthwise<2>;
    tables.push_back(table);
  }
  return tables;
}

}  // namespace

std::vector<Family> planned_families() {
  return {
#define RT_PLAN(isa) planned_family<kernels::isa::kPlan>(#isa),
#include "rt-plans.h"
#undef RT_PLAN
      {"scalar", "", {scalar_set()}}};
}

Family family_of(std::string_view folder) {
  if (folder == "native") return {folder, "", {kernel_sets().begin(), kernel_sets().end()}};
  for (const Family& family : planned_families()) {
    if (family.folder == folder) return family;
  }
  static const std::vector<IntegerKernels> tables = largest_integer_tables();
  Family family{folder, "", {scalar_set()}};
  for (const IntegerKernels& table : tables) {
    family.sets.push_back({.name = "largest", .integer = &table, .floating = &kFloat});
  }
  return family;
}

}  // namespace rt::embed
