#include "converter/measure/runner.h"

#include <algorithm>
#include <thread>

#include "converter/error.h"
#include "converter/limits.h"

namespace rt::converter {
namespace {

/// Starting an operator, and writing an element of its result, take as long as this many
/// multiply-adds.
constexpr double kWorkPerOperator = 2e4;
constexpr double kWorkPerElement = 16;

class Watcher final : public Observer {
 public:
  Watcher(const std::vector<const Node*>& nodes, TrialFile& file, const Runner::Watch& watch,
          double& work)
      : nodes_(nodes), file_(file), watch_(watch), work_(work) {}
  void before(size_t index) override { file_.fetch(nodes_[index]->inputs); }
  void after(const OperatorEvent& event) override {
    work_ += static_cast<double>(event.multiply_adds) + kWorkPerOperator +
             kWorkPerElement * static_cast<double>(event.output.elements());
    if (watch_) watch_(nodes_[event.index]->outputs[0], event.output);
  }

 private:
  const std::vector<const Node*>& nodes_;
  TrialFile& file_;
  const Runner::Watch& watch_;
  double& work_;
};

/// Threads would spend a small model's run waiting for one another.
size_t threads_for(const Model& model) {
  constexpr uint64_t kWorkPerThread = 20'000'000;
  const uint64_t cores = std::clamp(std::thread::hardware_concurrency(), 1U, 8U);
  return std::min(model.work() / kWorkPerThread + 1, cores);
}

/// A sample meets the same random numbers in every graph, whatever ran before it.
uint64_t seed_of(const Sample& sample) {
  constexpr size_t kMostBytes = 1024;
  uint64_t seed = 0;
  for (const Constant& input : sample) {
    const auto bytes = input.as<uint8_t>();
    for (const uint8_t byte : bytes.first(std::min(bytes.size(), kMostBytes))) {
      seed = (seed ^ byte) * 0x100000001b3;
    }
  }
  return seed;
}

}  // namespace

void Runner::load(const Graph& graph) {
  session_.reset();
  graph_ = &graph;
  nodes_ = graph.nodes();
  model_ = unwrap(Model::view(file_.lay_out(graph), {.check_hash = false,
                                                     .max_memory_bytes = limits().trial_bytes,
                                                     .max_work = limits().trial_work}));
  session_ = unwrap(Session::create(*model_, {.threads = threads_for(*model_)}));
}

Status Runner::try_run(const Sample& sample, const Watch& watch, bool keep_cache) {
  if (model_->context() > 0 && !keep_cache) reset_state();
  for (size_t i = 0; i < sample.size(); ++i) {
    if (const Status status = session_->set_input(i, sample[i].view()); !status.ok()) return status;
    if (watch) watch(graph_->inputs[i].value, sample[i].view());
  }
  session_->set_seed(seed_of(sample));
  work_ = 0;
  Watcher watcher(nodes_, file_, watch, work_);
  return session_->run(&watcher);
}

void Runner::set_input(size_t index, const TensorView& tensor) {
  check(session_->set_input(index, tensor));
}

void Runner::run(const Sample& sample, const Watch& watch) {
  if (const Status status = try_run(sample, watch); !status.ok()) {
    fail("the model fails on a calibration sample; check the data. {}", status.message());
  }
}

}  // namespace rt::converter
