#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "converter/measure/trial_file.h"
#include "rt/session.h"

namespace rt::converter {

/// A tensor for each input of a graph, of that input's type.
using Sample = std::vector<Constant>;

/// Runs graphs on the real runtime.
class Runner {
 public:
  /// Is shown a value of the graph, and its elements in this run.
  using Watch = std::function<void(Value value, const TensorView& tensor)>;

  /// The graph must outlive this.
  explicit Runner(const Graph& graph) : file_(graph) { load(graph); }
  /// Goes on with another graph, which must live while it is run. That is quick as far as it has
  /// the constants of the first one.
  void load(const Graph& graph);

  /// Shows `watch` each input, and the first output of each node. State carries over from the last
  /// sample, but a decoder starts each with an empty cache unless `keep_cache` is set.
  Status try_run(const Sample& sample, const Watch& watch = {}, bool keep_cache = false);
  /// The same, for calibration data, on which a failure ends the conversion.
  void run(const Sample& sample, const Watch& watch = {});
  /// For the next run, an input that comes after those of the sample.
  void set_input(size_t index, const TensorView& tensor);
  void reset_state() { session_->reset_state(); }

  TensorView output(size_t index) const { return session_->output(index); }
  /// Of the last run, or so far of the present one, in float multiply-adds or what takes as long.
  double work() const { return work_; }

 private:
  const Graph* graph_ = nullptr;
  std::vector<const Node*> nodes_;
  TrialFile file_;
  std::optional<Model> model_;
  std::optional<Session> session_;
  double work_ = 0;
};

}  // namespace rt::converter
