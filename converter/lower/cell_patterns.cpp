// The patterns do not look at how their operands broadcast. They check that the state and each gate
// have B·H elements, and then nothing in between can have.
#include "converter/lower/cell_patterns.h"

#include <algorithm>

#include "converter/ir/traits.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/shapes.h"

namespace rt::converter::lower {
namespace {

using schema::Cell;

bool same(Value a, Value b) { return a && b && without_reshape(a) == without_reshape(b); }
bool is_number(Value x, double number) { return uniform_value(x) == number; }

const Node* from_binary(Value x, BinaryFunction function) {
  const Node* node = x ? without_reshape(x).from(Op::Binary) : nullptr;
  const bool fits = node != nullptr && node->attributes.binary == function &&
                    !clamps(node->attributes) && node->attributes.quantization.empty();
  return fits ? node : nullptr;
}

/// Whether x is a sum or a product whose operands fit, in either order.
bool either_way(Value x, BinaryFunction function, const std::function<bool(Value, Value)>& fit) {
  const Node* node = from_binary(x, function);
  return node != nullptr &&
         (fit(node->inputs[0], node->inputs[1]) || fit(node->inputs[1], node->inputs[0]));
}
bool is_sum(Value x, const std::function<bool(Value, Value)>& fit) {
  return either_way(x, BinaryFunction::Add, fit);
}
bool is_product(Value x, const std::function<bool(Value, Value)>& fit) {
  return either_way(x, BinaryFunction::Mul, fit);
}

/// The operand of x that goes with this number.
Value beside(Value x, BinaryFunction function, double number) {
  const Node* node = from_binary(x, function);
  if (node == nullptr) return {};
  if (is_number(node->inputs[0], number)) return node->inputs[1];
  const bool ordered = function == BinaryFunction::Sub || function == BinaryFunction::Div;
  return !ordered && is_number(node->inputs[1], number) ? node->inputs[0] : Value();
}

Value under(Value x, UnaryFunction function) {
  const Node* node = x ? without_reshape(x).from(Op::Unary) : nullptr;
  const bool fits =
      node != nullptr && node->attributes.unary == function && !clamps(node->attributes);
  return fits ? node->inputs[0] : Value();
}

/// JAX spells it as 1 / (1 + exp(-x)).
Value under_sigmoid(Value x) {
  if (const Value argument = under(x, UnaryFunction::Sigmoid)) return argument;
  const Value power = beside(beside(x, BinaryFunction::Div, 1), BinaryFunction::Add, 1);
  return under(under(power, UnaryFunction::Exp), UnaryFunction::Neg);
}

Value under_relu(Value x) {
  const Node* node = without_reshape(x).from(Op::Unary);
  const bool fits = node != nullptr && node->attributes.unary == UnaryFunction::Identity &&
                    node->attributes.min == 0 && node->attributes.max == INFINITY;
  return fits ? node->inputs[0] : beside(x, BinaryFunction::Max, 0);
}

/// Whether broadcasting keeps each sequence to its own row.
bool keeps_rows(const Sizes& from, const Sizes& to, Size batch) {
  for (size_t axes = 0; axes <= from.rank(); ++axes) {
    if (from.elements(0, axes) == batch && to.elements(0, axes) == batch) return true;
  }
  return from == to || from.elements() == 1;
}

/// For an x that is broadcast to `shape`.
std::optional<Mask> match_mask(Value x, Sizes shape, Size batch) {
  bool inverted = false;
  while (keeps_rows(x.shape(), shape, batch)) {
    const Node* node = x.producer();
    const bool of_truth =
        node != nullptr && node->input(0) && node->inputs[0].dtype() == DType::Bool;
    Value inner;
    if (x.from(Op::Reshape) != nullptr || x.from(Op::Expand) != nullptr ||
        (of_truth && node->op == Op::Cast)) {
      inner = node->inputs[0];
    } else {
      inner = of_truth ? beside(x, BinaryFunction::Equal, 0) : beside(x, BinaryFunction::Sub, 1);
      if (!inner && of_truth) inner = beside(x, BinaryFunction::Xor, 1);
      if (inner) inverted = !inverted;
    }
    if (!inner) {
      const Size count = x.shape().elements();
      if (x.dtype() == DType::Bool && (count == batch || count == 1)) return Mask{x, inverted};
      break;
    }
    shape = (node->op == Op::Reshape ? inner : x).shape();
    x = inner;
  }
  return std::nullopt;
}

std::optional<Blend> match_masked(Value y, Size batch) {
  std::optional<Blend> blend;
  is_product(y, [&](Value x, Value factor) {
    const std::optional<Mask> mask = match_mask(factor, without_reshape(y).shape(), batch);
    if (mask) blend = {*mask, x};
    return mask.has_value();
  });
  return blend;
}

Blend turned(const Blend& blend) {
  return {{blend.mask.flags, !blend.mask.inverted}, blend.other, blend.taken};
}

/// weights·source + bias + rest, for each sequence.
struct Affine {
  /// [N, H], or absent for the source itself.
  Value weights;
  /// A constant [N], and [T, B, N]. Both may be absent.
  Value bias, rest;
};

/// Finds how values depend on one source, where all else that they depend on is known.
class Affines {
 public:
  Affines(AllTrips& trips, Value source, Size batch)
      : trips_(trips), source_(without_reshape(source)), batch_(batch) {}

  std::optional<Affine> of(Value x) {
    x = without_reshape(x);
    if (x == source_) return Affine();
    if (const auto entry = known_.find(x.id()); entry != known_.end()) return entry->second;
    std::optional<Affine> form;
    if (const Node* sum = from_binary(x, BinaryFunction::Add)) {
      form = add(sum->inputs[0], sum->inputs[1], x.shape());
      if (!form) form = add(sum->inputs[1], sum->inputs[0], x.shape());
    } else if (const Node* cut = x.from(Op::Slice)) {
      form = columns(*cut);
    } else if (const Node* product = x.from(Op::Linear); product != nullptr && has_rows(x)) {
      form = multiply(*product);
    }
    return known_[x.id()] = form;
  }

 private:
  bool has_rows(Value x) const {
    return x.rank() > 0 && x.shape().elements(0, x.rank() - 1) == batch_;
  }
  Value as_rows(Value all) const {
    return reshape(all, {trips_.count(), batch_, all.shape().elements(1) / batch_});
  }

  std::optional<Affine> add(Value x, Value term, const Sizes& shape) {
    std::optional<Affine> form = x.shape() == shape ? of(x) : std::nullopt;
    const Value all = form ? trips_.of(term, shape) : Value();
    if (!all) return std::nullopt;
    const Size count = term.shape().elements();
    if (term.constant() != nullptr && has_rows(x) && count == term.size(-1)) {
      form->bias = add_optional(form->bias, expand(flatten(term), {x.size(-1)}));
    } else {
      form->rest = add_optional(form->rest, as_rows(all));
    }
    return form;
  }

  std::optional<Affine> columns(const Node& cut) {
    const Sizes from = cut.inputs[0].shape();
    Sizes to = cut.outputs[0].shape();
    const auto axis = static_cast<size_t>(std::ranges::mismatch(from, to).in1 - from.begin());
    if (axis == from.rank() ||
        std::ranges::count(cut.attributes.strides, 1) != cut.inputs[0].rank()) {
      return std::nullopt;
    }
    const Size start = cut.sizes[2 * axis] * from.elements(axis + 1);
    const Size count = to.elements(axis);
    to[axis] = from[axis];
    if (to != from || from.elements(0, axis) != batch_ || !start.known() || !count.known()) {
      return std::nullopt;
    }
    const std::optional<Affine> form = of(cut.inputs[0]);
    if (!form || !form->weights) return std::nullopt;
    const auto part = [&](Value x, int along) { return x ? slice(x, along, start, count) : x; };
    return Affine{part(form->weights, 0), part(form->bias, 0), part(form->rest, 2)};
  }

  /// The source may stand beside the input, and share one matrix with it.
  std::optional<Affine> multiply(const Node& product) {
    Values parts = {without_reshape(product.inputs[0])};
    if (const Node* join = parts[0].from(Op::Concat);
        join != nullptr && parts[0] != source_ && has_rows(parts[0]) &&
        join->attributes.axis == parts[0].rank() - 1) {
      parts = join->inputs;
    }
    Affine form;
    Size start = 0;
    for (const Value part : parts) {
      const Size width = part.shape().elements() / batch_;
      if (!width.known()) return std::nullopt;
      const Value weights = slice(product.inputs[1], 1, start, width);
      start = start + width;
      if (same(part, source_) && !form.weights) {
        form.weights = weights;
      } else if (const Value all = trips_.of(part)) {
        const Node layer = {
            .op = Op::Linear, .inputs = {as_rows(all), weights}, .name = product.name};
        form.rest = add_optional(form.rest, weights.graph().add(layer));
      } else {
        return std::nullopt;
      }
    }
    return form.weights ? std::optional(form) : std::nullopt;
  }

  AllTrips& trips_;
  Value source_;
  Size batch_;
  std::map<size_t, std::optional<Affine>> known_;
};

class Matcher {
 public:
  Matcher(const LoopTrace& trace, const Variable& hidden, AllTrips& trips)
      : trace_(trace),
        trips_(trips),
        hidden_(hidden),
        width_(hidden.initial.size(-1)),
        batch_(hidden.initial.shape().elements(0, hidden.initial.rank() - 1)),
        affines_(trips, hidden.current, batch_) {}

  std::optional<CellMatch> run() {
    cell_.fresh = hidden_.next;
    if (const std::optional<Blend> kept = match_blend(hidden_.next, hidden_.current, batch_);
        kept && kept->other) {
      cell_.mask = turned(*kept).mask;
      cell_.fresh = kept->other;
    }
    if (!is_state(cell_.fresh) || !(is_lstm() || is_gru() || is_plain())) return std::nullopt;

    Values weights;
    Values biases;
    Values inputs;
    const Value zero = scalar_like(hidden_.initial, 0);
    for (const Affine& gate : gates_) {
      weights.push_back(gate.weights);
      biases.push_back(gate.bias ? gate.bias : expand(zero, {width_}));
      inputs.push_back(gate.rest ? gate.rest : expand(zero, {trips_.count(), batch_, width_}));
    }
    cell_.projected = concat(inputs, 2);
    cell_.layer.state_weights = concat(weights, 0);
    if (const Value bias = concat(biases, 0); !is_number(bias, 0)) cell_.layer.state_bias = bias;
    cell_.layer.hidden = reshape(hidden_.initial, {batch_, width_});
    return cell_;
  }

 private:
  bool is_state(Value x) const { return x && x.shape().elements() == batch_ * width_; }
  bool is_hidden(Value x) const { return same(x, hidden_.current); }

  /// Takes the arguments of the gates' functions, in the order of the operator's.
  bool has_gates(Cell cell, const Values& arguments) {
    cell_.layer.cell = cell;
    gates_.clear();
    for (const Value argument : arguments) {
      const std::optional<Affine> form = is_state(argument) ? affines_.of(argument) : std::nullopt;
      if (!form || !form->weights) return false;
      gates_.push_back(*form);
    }
    return true;
  }

  bool is_plain() {
    return has_gates(Cell::Tanh, {under(cell_.fresh, UnaryFunction::Tanh)}) ||
           has_gates(Cell::Relu, {under_relu(cell_.fresh)});
  }

  /// Whether `old` is a variable that becomes `fresh` in the steps that count.
  bool is_memory(Value old, Value fresh) {
    for (const Variable& variable : trace_.variables) {
      if (variable.role != Variable::Role::Changing || &variable == &hidden_ ||
          !same(old, variable.current) || !is_state(old)) {
        continue;
      }
      const std::optional<Blend> blend = match_blend(variable.next, fresh, batch_);
      if (cell_.mask.flags ? blend && blend->mask == cell_.mask && same(blend->other, old)
                           : same(variable.next, fresh)) {
        cell_.memory = &variable;
        cell_.layer.memory = reshape(variable.initial, {batch_, width_});
        return true;
      }
    }
    return false;
  }

  bool is_lstm() {
    return is_product(cell_.fresh, [&](Value output, Value squashed) {
      const Value memory = under(squashed, UnaryFunction::Tanh);
      return is_sum(memory, [&](Value kept, Value added) {
        return is_product(kept, [&](Value forget, Value old) {
          return is_product(added, [&](Value input, Value candidate) {
            return has_gates(Cell::Lstm,
                             {under_sigmoid(input), under_sigmoid(output), under_sigmoid(forget),
                              under(candidate, UnaryFunction::Tanh)}) &&
                   is_memory(old, memory);
          });
        });
      });
    });
  }

  /// Matches z·a + (1 - z)·b and b + z·(a - b).
  bool is_gru() {
    return is_sum(cell_.fresh, [&](Value left, Value right) {
      return is_product(left, [&](Value z, Value a) {
        const Node* gap = from_binary(a, BinaryFunction::Sub);
        if (gap != nullptr && same(gap->inputs[1], right)) return mixes(z, gap->inputs[0], right);
        return is_product(right, [&](Value rest, Value b) {
          return same(beside(rest, BinaryFunction::Sub, 1), z) && mixes(z, a, b);
        });
      });
    });
  }

  /// Whether a GRU takes the share z from `a`, and the rest from `b`.
  bool mixes(Value z, Value a, Value b) {
    if (!is_hidden(a) && !is_hidden(b)) return false;
    const Value argument = under(is_hidden(a) ? b : a, UnaryFunction::Tanh);
    const auto is_reset = [&](const Node* node) {
      const Value y = node->outputs[0];
      return is_state(y) && is_product(y, [&](Value reset, Value x) {
               return under_sigmoid(reset) &&
                      has_gates(is_hidden(x) ? Cell::Gru : Cell::GruResetAfter,
                                {under_sigmoid(z), under_sigmoid(reset)}) &&
                      has_candidate(argument, y, x);
             });
    };
    if (!is_state(argument) || std::ranges::none_of(trace_.nodes, is_reset)) return false;
    if (is_hidden(a)) return true;
    // 1 - σ(x) is σ(-x).
    for (Value* part : {&gates_[0].weights, &gates_[0].bias, &gates_[0].rest}) {
      if (*part) *part = *part * -1;
    }
    return true;
  }

  /// Adds a GRU's last gate, if its argument reads the state only through y, which is x after the
  /// reset.
  bool has_candidate(Value argument, Value y, Value x) {
    const std::optional<Affine> outer = Affines(trips_, y, batch_).of(argument);
    if (!outer || is_hidden(x) != static_cast<bool>(outer->weights)) return false;
    if (is_hidden(x)) {
      gates_.push_back(*outer);
      return true;
    }
    const std::optional<Affine> inner = is_state(x) ? affines_.of(x) : std::nullopt;
    if (!inner || !inner->weights || inner->rest) return false;
    const Value rest = add_optional(outer->rest, outer->bias);
    gates_.push_back({inner->weights, inner->bias,
                      rest ? expand(rest, {trips_.count(), batch_, width_}) : rest});
    return true;
  }

  const LoopTrace& trace_;
  AllTrips& trips_;
  const Variable& hidden_;
  Size width_, batch_;
  Affines affines_;
  std::vector<Affine> gates_;
  CellMatch cell_;
};

}  // namespace

Value without_reshape(Value x) {
  const Node* view = x.from(Op::Reshape);
  return view != nullptr ? view->inputs[0] : x;
}

std::optional<Blend> match_blend(Value y, Value taken, Size batch) {
  y = without_reshape(y);
  std::optional<Blend> blend;
  if (const Node* choice = y.from(Op::Select)) {
    const std::optional<Mask> mask = match_mask(choice->inputs[0], y.shape(), batch);
    if (mask) blend = {*mask, choice->inputs[1], choice->inputs[2]};
  } else if (const Node* sum = from_binary(y, BinaryFunction::Add)) {
    const std::optional<Blend> a = match_masked(sum->inputs[0], batch);
    const std::optional<Blend> b = match_masked(sum->inputs[1], batch);
    const auto is_whole = [&](Value x) { return without_reshape(x).shape() == y.shape(); };
    if (a && b && a->mask == turned(*b).mask && std::ranges::all_of(sum->inputs, is_whole)) {
      blend = {a->mask, a->taken, b->taken};
    }
  } else {
    blend = match_masked(y, batch);
  }
  if (blend && !same(blend->taken, taken)) blend = turned(*blend);
  return blend && same(blend->taken, taken) ? blend : std::nullopt;
}

std::optional<CellMatch> match_cell(const LoopTrace& trace, const Variable& hidden,
                                    AllTrips& trips) {
  const Value state = hidden.initial;
  if (state.dtype() != DType::Float32 || state.rank() == 0 || !state.size(-1).known() ||
      state.shape().elements() == 0) {
    return std::nullopt;
  }
  return Matcher(trace, hidden, trips).run();
}

}  // namespace rt::converter::lower
