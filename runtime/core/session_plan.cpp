#include "runtime/core/session_plan.h"

#include <algorithm>

#include "runtime/core/base/float_mode.h"
#include "runtime/core/limits.h"
#include "runtime/core/part_bytes.h"
#include "runtime/core/step.h"
#include "runtime/platform/platform.h"

namespace rt {
namespace {

static_assert(sizeof(ops::Prepared) <= kMostPartBytes.step &&
              sizeof(Shape) <= kMostPartBytes.shape && sizeof(Place) <= kMostPartBytes.place);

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

bool lay_out(std::span<const std::byte> file, const TargetBytes& bytes, bool keep_inputs,
             SessionPlan& plan) {
  uint32_t nodes = 0, tensors = 0, sizes = 0, dimensions = 0;
  uint64_t arena = 0;
  for (size_t i = 0; i < graph_count(file); ++i) {
    const schema::Graph& graph = File(file, i).graph();
    nodes = std::max(nodes, graph.nodes()->size());
    tensors = std::max(tensors, graph.tensors()->size());
    sizes = std::max(sizes, graph.expressions()->size());
    dimensions = std::max(dimensions, graph.dimensions()->size());
    arena = std::max(arena, arena_bytes_of(graph, !keep_inputs));
  }
  Ruler ruler;
  ruler.take(1, bytes.object);
  if (bytes.step != 0) plan.steps = ruler.take(nodes, bytes.step);
  plan.shapes = ruler.take(tensors, bytes.shape);
  plan.places = ruler.take(tensors, bytes.place);
  plan.sizes = ruler.take(sizes, sizeof(int64_t));
  plan.dimensions = ruler.take(dimensions, sizeof(int64_t));
  plan.chosen = ruler.take(dimensions, sizeof(int64_t));
  plan.pool = ruler.take(1, bytes.pool);
  plan.scratch = ruler.take(plan.threads, bytes.scratch);
  plan.arena = ruler.take(1, arena);
  plan.arena_bytes = static_cast<size_t>(arena);
  plan.total_bytes = ruler.take(0, 0) + kernels::kScratchAlignment - 1;
  plan.scratch_per_thread = static_cast<size_t>(bytes.scratch);
  return !ruler.overflowed();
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

  const TargetBytes bytes = {
      .object = object_bytes,
      .step = kKeepsSteps ? sizeof(ops::Prepared) : 0,
      .shape = sizeof(Shape),
      .place = sizeof(Place),
      .pool = plan.own_threads ? platform::thread_pool_bytes(plan.threads) : 0,
      .scratch = scratch_per_thread(file, *plan.kernels, plan.threads)};
  if (!lay_out(file, bytes, options.keep_inputs, plan)) {
    return error(Code::OutOfMemory, "the model needs more memory than this machine can address");
  }
  RT_TRY(check_memory(plan.total_bytes, limits));
  return plan;
}

}  // namespace rt
