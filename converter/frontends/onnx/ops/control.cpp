// Sequences and optionals exist only at conversion, so they pass only through a branch that is
// picked there, or a loop that is unrolled.
#include <algorithm>

#include "converter/frontends/onnx/operators.h"
#include "converter/lower/control.h"
#include "converter/lower/shapes.h"

namespace rt::converter::onnx {
namespace {

Values tensors_of(std::span<const Object> objects) {
  Values tensors;
  for (const Object& object : objects) {
    if (!object.tensor) {
      fail(
          "it passes on a sequence or an optional, so its course must be known at conversion; use "
          "--fix INPUT=VALUE or --dim NAME=N");
    }
    tensors.push_back(object.tensor);
  }
  return tensors;
}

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
  std::vector<Values>& collected() { return collected_; }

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
  return objects_of(lower::branch(
      condition, [&] { return tensors_of(call.inline_body("then_branch")); },
      [&] { return tensors_of(call.inline_body("else_branch")); }));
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
  if (std::optional<Objects> unrolled = unroll(call, first)) return *unrolled;
  const auto body = [&](Value index, const Values& carried) {
    Rounds rounds(call, objects_of(carried));
    lower::Trip trip = {.goes_on = run_trip(call, index, rounds)};
    trip.carried = tensors_of(rounds.carried());
    for (const Values& parts : rounds.collected()) trip.collected.push_back(parts.front());
    return trip;
  };
  return objects_of(lower::loop(call.graph(), call.optional_input(0), call.optional_input(1),
                                tensors_of(first.carried()), body));
}

Objects scan(const Call& call) {
  const int64_t scanned = call.integer("num_scan_inputs");
  if (scanned < 1 || std::cmp_greater(scanned, call.input_count())) {
    fail("it cannot scan {} of its {} inputs", scanned, call.input_count());
  }
  const size_t first = call.input_count() - scanned;
  Rounds rounds(call, objects_from(call, 0, first));
  const auto setting = [&](std::string_view name, size_t index) {
    const Integers list = call.integers(name, Integers());
    if (!list.empty() && index >= list.size()) fail("its '{}' is too short", name);
    return list.empty() ? 0 : list[index];
  };

  const Size length = call.input(first).size(setting("scan_input_axes", 0));
  if (!length.known() || length == 0 || length.value() > lower::kMostUnrolled) {
    fail("it scans {} steps, but needs a fixed number from 1 to {}; use --dim NAME=N",
         to_string(length), lower::kMostUnrolled);
  }
  for (int64_t round = 0; round < length.value(); ++round) {
    Objects arguments = rounds.carried();
    for (int64_t i = 0; i < scanned; ++i) {
      const Value x = call.input(first + i);
      const int64_t axis = setting("scan_input_axes", i);
      if (x.size(axis) != length) fail("the inputs that it scans differ in length");
      const Size step = setting("scan_input_directions", i) != 0 ? length - 1 - round : round;
      arguments.push_back({squeeze(slice(x, axis, step, 1), axis)});
    }
    rounds.take(call.inline_body("body", arguments));
  }

  Objects results = rounds.carried();
  for (size_t i = 0; i < rounds.collected().size(); ++i) {
    Values& parts = rounds.collected()[i];
    if (setting("scan_output_directions", i) != 0) std::ranges::reverse(parts);
    results.push_back({lower::stack(parts, setting("scan_output_axes", i))});
  }
  return results;
}

Objects map_sequence(const Call& call) {
  const size_t length = call.sequence(0).size();
  const Objects inputs = objects_from(call, 0, call.input_count());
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
