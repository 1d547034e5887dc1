#include "converter/lower/control.h"
#include "converter/frontends/tflite/operators.h"
#include "converter/limits.h"
#include "converter/lower/scatter.h"
#include "converter/lower/shapes.h"

namespace rt::converter::tflite {
namespace {

Values branch(const Call& call) {
  const auto options = call.options<file::IfOptionsT>();
  const Value condition = call.stored(0);
  const Values inputs = call.stored_inputs();
  const auto side = [&](int subgraph) {
    return [&, subgraph] {
      return lower_subgraph(call.context(), subgraph, {inputs.begin() + 1, inputs.end()});
    };
  };
  return lower::branch(condition, side(options.then_subgraph_index),
                       side(options.else_subgraph_index));
}

Values loop(const Call& call) {
  const auto options = call.options<file::WhileOptionsT>();
  const auto condition = [&](const Values& carried) {
    const Values results = lower_subgraph(call.context(), options.cond_subgraph_index, carried);
    if (results.size() != 1) fail("its condition has {} outputs", results.size());
    return results[0];
  };
  return lower::while_loop(call.stored_inputs(), condition, [&](const Values& carried) {
    return lower_subgraph(call.context(), options.body_subgraph_index, carried);
  });
}

/// This is how a loop may write to a list.
Value update_slice(const Call& call) {
  const Value x = call.input(0);
  Values starts(x.rank());
  for (int axis = 0; axis < x.rank(); ++axis)
    starts[axis] = lower::slice_at(call.stored(2), 0, axis);
  return lower::update_slice(x, call.input(1), starts);
}

Values composite(const Call& call) {
  const auto* options = call.node().builtin_options_2.AsStableHLOCompositeOptions();
  if (options == nullptr) fail("its options are missing");
  call.note_read("decomposition_subgraph_index");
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
      {"DYNAMIC_UPDATE_SLICE", update_slice, 4},
      {"IF", branch},
      {"READ_VARIABLE", read_variable},
      {"STABLEHLO_COMPOSITE", composite, 1,
       Inert{"name version composite_attributes composite_attributes_format"}},
      {"VAR_HANDLE", name_variable},
      {"WHILE", loop},
  };
}

}  // namespace rt::converter::tflite
