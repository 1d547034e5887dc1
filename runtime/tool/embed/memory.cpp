#include "runtime/tool/embed/memory.h"

#include <algorithm>

#include "runtime/core/ops/operator.h"
#include "runtime/core/part_bytes.h"
#include "runtime/core/session_plan.h"
#include "runtime/platform/platform.h"

namespace rt::embed {
namespace {

constexpr int64_t kMaxElementsOn32Bits = int64_t{1} << 28;
static_assert(sizeof(size_t) == 8 || kMaxElementsOn32Bits == ops::kMaxElements);
constexpr uint64_t kMaxBytesOn32Bits = INT32_MAX;

bool tensors_fit_32_bits(std::span<const std::byte> bytes) {
  for (size_t graph = 0; graph < graph_count(bytes); ++graph) {
    const File file(bytes, graph);
    for (size_t i = 0; i < file.tensor_count() + file.graph().constants()->size(); ++i) {
      if (file.largest_shape(i).elements() > kMaxElementsOn32Bits) return false;
    }
  }
  return true;
}

uint64_t total_bytes(std::span<const std::byte> file, const SessionKind& kind, uint64_t scratch,
                     size_t pointer_bytes) {
  const PartBytes parts = most_part_bytes(pointer_bytes);
  const bool has_pool = !kind.bare_metal && kind.threads > 1;
  const TargetBytes bytes = {
      .object = parts.object,
      .step = kind.bare_metal ? 0 : parts.step,
      .shape = parts.shape,
      .place = parts.place,
      .pool = has_pool ? platform::kMostPoolBytes + kind.threads * platform::kMostWorkerBytes : 0,
      // Some scratch holds pointers, which were counted at this machine's width.
      .scratch = pointer_bytes > sizeof(void*) ? 2 * scratch : scratch};
  SessionPlan plan = {.threads = kind.threads};
  if (!lay_out(file, bytes, kind.keep_inputs, plan)) return 0;
  return plan.total_bytes + (kind.for_c ? parts.handle : 0);
}

}  // namespace

std::string Memory::expression() const {
  return "(sizeof(void*) == 4 ? " + std::to_string(on_32_bits) + " : " +
         std::to_string(on_64_bits) + ")";
}

Memory memory_of(std::span<const std::byte> file, const Family& family, const SessionKind& kind) {
  uint64_t scratch = 0;
  for (const kernels::KernelSet& set : family.sets) {
    scratch = std::max(scratch, scratch_per_thread(file, set, kind.threads));
  }
  const uint64_t narrow = total_bytes(file, kind, scratch, 4);
  return {.on_32_bits = narrow <= kMaxBytesOn32Bits && tensors_fit_32_bits(file) ? narrow : 0,
          .on_64_bits = total_bytes(file, kind, scratch, 8)};
}

}  // namespace rt::embed
