// What the file says of a tensor: its type, its sizes and its place in memory.
#pragma once

#include <vector>

#include "converter/frontends/inputs.h"
#include "converter/frontends/json.h"

namespace rt::converter::pt2 {

/// Where a number is symbolic, this has the example's. There are at most kMaxRank sizes, each with
/// a stride, and no number is negative.
struct Traced {
  DType dtype = DType::Float32;
  std::vector<int64_t> sizes, strides;
  int64_t offset = 0;
  /// A symbolic axis has no size here.
  std::vector<DeclaredAxis> axes;
  /// Then `dtype` is that of each of the two parts.
  bool complex = false;
};

/// As torch.view_as_real shows it. A real tensor stays as it is.
Traced as_real(Traced tensor);

/// The type that a number in the file stands for.
DType dtype_from(int64_t code);

/// `ranges` holds the bounds of the symbols.
Traced read_traced(const Json& meta, const Json& ranges);

/// Elements at a constant distance.
struct Run {
  Size count, stride;
  friend bool operator==(const Run&, const Run&) = default;
};
/// The axes, innermost first, with those merged that continue one another. Two tensors with the
/// same runs visit memory in the same steps, so that one can be a reshaped view of the other.
std::vector<Run> runs_of(const Traced& tensor);

}  // namespace rt::converter::pt2
