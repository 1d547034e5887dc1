#include "runtime/core/hash.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <numeric>

#include "kernels/inline.h"
#include "kernels/vector_kernels.h"
#include "runtime/core/ops/table.h"
#include "runtime/platform/platform.h"
#include "schema/content_hash.h"

namespace rt {
namespace {

/// Starting a thread takes about as long as reading this many blocks.
constexpr size_t kBlocksPerThread = 4;
/// More threads than this find no more memory bandwidth on most machines.
constexpr size_t kMaxThreads = 4;

/// The blocks of a body, for any number of threads to take in turn.
struct Blocks {
  size_t count() const { return kernels::divide_up(body.size(), kChecksumBlockBytes); }

  void sum_the_rest(size_t thread) {
    for (size_t index = next++; index < count(); index = next++) {
      const std::span rest = body.subspan(index * kChecksumBlockBytes);
      sums[thread] +=
          block_checksum(set, index, rest.first(std::min(rest.size(), kChecksumBlockBytes)));
    }
  }

  std::span<const std::byte> body;
  const kernels::KernelSet& set = kernels::best_kernel_set();
#if defined(RT_BARE_METAL)
  /// There is one thread, and a Cortex-M0+ cannot add atomically.
  size_t next = 0;
#else
  std::atomic<size_t> next = 0;
#endif
  /// One for each thread, since not every CPU adds 64 bits atomically.
  std::array<uint64_t, kMaxThreads> sums = {};
};

uint64_t checksum_of(std::span<const std::byte> body, bool on_threads) {
  Blocks blocks = {body};
  platform::run_on_threads(
      on_threads ? std::clamp<size_t>(blocks.count() / kBlocksPerThread, 1, kMaxThreads) : 1,
      [](void* shared, size_t thread) { static_cast<Blocks*>(shared)->sum_the_rest(thread); },
      &blocks);
  return std::accumulate(blocks.sums.begin(), blocks.sums.end(), uint64_t{0});
}

}  // namespace

uint64_t block_checksum(const kernels::KernelSet& set, size_t index,
                        std::span<const std::byte> block) {
  std::array<int32_t, kernels::kChecksumLanes> lanes = {};
  set.vector->checksum(reinterpret_cast<const int32_t*>(block.data()),
                       block.size() / sizeof(int32_t), lanes.data());
  return schema::content_hash(index, std::as_bytes(std::span(lanes)));
}

bool hash_matches(std::span<const std::byte> file, bool on_threads) {
  const auto& header = *reinterpret_cast<const schema::Header*>(file.data());
  const auto end = static_cast<size_t>(header.weights_offset + header.weights_bytes);
  const std::span body = file.first(end).subspan(sizeof(header));
  const bool quick = ops::has_checksum() && header.body_hash != 0;
  const uint64_t body_hash = quick ? header.body_hash : schema::content_hash(0, body);
  return schema::finish_hash(body_hash, header) == header.content_hash &&
         (!quick || checksum_of(body, on_threads) == header.body_checksum);
}

}  // namespace rt
