// The ways to lower one loop, for a front end that unrolls it by itself.
#pragma once

#include "converter/lower/loop_trace.h"

namespace rt::converter::lower {

/// The arguments and the results are those of loop().
class Loop {
 public:
  Loop(Graph& graph, Value count, Value starts, const Values& carried, LoopBody body);

  /// The number of trips, if it follows from shapes and constants.
  std::optional<Size> trips() const { return trace_.exact ? trace_.most : std::nullopt; }
  /// Gives nothing unless the loop runs LSTM, GRU or plain recurrent cells over a sequence.
  std::optional<Values> as_recurrent_layers() const;
  Values at_run_time() const;

 private:
  Graph& graph_;
  std::string name_;
  Value count_, starts_;
  LoopBody body_;
  LoopTrace trace_;
};

}  // namespace rt::converter::lower
