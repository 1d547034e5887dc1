#include "runtime/core/session_plan.h"

#include <algorithm>

#include "runtime/core/base/float_mode.h"
#include "runtime/core/limits.h"
#include "runtime/core/step.h"
#include "runtime/platform/platform.h"

namespace rt {
namespace {

constexpr size_t kMaxThreads = 1024;

Result<const kernels::KernelSet*> choose_kernels(std::string_view isa) {
  if (isa.empty()) return &kernels::best_kernel_set();
  const kernels::KernelSet* set = kernels::find_kernel_set(isa);
  if (set != nullptr && set->supported()) return set;
  Message usable;
  for (const kernels::KernelSet& other : kernels::kernel_sets()) {
    if (!other.supported()) continue;
    if (!usable.view().empty()) usable.append(", ");
    usable.append(other.name);
  }
  return error(Code::Unsupported, "this CPU does not run the instruction set '{}'; choose from: {}",
               {isa, usable.view()});
}

/// Hands out aligned offsets, and remembers if they pass what the address space holds.
class Ruler {
 public:
  size_t take(uint64_t count, uint64_t bytes_each) {
    const uint64_t offset = end_;
    uint64_t bytes = 0;
    if (__builtin_mul_overflow(count, bytes_each, &bytes) || bytes > kLimit - end_) {
      overflowed_ = true;
    } else {
      end_ = std::min(aligned(end_ + bytes), kLimit);
    }
    return static_cast<size_t>(offset);
  }
  static uint64_t aligned(uint64_t bytes) {
    return (bytes + kernels::kScratchAlignment - 1) & ~uint64_t{kernels::kScratchAlignment - 1};
  }
  bool overflowed() const { return overflowed_; }

 private:
  static constexpr uint64_t kLimit = SIZE_MAX / 2 + 1;
  uint64_t end_ = 0;
  bool overflowed_ = false;
};

}  // namespace

uint64_t scratch_per_thread(std::span<const std::byte> file, const kernels::KernelSet& set,
                            size_t threads) {
  uint64_t scratch = 0;
  for (size_t graph = 0; graph < graph_count(file); ++graph) {
    const RunFrame frame = {.file = File(file, graph),
                            .context = {.kernels = &set, .threads = threads}};
    for (size_t i = 0; i < frame.file.node_count(); ++i) {
      ops::Prepared prepared;
      Step(frame, i).prepare(prepared);
      scratch = std::max(scratch, prepared.scratch_bytes);
    }
  }
  return Ruler::aligned(std::min<uint64_t>(scratch, INT64_MAX));
}

Result<SessionPlan> plan_session(std::span<const std::byte> file, const ModelOptions& limits,
                                 const SessionOptions& options, size_t object_bytes) {
  const StandardFloatMode mode;
  const Result<const kernels::KernelSet*> kernels = choose_kernels(options.isa);
  if (!kernels.ok()) return kernels.status();
  SessionPlan plan = {.kernels = *kernels};
  plan.threads = options.thread_pool != nullptr ? options.thread_pool->threads() : options.threads;
  RT_REQUIRE(plan.threads >= 1 && plan.threads <= kMaxThreads,
             "cannot use {} threads; choose from 1 to {}", plan.threads, kMaxThreads);
  plan.own_threads = options.thread_pool == nullptr && plan.threads > 1;

  const uint64_t scratch = scratch_per_thread(file, *plan.kernels, plan.threads);
  uint32_t nodes = 0, tensors = 0, sizes = 0, dimensions = 0;
  uint64_t arena = 0;
  for (size_t i = 0; i < graph_count(file); ++i) {
    const schema::Graph& graph = File(file, i).graph();
    nodes = std::max(nodes, graph.nodes()->size());
    tensors = std::max(tensors, graph.tensors()->size());
    sizes = std::max(sizes, graph.expressions()->size());
    dimensions = std::max(dimensions, graph.dimensions()->size());
    arena = std::max(arena, arena_bytes_of(graph, !options.keep_inputs));
  }
  Ruler ruler;
  ruler.take(1, object_bytes);
  if (kKeepsSteps) plan.steps = ruler.take(nodes, sizeof(ops::Prepared));
  plan.shapes = ruler.take(tensors, sizeof(Shape));
  plan.places = ruler.take(tensors, sizeof(Place));
  plan.sizes = ruler.take(sizes, sizeof(int64_t));
  plan.dimensions = ruler.take(dimensions, sizeof(int64_t));
  plan.chosen = ruler.take(dimensions, sizeof(int64_t));
  plan.pool = ruler.take(1, plan.own_threads ? platform::thread_pool_bytes(plan.threads) : 0);
  plan.scratch = ruler.take(plan.threads, scratch);
  plan.arena = ruler.take(1, arena);
  plan.arena_bytes = static_cast<size_t>(arena);
  plan.total_bytes = ruler.take(0, 0) + kernels::kScratchAlignment - 1;
  if (ruler.overflowed()) {
    return error(Code::OutOfMemory, "the model needs more memory than this machine can address");
  }
  RT_TRY(check_memory(plan.total_bytes, limits));
  plan.scratch_per_thread = static_cast<size_t>(scratch);
  return plan;
}

}  // namespace rt
