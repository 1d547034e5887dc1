// What a model keeps from one run to the next. Each variable that is read becomes a state, and so
// does one that is only written if another signature may read it.
#pragma once

#include <map>
#include <string>

#include "converter/ir/graph.h"

namespace rt::converter::tflite {

class Variables {
 public:
  explicit Variables(Graph& graph) : graph_(graph) {}

  /// The last value written. Before any, it is that of the run before, or in the first run the
  /// initial one. Without an initial value, that is zeros of this type.
  Value read(const std::string& name, const Type& type);
  void write(const std::string& name, Value value);
  /// Takes all that has been written so far as the initial values.
  void keep_as_initial();
  /// Call it once, at the end.
  void declare_states(bool shared);

 private:
  struct Variable {
    /// `is_set` is a state too, which tells whether the initial value has been stored in `state`.
    Value initial, state, is_set, latest;
  };
  void add_states(Variable& variable, const Type& type);

  Graph& graph_;
  std::map<std::string, Variable> variables_;
};

}  // namespace rt::converter::tflite
