#include <algorithm>

#include "converter/frontends/onnx/objects.h"
#include "converter/frontends/onnx/operators.h"
#include "converter/lower/control.h"
#include "converter/lower/indexing.h"
#include "converter/lower/loop.h"
#include "converter/lower/shapes.h"

namespace rt::converter::onnx {
namespace {

Objects objects_of(const Values& tensors) {
  Objects objects;
  for (const Value x : tensors) objects.push_back({x});
  return objects;
}

Objects objects_from(const Call& call, size_t first, size_t end) {
  Objects objects;
  for (size_t i = first; i < end; ++i) objects.push_back(call.object(i));
  return objects;
}

/// The values that go from one round to the next, and those that every round adds to.
class Rounds {
 public:
  Rounds(const Call& call, Objects carried) : carried_(std::move(carried)) {
    if (call.output_count() < carried_.size()) fail("it has fewer outputs than it carries values");
    collected_.resize(call.output_count() - carried_.size());
  }

  const Objects& carried() const { return carried_; }
  const std::vector<Values>& collected() const { return collected_; }
  /// What the first round has added.
  Values first_collected() const {
    Values firsts;
    for (const Values& parts : collected_) firsts.push_back(parts.front());
    return firsts;
  }

  void take(std::span<const Object> outputs) {
    if (outputs.size() != carried_.size() + collected_.size()) {
      fail("its body gives {} values for {} outputs", outputs.size(),
           carried_.size() + collected_.size());
    }
    std::ranges::copy(outputs.first(carried_.size()), carried_.begin());
    for (size_t i = 0; i < collected_.size(); ++i) {
      collected_[i].push_back(tensor_of(outputs[carried_.size() + i]));
    }
  }

 private:
  Objects carried_;
  std::vector<Values> collected_;
};

Objects branch(const Call& call) {
  const Value condition = call.input(0);
  if (const std::optional<double> known = uniform_value(condition)) {
    return call.inline_body(*known != 0 ? "then_branch" : "else_branch");
  }
  std::optional<Packing> packing;
  Values first;
  const auto if_true = [&] {
    const Objects results = call.inline_body("then_branch");
    if (!packing) packing.emplace(call.graph(), results);
    packing->widen(results);
    return first = packing->pack(results);
  };
  while (true) {
    bool widened = false;
    const Values results = lower::branch(condition, if_true, [&] {
      const Objects others = call.inline_body("else_branch");
      widened = packing->widen(others);
      return widened ? first : packing->pack(others);
    });
    if (!widened) return packing->unpack(results);
  }
}

/// Lowers one trip of a Loop, which starts only if its condition holds. Gives the next condition.
Value run_trip(const Call& call, Value index, Rounds& rounds) {
  const Object yes = {scalar(call.graph(), 1, DType::Bool)};
  Objects arguments = {{index}, yes};
  arguments.insert(arguments.end(), rounds.carried().begin(), rounds.carried().end());
  const Objects outputs = call.inline_body("body", arguments);
  if (outputs.empty()) fail("its body gives no condition");
  rounds.take(std::span(outputs).subspan(1));
  return tensor_of(call.optional_input(1) ? outputs.front() : yes);
}

/// Gives nothing unless the number of trips is known, and small.
std::optional<Objects> unroll(const Call& call, Rounds rounds) {
  const auto known = [](Value x, double otherwise) { return x ? uniform_value(x) : otherwise; };
  const std::optional<double> limit = known(call.optional_input(0), INFINITY);
  std::optional<double> goes_on = known(call.optional_input(1), 1);
  int64_t count = 0;
  for (; limit && goes_on && *goes_on != 0 && static_cast<double>(count) < *limit; ++count) {
    if (count == lower::kMostUnrolled) return std::nullopt;
    goes_on = uniform_value(run_trip(call, size_scalar(call.graph(), count), rounds));
  }
  if (!limit || (!goes_on && static_cast<double>(count) < *limit)) return std::nullopt;
  Objects results = rounds.carried();
  // Only the body knows the shapes of outputs that stay empty.
  if (count == 0 && !rounds.collected().empty()) {
    run_trip(call, size_scalar(call.graph(), 0), rounds);
  }
  for (const Values& parts : rounds.collected()) {
    results.push_back({slice(lower::stack(parts, 0), 0, 0, count)});
  }
  return results;
}

Objects loop(const Call& call) {
  const Rounds first(call, objects_from(call, 2, call.input_count()));
  Packing packing(call.graph(), first.carried());
  bool widened = false;
  const auto body = [&](Value index, const Values& carried) {
    // What is left of an attempt whose packing was too narrow is dropped.
    if (widened) return lower::Trip{.carried = carried};
    Rounds rounds(call, packing.unpack(carried));
    const Value goes_on = run_trip(call, index, rounds);
    widened = packing.widen(rounds.carried());
    return lower::Trip{goes_on, widened ? carried : packing.pack(rounds.carried()),
                       rounds.first_collected()};
  };
  while (true) {
    widened = false;
    const lower::Loop whole(call.graph(), call.optional_input(0), call.optional_input(1),
                            packing.pack(first.carried()), body);
    if (widened) continue;
    if (const std::optional<Values> results = whole.as_recurrent_layers()) {
      return packing.unpack(*results);
    }
    if (std::optional<Objects> unrolled = unroll(call, first)) return *unrolled;
    const Values results = whole.at_run_time();
    if (!widened) return packing.unpack(results);
  }
}

Objects scan(const Call& call) {
  const int64_t scanned = call.integer("num_scan_inputs");
  if (scanned < 1 || std::cmp_greater(scanned, call.input_count())) {
    fail("it cannot scan {} of its {} inputs", scanned, call.input_count());
  }
  const auto setting = [&](std::string_view name, size_t index) {
    const Integers list = call.integers(name, Integers());
    if (!list.empty() && index >= list.size()) fail("its '{}' is too short", name);
    return list.empty() ? 0 : list[index];
  };
  Values states = call.inputs();
  Values inputs(states.end() - scanned, states.end());
  states.resize(states.size() - inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    inputs[i] = move_axis(inputs[i], setting("scan_input_axes", i), 0);
    if (setting("scan_input_directions", i) != 0) inputs[i] = lower::flip(inputs[i], 0);
  }

  Values results = lower::scan_rows(states, inputs, [&](const Values& arguments) {
    Values outputs;
    for (const Object& output : call.inline_body("body", objects_of(arguments))) {
      outputs.push_back(tensor_of(output));
    }
    if (outputs.size() != call.output_count()) {
      fail("its body gives {} values for {} outputs", outputs.size(), call.output_count());
    }
    return outputs;
  });
  for (size_t i = 0; states.size() + i < results.size(); ++i) {
    Value& y = results[states.size() + i];
    if (setting("scan_output_directions", i) != 0) y = lower::flip(y, 0);
    y = move_axis(y, 0, setting("scan_output_axes", i));
  }
  return objects_of(results);
}

/// For sequences whose length only a run knows.
Objects map_stacks(const Call& call, const Objects& inputs) {
  Values stacks;
  for (const Object& given : inputs) {
    if (given.is_sequence()) stacks.push_back(stack_of(given));
  }
  const Values mapped = lower::scan_rows({}, stacks, [&](const Values& elements) {
    Objects arguments = inputs;
    auto next = elements.begin();
    for (Object& argument : arguments) {
      if (argument.is_sequence()) argument = {*next++};
    }
    Rounds rounds(call, {});
    rounds.take(call.inline_body("body", arguments));
    return rounds.first_collected();
  });
  Objects results;
  for (const Value stack : mapped) results.push_back({.stacked = stack});
  return results;
}

Objects map_sequence(const Call& call) {
  const Object first = call.sequence(0);
  const Objects inputs = objects_from(call, 0, call.input_count());
  if (std::ranges::any_of(inputs, [](const Object& x) { return static_cast<bool>(x.stacked); })) {
    return map_stacks(call, inputs);
  }
  const size_t length = first.sequence->size();
  Rounds rounds(call, {});
  for (size_t round = 0; round < length; ++round) {
    Objects arguments;
    for (const Object& given : inputs) {
      if (given.sequence && given.sequence->size() != length) {
        fail("its sequences differ in length");
      }
      arguments.push_back({given.sequence ? (*given.sequence)[round] : given.tensor});
    }
    rounds.take(call.inline_body("body", arguments));
  }
  Objects results;
  for (const Values& parts : rounds.collected()) results.push_back(sequence_of(parts));
  return results;
}

}  // namespace

Operators control_operators() {
  return {{"If", branch, Inert{"then_branch else_branch"}},
          {"Loop", loop, Inert{"body"}},
          {"Scan", scan, 9, Inert{"scan_output_axes scan_output_directions"}},
          {"SequenceMap", map_sequence, Inert{"body"}}};
}

}  // namespace rt::converter::onnx
