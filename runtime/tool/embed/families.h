// The kernel sets of other machines, as far as planning reads them: their tables have sizes, and no
// kernel that could be run.
#pragma once

#include <string_view>
#include <vector>

#include "kernels/kernel_set.h"

namespace rt::embed {

/// The sets that one build chooses among, as a kernel folder's sets.h lists them.
struct Family {
  std::string_view folder;
  /// As in SetPlan. It is empty for a family that has none.
  std::string_view condition;
  /// From the scalar one to the fastest.
  std::vector<kernels::KernelSet> sets;
};

/// Those whose scratch is known exactly. A compiler takes the first whose condition holds, or else
/// the last, which is the scalar family.
std::vector<Family> planned_families();

/// For "native", the sets of this program. For a folder that is not planned, sets that need at
/// least as much scratch as any within kernels/set_limits.h.
Family family_of(std::string_view folder);

}  // namespace rt::embed
