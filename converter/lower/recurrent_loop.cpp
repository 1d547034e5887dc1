// The variables of a loop are solved one after another. Once one is known for all trips, it is an
// input like any other for the rest, so stacked cells need no pattern of their own.
#include "converter/lower/recurrent_loop.h"

#include <algorithm>

#include "converter/error.h"
#include "converter/lower/all_trips.h"
#include "converter/lower/cell_patterns.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/indexing.h"
#include "converter/lower/reductions.h"
#include "converter/lower/scatter.h"
#include "converter/lower/shapes.h"

namespace rt::converter::lower {
namespace {

using Role = Variable::Role;

/// These bound the recursion and the time. A cell has some 40 nodes.
constexpr size_t kMostNodes = 600;
constexpr size_t kMostVariables = 64;

/// Recurrent takes a length for each sequence, where a mask may skip any step. So the steps that
/// count move to the front of each sequence.
class Compaction {
 public:
  /// For Bool [T, B].
  explicit Compaction(Value counts)
      : counts_(counts), taken_(scan(cast(counts, DType::Int64), 0, {})) {}

  Value lengths() const { return reduce(Reduction::Sum, cast(counts_, DType::Int64), {0}, false); }
  /// For x [T, B, N]. The other steps fill the sequence from its end.
  Value pack(Value x) const {
    const Value skipped = positions(x.graph(), x.size(0), 0, 2) + 1 - taken_;
    const Value step = select(counts_, taken_ - 1, size_scalar(x.graph(), x.size(0)) - skipped);
    return reshape(index_put(flatten_at(x, 2), {rows(step)}, x), x.shape());
  }
  /// At each step, the state after the last step that counted, or else the initial one.
  Value unpack(Value states, Value initial) const {
    const Value zero = scalar_like(taken_, 0);
    const Value latest = gather(flatten_at(states, 2), rows(maximum(taken_ - 1, zero)), 0);
    return select(unsqueeze(less(zero, taken_), 2), latest, initial);
  }
  /// Recurrent gives zeros for an empty sequence.
  Value final_state(Value state, Value initial) const {
    return select(unsqueeze(less(scalar_like(taken_, 0), lengths()), 1), state, initial);
  }

 private:
  Value rows(Value step) const {
    const Size batch = counts_.size(1);
    return step * size_scalar(step.graph(), batch) + iota(step.graph(), batch);
  }

  Value counts_;
  /// How many steps have counted, up to and with each one.
  Value taken_;
};

class Solver {
 public:
  Solver(Graph& graph, const LoopTrace& trace)
      : graph_(graph), trace_(trace), trips_(graph, trace), results_(trace.variables.size()) {}

  std::optional<Values> run() {
    for (bool progress = true; progress;) {
      progress = false;
      for (const Variable& variable : trace_.variables) {
        if (result(variable)) continue;
        solve(variable);
        progress = progress || result(variable);
      }
    }
    if (!has_cell_) return std::nullopt;
    for (const Value x : trace_.collected) results_.push_back(trips_.of(x));
    if (std::ranges::count(results_, Value()) > 0) return std::nullopt;
    return results_;
  }

 private:
  Value& result(const Variable& variable) { return results_[&variable - trace_.variables.data()]; }

  void solve(const Variable& variable) {
    if (variable.role == Role::Invariant) {
      result(variable) = variable.initial;
    } else if (variable.role == Role::Counter) {
      result(variable) = variable.after(size_scalar(graph_, trips_.count()));
    } else if (variable.role == Role::Resized) {
      solve_append(variable);
    } else if (const Value all = trips_.of(variable.next)) {
      define(variable, all);
    } else if (const std::optional<CellMatch> cell = match_cell(trace_, variable, trips_)) {
      solve_cell(variable, *cell);
    } else {
      solve_write(variable);
    }
  }

  /// From its value after each trip.
  void define(const Variable& variable, Value all) {
    trips_.define(variable.next, all);
    const Size count = trips_.count();
    all = trips_.of(variable.next);
    const Value states = concat({unsqueeze(variable.initial, 0), all}, 0);
    trips_.define(variable.current, slice(states, 0, 0, count));
    result(variable) =
        range_of(count).min > 0 ? slice_at(all, 0, count - 1) : slice_at(states, 0, count);
  }

  void solve_append(const Variable& variable) {
    const Node* join = variable.next.from(Op::Concat);
    if (join == nullptr || join->attributes.axis != variable.axis ||
        join->inputs[0] != variable.current) {
      return;
    }
    Values parts;
    for (size_t i = 1; i < join->inputs.size(); ++i) parts.push_back(trips_.of(join->inputs[i]));
    if (std::ranges::count(parts, Value()) > 0) return;
    const Value all = move_axis(concat(parts, variable.axis + 1), 0, variable.axis);
    Sizes shape = variable.initial.shape();
    shape[variable.axis] = trips_.count() * all.size(variable.axis + 1);
    result(variable) = concat({variable.initial, reshape(all, shape)}, variable.axis);
  }

  void solve_write(const Variable& variable) {
    const Node* write = without_reshape(variable.next).from(Op::Scatter);
    if (write == nullptr || without_reshape(write->inputs[0]) != variable.current) return;
    const Value places = trips_.of(write->inputs[1]);
    const Value rows = trips_.of(write->inputs[2]);
    if (!places || !rows) return;
    Sizes shape = write->inputs[0].shape();
    Node all = *write;
    all.inputs = {reshape(variable.initial, shape), flatten(places)};
    const bool replaces = !all.attributes.combine && all.inputs[1] == iota(graph_, shape[0]);
    shape[0] = places.shape().elements();
    all.inputs.push_back(reshape(rows, shape));
    result(variable) =
        reshape(replaces ? all.inputs[2] : graph_.add(all), variable.initial.shape());
  }

  void solve_cell(const Variable& hidden, const CellMatch& cell) {
    RecurrentResults states;
    if (cell.mask.flags) {
      const Value flags = trips_.of(cell.mask.flags);
      if (!flags) return;
      states = run_masked(cell, flags);
    } else {
      states = recurrent(cell.projected, cell.layer);
      define(hidden, states.sequence);
    }
    has_cell_ = true;
    result(hidden) = reshape(states.hidden, hidden.initial.shape());
    if (cell.memory != nullptr) {
      result(*cell.memory) = reshape(states.memory, cell.memory->initial.shape());
    }
  }

  RecurrentResults run_masked(const CellMatch& cell, Value flags) {
    RecurrentLayer layer = cell.layer;
    const Size batch = layer.hidden.size(0);
    flags = expand(flatten_at(flags, 1), {trips_.count(), batch});
    if (cell.mask.inverted) flags = logical_not(flags);
    const Compaction steps(flags);
    layer.lengths = steps.lengths();
    RecurrentResults states = recurrent(steps.pack(cell.projected), layer);
    for (const Node* node : trace_.nodes) {
      const std::optional<Blend> blend = match_blend(node->outputs[0], cell.fresh, batch);
      if (blend && blend->mask == cell.mask && node->op != Op::Reshape &&
          node->outputs[0].shape().elements() == layer.hidden.shape().elements()) {
        define_blend(node->outputs[0], blend->other, flags, steps, states.sequence);
      }
    }
    states.hidden = steps.final_state(states.hidden, layer.hidden);
    if (layer.memory) states.memory = steps.final_state(states.memory, layer.memory);
    return states;
  }

  /// y is the new state at the steps that count. At the others it is `other`, or else zeros.
  void define_blend(Value y, Value other, Value flags, const Compaction& steps, Value packed) {
    const Sizes state = {packed.size(1), packed.size(2)};
    for (const Variable& variable : trace_.variables) {
      if (other && variable.role == Role::Changing && without_reshape(variable.next) == y &&
          without_reshape(other) == variable.current) {
        define(variable, steps.unpack(packed, reshape(variable.initial, state)));
        return;
      }
    }
    const Value zero = scalar_like(y, 0);
    if (other) {
      other = trips_.of(other, y.shape());
      if (!other) return;
      other = reshape(other, packed.shape());
    }
    trips_.define(y, select(unsqueeze(flags, 2), steps.unpack(packed, zero), other ? other : zero));
  }

  Graph& graph_;
  const LoopTrace& trace_;
  AllTrips trips_;
  Values results_;
  bool has_cell_ = false;
};

}  // namespace

std::optional<Values> recurrent_layers(const LoopTrace& trace) {
  if (!trace.exact || trace.nodes.size() > kMostNodes || trace.variables.size() > kMostVariables ||
      std::ranges::find(trace.nodes, Op::Linear, &Node::op) == trace.nodes.end() ||
      trace.variables.empty() || *trace.most == 0) {
    return std::nullopt;
  }
  try {
    return Solver(trace.variables[0].initial.graph(), trace).run();
  } catch (const Error&) {
    // An axis for the trips may be one too many.
    return std::nullopt;
  }
}

}  // namespace rt::converter::lower
