// Several named files as one input, so that no container's framing or checksum stops a mutation.
// Each starts with a line "==> NAME". tests/python/small_seeds.py writes them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tests/fuzz/text_mutator.h"

namespace rt::fuzz {

struct BundledFile {
  std::string name, content;
};

/// Leaves out a file whose name is not a plain relative path.
std::vector<BundledFile> unbundle(std::string_view bundle);

/// Mutates one file, most often a long text, or drops one.
std::string mutate_bundle(std::string_view bundle, const TextMutator& mutator, unsigned seed);

}  // namespace rt::fuzz
