#include "converter/measure/trial_file.h"

#include <unistd.h>

#include <algorithm>

namespace rt::converter {
namespace {

/// Weights that lie past a quarter of the machine's memory are packed anew in each run.
uint64_t most_resident_bytes() {
  static const uint64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 4;
  return bytes;
}

}  // namespace

TrialFile::TrialFile(const Graph& graph) : shared_(ModelFile(graph).weights()) {}

std::span<const std::byte> TrialFile::lay_out(const Graph& graph) {
  const ModelFile file(graph, shared_);
  weights_ = file.weights();
  const size_t front = file.outline().size() - weights_.bytes();
  if (front > start_ || start_ + weights_.bytes() > pages_.bytes().size()) {
    start_ = 2 * front;
    pages_ = ZeroPages(start_ + 2 * weights_.bytes());
    packed_.clear();
  }
  packed_.resize(shared_.entries().size());
  packed_.resize(weights_.entries().size());
  passing_.clear();
  entries_.clear();
  for (size_t i = 0; i < packed_.size(); ++i) entries_.emplace(&weights_.source(i), i);

  const std::span<std::byte> bytes = pages_.bytes().subspan(start_ - front, file.outline().size());
  std::ranges::copy(file.outline().first(front), bytes.begin());
  // No operator reads a result that is a constant.
  fetch(graph.results());
  passing_.clear();
  return bytes;
}

void TrialFile::fetch(std::span<const Value> operands) {
  const auto place_of = [&](size_t entry) {
    return pages_.bytes().subspan(start_ + weights_.entries()[entry].offset, weights_.bytes(entry));
  };
  for (const size_t entry : passing_) {
    ZeroPages::release(place_of(entry));
    packed_[entry] = false;
  }
  passing_.clear();
  for (const Value operand : operands) {
    const auto [first, end] = entries_.equal_range(operand ? operand.constant() : nullptr);
    for (const auto& [constant, entry] : std::ranges::subrange(first, end)) {
      if (packed_[entry]) continue;
      weights_.pack(entry, place_of(entry));
      packed_[entry] = true;
      if (weights_.entries()[entry].offset > most_resident_bytes()) passing_.push_back(entry);
    }
  }
}

}  // namespace rt::converter
