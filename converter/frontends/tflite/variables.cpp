#include "converter/frontends/tflite/variables.h"

#include "converter/error.h"
#include "converter/ir/build.h"
#include "converter/lower/elementwise.h"

namespace rt::converter::tflite {

Value Variables::read(const std::string& name, const Type& type) {
  auto& [initial, state, latest] = variables_[name];
  if (latest) return latest;
  state = graph_.placeholder(initial ? initial.type() : type);
  // A session starts every state as zeros.
  latest = !initial || uniform_value(initial) == 0 ? state : select(has_run(), state, initial);
  return latest;
}

void Variables::write(const std::string& name, Value value) { variables_[name].latest = value; }

void Variables::keep_as_initial() {
  for (auto& [name, variable] : variables_) {
    if (variable.latest && !variable.state) variable = {.initial = variable.latest};
  }
}

Value Variables::has_run() {
  if (!runs_) runs_ = graph_.placeholder({DType::Int32, {}});
  return cast(runs_, DType::Bool);
}

void Variables::declare_states() {
  for (const auto& [name, variable] : variables_) {
    const auto& [initial, state, latest] = variable;
    if (!state) continue;
    if (latest.type() != state.type()) {
      fail("the variable '{}' changes from {}{} to {}{}, but a state must keep its type and shape",
           name, name_of(state.dtype()), to_string(state.shape()), name_of(latest.dtype()),
           to_string(latest.shape()));
    }
    graph_.states.push_back({state, latest});
  }
  if (runs_) graph_.states.push_back({runs_, lower::maximum(runs_, scalar_like(runs_, 1))});
}

}  // namespace rt::converter::tflite
