#include "converter/frontends/tflite/operators.h"
#include "converter/limits.h"

namespace rt::converter::tflite {
namespace {

constexpr int kMaxIterations = 4096;

bool decide(Value condition) {
  const std::optional<double> known = uniform_value(condition);
  if (!known) {
    fail(
        "its condition must be known at conversion; give the inputs that it depends on a value "
        "with --fix, or their dimensions one with --dim NAME=N");
  }
  return *known != 0;
}

Values branch(const Call& call) {
  const auto options = call.options<file::IfOptionsT>();
  const int taken =
      decide(call.stored(0)) ? options.then_subgraph_index : options.else_subgraph_index;
  const Values inputs = call.stored_inputs();
  return lower_subgraph(call.context(), taken, {inputs.begin() + 1, inputs.end()});
}

Values loop(const Call& call) {
  const auto options = call.options<file::WhileOptionsT>();
  Values carried = call.stored_inputs();
  for (int i = 0; i <= kMaxIterations; ++i) {
    const Values condition = lower_subgraph(call.context(), options.cond_subgraph_index, carried);
    if (condition.size() != 1) fail("its condition has {} outputs", condition.size());
    if (!decide(condition[0])) return carried;
    carried = lower_subgraph(call.context(), options.body_subgraph_index, carried);
  }
  fail(
      "it runs more than {} times, which is too many to unroll; export one step, and carry its "
      "values with --state INPUT=OUTPUT",
      kMaxIterations);
}

Values composite(const Call& call) {
  const auto* options = call.node().builtin_options_2.AsStableHLOCompositeOptions();
  if (options == nullptr) fail("its options are missing");
  return lower_subgraph(call.context(), options->decomposition_subgraph_index,
                        call.stored_inputs());
}

Values initialize(const Call& call) {
  lower_subgraph(call.context(), call.options<file::CallOnceOptionsT>().init_subgraph_index, {});
  call.context().variables.keep_as_initial();
  return {};
}

Values name_variable(const Call& call) {
  const auto options = call.options<file::VarHandleOptionsT>();
  std::string name = options.container + "/" + options.shared_name;
  Budget::keep_memory(name.size());
  call.give_handle(std::move(name));
  return {};
}

Value read_variable(const Call& call) {
  return call.context().variables.read(call.variable(0), declared_type(call.output()));
}

Values assign_variable(const Call& call) {
  call.context().variables.write(call.variable(0), call.stored(1));
  return {};
}

}  // namespace

Operators control_operators() {
  return {
      {"ASSIGN_VARIABLE", assign_variable},
      {"CALL_ONCE", initialize},
      {"IF", branch},
      {"READ_VARIABLE", read_variable},
      {"STABLEHLO_COMPOSITE", composite},
      {"VAR_HANDLE", name_variable},
      {"WHILE", loop},
  };
}

}  // namespace rt::converter::tflite
