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

/// The outputs of each run. If one is refused they are those without the checks, and that run has
/// the message as one more output.
std::vector<Tensors> outputs_of(const Model& model, const std::vector<Tensors>& runs,
                                const char* isa, PretendedThreads& pool) {
  std::vector<Tensors> outputs;
  const auto run_all = [&](bool checked) {
    SessionOptions options = {
        .thread_pool = &pool, .isa = isa, .check_ranges = checked, .check_finite = checked};
    // As floats, these are 0 for one thread and NaN for two.
    const auto junk = static_cast<std::byte>(1 - pool.count);
    std::vector memory(unwrap(Session::memory_bytes(model, options)), junk);
    options.memory = memory;
    Session session = unwrap(Session::create(model, options));
    outputs.clear();
    for (const Tensors& inputs : runs) outputs.push_back(run_session(model, session, inputs));
  };
  const std::string refusal = refusal_of([&] { run_all(true); });
  if (refusal.empty()) return outputs;
  const size_t refused = outputs.size();
  run_all(false);
  outputs[refused].emplace_back(DType::UInt8, Shape{std::ssize(refusal)},
                                std::as_bytes(std::span(refusal)));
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
