#include "converter/lower/computed_sizes.h"

#include <algorithm>

#include "converter/error.h"
#include "converter/ir/data_dimensions.h"
#include "converter/ir/rewrite.h"
#include "converter/ir/traits.h"
#include "converter/limits.h"
#include "converter/lower/intervals.h"

namespace rt::converter::lower {
namespace {

/// As many as Value::contents() holds.
constexpr int64_t kMostNumbers = 64;
constexpr int kMaxDepth = 32;
/// Twice this still fits a dimension.
constexpr int64_t kFarthest = (1 << 30) - 1;
/// A looser bound than this is no better than none.
constexpr double kLoosest = 1 << 24;

thread_local ComputedSizes* current = nullptr;

bool is_small(Value x) {
  return std::ranges::all_of(x.shape(), &Size::known) &&
         x.shape().elements().value() <= kMostNumbers;
}

bool is_whole(Value x) { return !is_float(x.dtype()) && is_small(x); }

/// Any axis of an input fits, and 16 entries for each one of an axis that varies, as there are
/// frames of speech for each phoneme.
int64_t default_bound(const Graph& graph) {
  constexpr int64_t kLeast = 1024;
  constexpr int64_t kMostByGrowth = 16384;
  constexpr int64_t kGrowth = 16;
  int64_t bound = kLeast;
  for (const Port& port : graph.inputs) {
    for (const Size size : port.value.shape()) {
      const int64_t most = std::min(range_of(size).max, kFarthest);
      bound = std::max({bound, most, size.known() ? 0 : std::min(kGrowth * most, kMostByGrowth)});
    }
  }
  return bound;
}

Value element(Value x, int64_t index) {
  return reshape(slice(reshape(x, {x.shape().elements()}), 0, index, 1), {});
}

/// The number that x holds, before it was reshaped or given another integer type.
Value source_of(Value x) {
  for (const Node* node = x.producer(); node != nullptr; node = x.producer()) {
    const bool retypes = node->op == Op::Cast && is_whole(x) && x.dtype() != DType::Bool &&
                         is_whole(node->inputs[0]) && size_of(x.dtype()) >= sizeof(int32_t);
    if (node->op != Op::Reshape && !retypes) break;
    x = node->inputs[0];
  }
  return x;
}

}  // namespace

/// Follows the arithmetic on sizes back to the numbers that come from data, gives those dimensions,
/// and does the arithmetic again on formulas. Sizes that the model derives from one number so stay
/// related, and the constants among them stay constant.
class SizeMaker {
 public:
  SizeMaker(Graph& graph, bool positions)
      : graph_(graph),
        positions_(positions),
        scope_(current != nullptr ? *current : own_scope_.emplace(SizeChoices())) {}

  std::optional<std::vector<Size>> sizes(Value numbers) {
    if (!is_small(numbers)) return std::nullopt;
    return with_contents(cast(numbers, DType::Int64), 0).contents();
  }

  Size own_length(Size count, Size most) {
    if (scope_.choices_.exact_parts) return min(max(count, 0), most);
    const int64_t bound = std::min(range_of(count).max, range_of(most).max);
    return length(size_scalar(graph_, count), {0, static_cast<double>(bound)});
  }

  void assume(Value condition) {
    const Node* node = source_of(condition).from(Op::Binary);
    if (node == nullptr || !is_whole(node->inputs[0]) || node->outputs[0].shape().elements() != 1) {
      return;
    }
    const BinaryFunction function = node->attributes.binary;
    if (function == BinaryFunction::And && node->inputs[0].dtype() == DType::Bool) {
      const Nesting nesting("assertions");
      for (const Value part : node->inputs) assume(part);
    } else if (function == BinaryFunction::Less || function == BinaryFunction::LessEqual ||
               function == BinaryFunction::Equal) {
      const double most =
          interval_of(node->inputs[1]).max - (function == BinaryFunction::Less ? 1 : 0);
      double& known = scope_.asserted_.emplace(source_of(node->inputs[0]).id(), most).first->second;
      known = std::min(known, most);
    }
  }

 private:
  /// Whether formulas are to go through the node. A result that may be far smaller than its
  /// operands, as a quotient or a difference of two numbers, rather gets a bound of its own.
  bool is_followed(const Node& node) const {
    if (!std::ranges::all_of(node.inputs, is_whole)) return false;
    if (node.op == Op::Gather) return node.inputs[1].constant() != nullptr;
    if (moves_data(node.op)) return std::ranges::all_of(node.sizes, &Size::known);
    if (node.op == Op::Cast) return size_of(node.outputs[0].dtype()) >= sizeof(int32_t);
    const auto is_known = [](Value x) { return x.contents().has_value(); };
    if (positions_ || std::ranges::none_of(node.inputs, is_known)) return false;
    // Exporters replace each -1 in a shape by a comparison and a Select.
    const Node* test = node.op == Op::Select ? node.inputs[0].from(Op::Binary) : &node;
    if (test == nullptr || test->op != Op::Binary) return false;
    const BinaryFunction function = test->attributes.binary;
    if (function == BinaryFunction::Equal) return uniform_value(test->inputs[1]) == -1;
    return test == &node && (function == BinaryFunction::Add || function == BinaryFunction::Sub ||
                             function == BinaryFunction::Mul);
  }

  Value with_contents(Value x, int depth) {
    if (x.contents()) return x;
    if (const auto done = done_.find(x.id()); done != done_.end()) return done->second;
    if (const Node* node = x.producer();
        node != nullptr && depth < kMaxDepth && is_followed(*node)) {
      std::vector<Value> inputs = node->inputs;
      for (Value& input : inputs) input = with_contents(input, depth + 1);
      if (const Value y = with_inputs(*node, inputs); y.contents()) return done_[x.id()] = y;
    }
    std::vector<Size> sizes(x.shape().elements().value());
    for (int64_t i = 0; Size & size : sizes) size = size_of_number(element(x, i++));
    return done_[x.id()] = cast(reshape(size_vector(graph_, sizes), x.shape()), x.dtype());
  }

  Size size_of_number(Value number) {
    const Interval interval = interval_of(number, scope_.asserted_);
    number = cast(number, DType::Int64);
    if (!positions_) return length(number, interval);
    const auto near = [](double end) {
      return static_cast<int64_t>(std::clamp<double>(end, -kFarthest, kFarthest));
    };
    const int64_t first = near(interval.min);
    const int64_t last = std::max(near(interval.max), first + 1);
    number = binary(BinaryFunction::Max, number, size_scalar(graph_, first));
    number = binary(BinaryFunction::Min, number, size_scalar(graph_, last));
    if (const std::optional<Size> size = known_size(number)) return *size;
    return add_trim(number, kComputedPrefix, {first, last});
  }

  Size length(Value number, Interval interval) {
    if (const std::optional<Size> size = known_size(number)) return *size;
    const std::string flag = next_flag();
    const SizeChoices& choices = scope_.choices_;
    bool implied = interval.max <= kLoosest;
    Range range = {interval.min < 0 && interval.min >= -kLoosest ? std::lround(interval.min) : 0,
                   implied ? std::lround(std::max(interval.max, 0.0)) : default_bound(graph_)};
    if (const auto given = choices.flags.find(flag); given != choices.flags.end()) {
      range.max = std::min(given->second.max, kFarthest);
      implied = false;
    } else if (const auto bound = choices.bounds.find(flag); bound != choices.bounds.end()) {
      range.max = bound->second.most;
      implied = bound->second.implied;
    }
    // A range of one value would be a constant, which no run checks.
    range.max = std::max<int64_t>(range.max, 1);
    if (range.min == 0) scope_.flags_[graph_.algebra()->dimensions().size()] = flag;
    return add_trim(number, implied ? kComputedPrefix : flag, range);
  }

  std::string next_flag() {
    if (scope_.next_.first != graph_.origin) scope_.next_ = {graph_.origin, 0};
    const auto entry = scope_.numbers_.try_emplace(scope_.next_, scope_.numbers_.size() + 1).first;
    ++scope_.next_.second;
    return fmt::format("{}{}", kComputedPrefix, entry->second);
  }

  /// A Trim in a body that has ended may not have run, and the graph then does not find it again.
  std::optional<Size> known_size(Value number) {
    const auto entry = scope_.trims_.find(number.id());
    if (entry == scope_.trims_.end()) return std::nullopt;
    const auto& [trim, size] = entry->second;
    return graph_.add(trim) == trim.outputs[0] ? std::optional(size) : std::nullopt;
  }

  /// The Trim cuts a tensor without elements, so all that it does is set the dimension.
  Size add_trim(Value number, std::string_view prefix, Range range) {
    Algebra& algebra = *graph_.algebra();
    const size_t index = algebra.dimensions().size();
    const int64_t most = range.max - range.min;
    const Size size = algebra.add_dimension(fmt::format("{}#{}", prefix, index), {0, most});
    const Value trimmed = graph_.add({.op = Op::Trim,
                                      .inputs = {graph_.constant(Constant(DType::Bool, {most, 0})),
                                                 number + size_scalar(graph_, -range.min)},
                                      .attributes = {.dimension = static_cast<int>(index)},
                                      .sizes = {size}});
    scope_.trims_[number.id()] = {*trimmed.producer(), size + range.min};
    return size + range.min;
  }

  Graph& graph_;
  bool positions_;
  std::optional<ComputedSizes> own_scope_;
  ComputedSizes& scope_;
  /// By the id of a value: the same with contents.
  std::map<size_t, Value> done_;
};

std::optional<std::vector<Size>> computed_lengths(Value numbers) {
  return SizeMaker(numbers.graph(), false).sizes(numbers);
}

std::optional<std::vector<Size>> computed_positions(Value numbers) {
  return SizeMaker(numbers.graph(), true).sizes(numbers);
}

Size own_length(Graph& graph, Size count, Size most) {
  return SizeMaker(graph, false).own_length(count, most);
}

void assume(Value condition) { SizeMaker(condition.graph(), false).assume(condition); }

ComputedSizes::ComputedSizes(SizeChoices choices)
    : choices_(std::move(choices)), outer_(std::exchange(current, this)) {}

ComputedSizes::~ComputedSizes() { current = outer_; }

}  // namespace rt::converter::lower
