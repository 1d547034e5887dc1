// A trial differs from the float graph only from some node on. So the float activations are kept at
// some places, and a trial takes those of the last place before that node as further inputs.
#pragma once

#include <map>
#include <vector>

#include "converter/measure/judge.h"

namespace rt::converter {

/// A position is an index into Graph::nodes().
class Checkpoints {
 public:
  /// Runs one sample, to learn where the work lies. The arguments must outlive this.
  Checkpoints(const Graph& graph, Runner& runner, const Judge& judge);

  /// Keeps the activations of `count` samples of each group, before as many of these ascending
  /// positions as a fixed amount of memory allows. A graph that has state gets none.
  void keep(const std::vector<size_t>& positions, size_t count);

  /// The ids of the values that a trial can be given if it changes no node before `position`.
  std::vector<size_t> values_before(size_t position) const;
  TensorView tensor(size_t id, size_t group, size_t sample) const {
    return tensors_[group][sample].at(id).view();
  }
  /// Of the nodes from `position` on, for the mean sample and as in Runner::work().
  double work_from(size_t position) const;

 private:
  std::vector<size_t> live_at(size_t position) const;
  double choose(const std::vector<size_t>& positions, double work_per_byte);

  const Graph& graph_;
  Runner& runner_;
  const Judge& judge_;
  std::vector<const Node*> nodes_;
  /// The nodes before this position run once in each run, with shapes that follow from the inputs.
  size_t end_ = 0;
  /// By position, and one more for the end.
  std::vector<double> work_before_;
  /// By id.
  std::vector<size_t> last_use_;
  std::vector<double> bytes_;
  /// The ids of the values that are kept, by position.
  std::map<size_t, std::vector<size_t>> places_;
  /// By group, sample and id.
  std::vector<std::vector<std::map<size_t, Constant>>> tensors_;
};

}  // namespace rt::converter
