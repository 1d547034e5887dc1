// A graph has no control flow: a branch is picked at conversion, and a loop is unrolled.
#include <algorithm>

#include "converter/frontends/onnx/operators.h"
#include "converter/lower/shapes.h"

namespace rt::converter::onnx {
namespace {

/// Every round adds its own nodes to the file.
constexpr int64_t kMaxRounds = 4096;

void check_rounds(int64_t count) {
  if (count > kMaxRounds) {
    fail(
        "it runs more than {} times, which is too long to unroll; export one step, and carry its "
        "values with --state INPUT=OUTPUT",
        kMaxRounds);
  }
}

/// The values that go from one round to the next, and those that every round adds to.
class Rounds {
 public:
  Rounds(const Call& call, size_t first_carried, size_t end_carried) {
    for (size_t i = first_carried; i < end_carried; ++i) carried_.push_back(call.object(i));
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
  return call.inline_body(call.number(0, "condition") != 0 ? "then_branch" : "else_branch");
}

bool goes_on(const Object& condition) {
  const std::optional<double> truth = uniform_value(tensor_of(condition));
  if (!truth) {
    fail(
        "when it ends depends on the data or on a free dimension, but must be known at "
        "conversion; use --fix INPUT=VALUE or --dim NAME=N");
  }
  return *truth != 0;
}

Objects loop(const Call& call) {
  Graph& graph = call.graph();
  const int64_t limit = call.optional_input(0) ? call.number(0, "trip count") : INT64_MAX;
  const bool conditional = static_cast<bool>(call.optional_input(1));
  Object condition = conditional ? call.object(1) : Object{scalar(graph, 1, DType::Bool)};
  Rounds rounds(call, 2, call.input_count());
  const auto run = [&](int64_t round) {
    Objects arguments = {{size_scalar(graph, round)}, condition};
    arguments.insert(arguments.end(), rounds.carried().begin(), rounds.carried().end());
    const Objects outputs = call.inline_body("body", arguments);
    if (outputs.empty()) fail("its body gives no condition");
    condition = outputs.front();
    rounds.take(std::span(outputs).subspan(1));
  };

  int64_t count = 0;
  for (; count < limit && (!conditional || goes_on(condition)); ++count) {
    check_rounds(count + 1);
    run(count);
  }
  Objects results = rounds.carried();
  // Only the body knows the shapes of outputs that stay empty.
  if (count == 0 && !rounds.collected().empty()) run(0);
  for (const Values& parts : rounds.collected()) {
    results.push_back({slice(lower::stack(parts, 0), 0, 0, count)});
  }
  return results;
}

Objects scan(const Call& call) {
  const int64_t scanned = call.integer("num_scan_inputs");
  if (scanned < 1 || std::cmp_greater(scanned, call.input_count())) {
    fail("it cannot scan {} of its {} inputs", scanned, call.input_count());
  }
  const size_t first = call.input_count() - scanned;
  Rounds rounds(call, 0, first);
  const auto setting = [&](std::string_view name, size_t index) {
    const Integers list = call.integers(name, Integers());
    if (!list.empty() && index >= list.size()) fail("its '{}' is too short", name);
    return list.empty() ? 0 : list[index];
  };

  const Size length = call.input(first).size(setting("scan_input_axes", 0));
  if (!length.known() || length == 0) {
    fail("it scans {} steps, but needs a fixed number above 0; use --dim NAME=N",
         to_string(length));
  }
  check_rounds(length.value());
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
  Rounds rounds(call, 0, 0);
  for (size_t round = 0; round < length; ++round) {
    Objects arguments;
    for (size_t i = 0; i < call.input_count(); ++i) {
      const Object given = call.object(i);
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
  return {{"If", branch}, {"Loop", loop}, {"Scan", scan, 9}, {"SequenceMap", map_sequence}};
}

}  // namespace rt::converter::onnx
