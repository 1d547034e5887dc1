#pragma once

#include <string>
#include <vector>

#include "tests/converter/support/run_graph.h"

namespace rt::test {

struct Agreement {
  /// Empty if all agreed.
  std::string difference;
  /// Whether any operator had enough work to share it.
  bool used_threads = false;
};

/// Makes the runs in order on the scalar kernels and one thread, and then on every kernel set that
/// this CPU has with other numbers of threads, each in a session whose memory starts as other junk.
/// Where the checks of a session refuse a run, all must refuse it alike, and agree without them.
Agreement compare_kernel_sets(const Model& model, const std::vector<Tensors>& runs);

}  // namespace rt::test
