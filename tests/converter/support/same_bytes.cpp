#include "tests/converter/support/same_bytes.h"

#include <fmt/format.h>

#include "kernels/kernel_set.h"

namespace rt::test {
namespace {

using converter::unwrap;

/// Has the work split as for real threads, and then does it alone and backwards. That shows a
/// result that depends on the split or on the order, repeatably, however busy the machine is.
struct PretendedThreads final : ThreadPool {
  explicit PretendedThreads(size_t threads) : count(threads) {}
  size_t threads() const override { return count; }
  void parallel_for(size_t tasks, Task task, const void* argument) override {
    used = true;
    while (tasks-- > 0) task(argument, tasks, tasks % count);
  }
  size_t count;
  bool used = false;
};

std::vector<Tensors> outputs_of(const Model& model, const std::vector<Tensors>& runs,
                                const char* isa, PretendedThreads& pool) {
  SessionOptions options = {.thread_pool = &pool, .isa = isa};
  // As floats, these are 0 for one thread and NaN for two.
  const auto junk = static_cast<std::byte>(1 - pool.count);
  std::vector memory(unwrap(Session::memory_bytes(model, options)), junk);
  options.memory = memory;
  Session session = unwrap(Session::create(model, options));
  std::vector<Tensors> outputs;
  outputs.reserve(runs.size());
  for (const Tensors& inputs : runs) outputs.push_back(run_session(model, session, inputs));
  return outputs;
}

}  // namespace

Agreement compare_kernel_sets(const Model& model, const std::vector<Tensors>& runs) {
  PretendedThreads one(1);
  const std::vector<Tensors> expected = outputs_of(model, runs, "scalar", one);
  Agreement agreement;
  for (const kernels::KernelSet& set : kernels::kernel_sets()) {
    const bool scalar = set.name == std::string_view("scalar");
    for (const size_t threads : {1, 2, 5}) {
      if (!set.supported() || (scalar && threads != 2)) continue;
      PretendedThreads pool(threads);
      const std::vector<Tensors> outputs = outputs_of(model, runs, set.name, pool);
      agreement.used_threads = agreement.used_threads || pool.used;
      for (size_t run = 0; run < runs.size(); ++run) {
        if (identical(outputs[run], expected[run])) continue;
        return {fmt::format("run {} differs on {} with {} threads", run, set.name, threads)};
      }
    }
  }
  return agreement;
}

}  // namespace rt::test
