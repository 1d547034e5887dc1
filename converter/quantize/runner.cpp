#include "converter/quantize/runner.h"

#include <algorithm>
#include <thread>

#include "converter/error.h"
#include "converter/writer/writer.h"

namespace rt::converter {
namespace {

class Watcher final : public Observer {
 public:
  Watcher(const std::vector<const Node*>& nodes, const Runner::Watch& watch)
      : nodes_(nodes), watch_(watch) {}
  void after(const OperatorEvent& event) override {
    watch_(nodes_[event.index]->outputs[0], event.output);
    multiply_adds += event.multiply_adds;
  }

  uint64_t multiply_adds = 0;

 private:
  const std::vector<const Node*>& nodes_;
  const Runner::Watch& watch_;
};

size_t thread_count() { return std::clamp(std::thread::hardware_concurrency(), 1U, 8U); }

}  // namespace

Runner::Runner(const Graph& graph)
    : graph_(graph),
      nodes_(graph.nodes()),
      file_(write_model(graph)),
      model_(unwrap(Model::view(file_))),
      session_(unwrap(Session::create(model_, {.threads = thread_count()}))) {}

void Runner::run(const Sample& sample, const Watch& watch) {
  if (model_.context() > 0) session_.reset_state();
  for (size_t i = 0; i < sample.size(); ++i) {
    check(session_.set_input(i, sample[i].view()));
    watch(graph_.inputs[i].value, sample[i].view());
  }
  Watcher watcher(nodes_, watch);
  if (const Status status = session_.run(&watcher); !status.ok()) {
    fail("the model fails on a calibration sample; check the data. {}", status.message());
  }
  multiply_adds_ += watcher.multiply_adds;
}

}  // namespace rt::converter
