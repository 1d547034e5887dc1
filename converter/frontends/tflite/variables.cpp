#include "converter/frontends/tflite/variables.h"

#include "converter/error.h"
#include "converter/ir/build.h"

namespace rt::converter::tflite {

void Variables::add_states(Variable& variable, const Type& type) {
  variable.state = graph_.placeholder(variable.initial ? variable.initial.type() : type);
  // A session starts every state as zeros.
  if (variable.initial && uniform_value(variable.initial) != 0) {
    variable.is_set = graph_.placeholder({DType::Bool, {}});
  }
}

Value Variables::read(const std::string& name, const Type& type) {
  Variable& variable = variables_[name];
  auto& [initial, state, is_set, latest] = variable;
  if (latest) return latest;
  add_states(variable, type);
  latest = state;
  if (is_set) {
    latest = graph_.at_depth(
        0, [&] { return select(variable.is_set, variable.state, variable.initial); });
  }
  return latest;
}

void Variables::write(const std::string& name, Value value) {
  if (graph_.loop_depth() > 0) {
    fail(
        "it sets the variable '{}' in a branch or a loop that the data steers; export the model so "
        "that it is set afterwards",
        name);
  }
  variables_[name].latest = value;
}

void Variables::keep_as_initial() {
  for (auto& [name, variable] : variables_) {
    if (variable.latest && !variable.state) variable = {.initial = variable.latest};
  }
}

void Variables::declare_states(bool shared) {
  for (auto& [name, variable] : variables_) {
    const auto& [initial, state, is_set, latest] = variable;
    if (shared && latest && !state) add_states(variable, latest.type());
    if (!state) continue;
    if (latest.type() != state.type()) {
      fail("the variable '{}' changes from {}{} to {}{}, but a state must keep its type and shape",
           name, name_of(state.dtype()), to_string(state.shape()), name_of(latest.dtype()),
           to_string(latest.shape()));
    }
    graph_.states.push_back({state, latest, 0, "variable " + name});
    if (is_set) graph_.states.push_back({is_set, scalar_like(is_set, 1), 0, "flag " + name});
  }
}

}  // namespace rt::converter::tflite
