// The kinds of CPU that a plan can be tuned for. Whatever the target, a file runs on every CPU with
// the same bits.
#pragma once

#include <span>
#include <string_view>

#include "kernels/costs.h"

namespace rt::converter {

struct Target {
  /// As --target spells it.
  std::string_view name;
  const kernels::Costs& costs;
  /// The kernels take channels in multiples of this many, and a part of that can cost them more.
  size_t channel_granule = 16;

  /// The least headroom at which the GEMM is as fast as at this one. Less leaves the weights more
  /// bits.
  int useful_headroom(int headroom) const;
};

/// The first is the default, "portable".
std::span<const Target> targets();

/// Throws Error if there is none of this name.
const Target& find_target(std::string_view name);

}  // namespace rt::converter
