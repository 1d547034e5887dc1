#include "converter/frontends/inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "converter/error.h"
#include "converter/frontends/fixed_input.h"
#include "converter/ir/build.h"
#include "converter/ir/data_dimensions.h"

namespace rt::converter {
namespace {

using Names = std::vector<std::string>;

/// Each name once, in the order in which they were first added.
class DistinctNames {
 public:
  /// Tells whether the name is new.
  bool add(const std::string& name) {
    const bool is_new = seen_.insert(name).second;
    if (is_new) list_.push_back(name);
    return is_new;
  }
  const Names& list() const { return list_; }

 private:
  Names list_;
  std::set<std::string> seen_;
};

template <class Declared>
Names names_of(const std::vector<Declared>& ports) {
  Names names;
  for (const Declared& port : ports) names.push_back(port.name);
  return names;
}

void require_name(std::string_view flag, const std::string& name, std::string_view kind,
                  const Names& names) {
  if (std::ranges::find(names, name) != names.end()) return;
  if (names.empty()) fail("{} names '{}', but the model has no {}s", flag, name, kind);
  fail("{} names '{}', but the model's {}s are: {}", flag, name, kind, fmt::join(names, ", "));
}

/// As a shell needs it.
std::string quoted(const std::string& word) {
  const bool plain = word.find_first_of(" \t*?()[]{}<>|&;$#\"\\") == std::string::npos;
  return plain ? word : "'" + word + "'";
}

std::string position(const DeclaredInput& input, size_t axis) {
  return fmt::format("{}:{}", input.name, axis);
}

std::string describe(const DeclaredInput& input) {
  if (!input.shape) return input.name;
  Names axes;
  for (const DeclaredAxis& axis : *input.shape) {
    axes.push_back(axis.size ? std::to_string(*axis.size) : axis.name);
  }
  return fmt::format("{} [{}]", input.name, fmt::join(axes, ", "));
}

/// Decides the range of every free dimension, and turns declared shapes into sizes.
class Dimensions {
 public:
  /// Gives each free axis without a name its position as one.
  Dimensions(std::vector<DeclaredInput>& inputs, const std::map<std::string, Range>& flags) {
    DistinctNames names;
    std::map<std::string, std::string> by_position;
    for (DeclaredInput& input : inputs) {
      for (size_t i = 0; input.shape && i < input.shape->size(); ++i) {
        DeclaredAxis& axis = (*input.shape)[i];
        if (axis.size) continue;
        if (axis.name.empty()) axis.name = position(input, i);
        by_position[position(input, i)] = axis.name;
        names.add(axis.name);
        if (axis.range) defaults_.insert_or_assign(axis.name, *axis.range);
        if (i == 0) defaults_.try_emplace(axis.name, Range{1, 1});
      }
    }
    for (const auto& [key, range] : flags) {
      const std::string& name = by_position.contains(key) ? by_position[key] : key;
      if (!is_computed_flag(name)) require_name("--dim", name, "free dimension", names.list());
      if (range.min < 0 || range.min > range.max || range.max > INT32_MAX) {
        fail("--dim {}: the range must have 0 <= MIN <= MAX <= {}", key, INT32_MAX);
      }
      const Range other = flagged_.try_emplace(name, range).first->second;
      if (other.min != range.min || other.max != range.max) {
        fail("--dim gives the dimension '{}' two ranges; keep one", name);
      }
    }
  }

  /// Gives an input a whole shape. Other inputs that share its dimensions follow.
  void pin(DeclaredInput& input, const std::vector<int64_t>& sizes, std::string_view flag) {
    std::vector<DeclaredAxis> axes = input.shape.value_or(std::vector<DeclaredAxis>(sizes.size()));
    const auto fits = [](const DeclaredAxis& axis, int64_t size) {
      return size >= 0 && axis.size.value_or(size) == size;
    };
    if (!std::ranges::equal(axes, sizes, fits)) {
      fail("{} gives the shape [{}], which does not fit the input {}", flag, fmt::join(sizes, ", "),
           describe(input));
    }
    for (size_t i = 0; i < axes.size(); ++i) {
      if (!axes[i].size) {
        const auto range = flagged_.find(axes[i].name);
        if (range != flagged_.end() &&
            (range->second.min != sizes[i] || range->second.max != sizes[i])) {
          fail("{} and --dim disagree about the dimension '{}'; keep one", flag, axes[i].name);
        }
        sizes_.try_emplace(axes[i].name, sizes[i]);
      }
      axes[i].size = sizes[i];
    }
    input.shape = axes;
  }

  /// Refuses, all at once, the dimensions that nothing bounds.
  void require_bounds(const std::vector<DeclaredInput>& inputs) const {
    DistinctNames flags;
    DistinctNames unbounded;
    for (const DeclaredInput& input : inputs) {
      const auto missing = [&](const std::string& flag) {
        flags.add(flag);
        unbounded.add(describe(input));
      };
      if (!input.shape) {
        missing(fmt::format("--shape {}=AxBx...", quoted(input.name)));
        continue;
      }
      for (const auto& [size, name, declared] : *input.shape) {
        if (!size && !flagged_.contains(name) && !sizes_.contains(name) &&
            !defaults_.contains(name)) {
          missing(fmt::format("--dim {}=MIN:MAX", quoted(name)));
        }
      }
    }
    if (flags.list().empty()) return;
    fail(
        "memory is planned at conversion, so the sizes of {} need bounds; add {} (or one number "
        "in place of a range)",
        fmt::join(unbounded.list(), ", "), fmt::join(flags.list(), " "));
  }

  /// Only the shape of a port tells a session the value of a dimension. So the ports come first,
  /// and other inputs may use only the ranges that they brought in.
  Sizes shape(const DeclaredInput& input, Algebra& algebra, bool is_port) {
    std::vector<Size> shape;
    for (const auto& [size, name, declared] : *input.shape) {
      if (!size && !sizes_.contains(name)) {
        const Range range = flagged_.contains(name) ? flagged_[name] : defaults_.at(name);
        if (!is_port && range.min != range.max) {
          fail("no remaining input has the dimension '{}'; give it one value with --dim {}=N", name,
               quoted(name));
        }
        sizes_[name] = algebra.add_dimension(name, range);
      }
      shape.push_back(size ? Size(*size) : sizes_[name]);
    }
    return shape_from(shape);
  }

 private:
  std::map<std::string, Range> flagged_;
  /// The range that the source declares, or else 1 for a leading axis.
  std::map<std::string, Range> defaults_;
  std::map<std::string, Size> sizes_;
};

/// The shape that the value of --fix implies, if any.
std::optional<std::vector<int64_t>> implied_shape(const DeclaredInput& input,
                                                  const FixedInput& fixed) {
  const Shape& shape = fixed.elements.shape();
  const bool single = fixed.elements.elements() == 1;
  if (!fixed.shaped && !input.shape && single) return std::vector<int64_t>();
  if (fixed.shaped || !input.shape || (input.shape->size() == 1 && !single)) {
    return std::vector(shape.begin(), shape.end());
  }
  return std::nullopt;
}

/// One number fills the whole shape.
Value fill(Graph& graph, const DeclaredInput& input, const Constant& elements, const Sizes& shape) {
  const Value value = graph.constant(elements);
  if (elements.elements() == 1) return expand(reshape(value, {}), shape);
  if (value.shape().elements() != shape.elements()) {
    fail("--fix gives {} numbers for the input '{}', whose shape is {}", elements.elements(),
         input.name, to_string(shape));
  }
  return reshape(value, shape);
}

}  // namespace

DType computed_type(DType dtype) { return is_float(dtype) ? DType::Float32 : dtype; }

std::vector<Value> Ports::declare_inputs(std::vector<DeclaredInput> inputs) {
  const Names names = names_of(inputs);
  for (const auto& flag : options_.shapes) require_name("--shape", flag.first, "input", names);
  for (const auto& flag : options_.fixed) require_name("--fix", flag.first, "input", names);
  for (const auto& flag : options_.states) {
    require_name("--state", flag.first, "input", names);
    if (options_.fixed.contains(flag.first)) {
      fail("both --fix and --state name the input '{}'; keep one", flag.first);
    }
  }

  Dimensions dimensions(inputs, options_.dimensions);
  std::map<std::string, Constant> fixed;
  DistinctNames seen;
  for (DeclaredInput& input : inputs) {
    if (!seen.add(input.name)) fail("two inputs are called '{}'", input.name);
    if (options_.shapes.contains(input.name)) {
      dimensions.pin(input, options_.shapes.at(input.name), "--shape");
    }
    if (options_.fixed.contains(input.name)) {
      FixedInput given = read_fixed_input(input, options_.fixed.at(input.name));
      if (const auto shape = implied_shape(input, given)) dimensions.pin(input, *shape, "--fix");
      fixed.emplace(input.name, std::move(given.elements));
    }
  }
  dimensions.require_bounds(inputs);

  std::vector<Value> values(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const DeclaredInput& input = inputs[i];
    if (fixed.contains(input.name) || options_.states.contains(input.name)) continue;
    graph_.origin = input.name;
    const Type type = {input.dtype, dimensions.shape(input, *graph_.algebra(), true)};
    values[i] = cast(graph_.add_input(input.name, type), computed_type(input.dtype));
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    const DeclaredInput& input = inputs[i];
    if (values[i]) continue;
    graph_.origin = input.name;
    const Sizes shape = dimensions.shape(input, *graph_.algebra(), false);
    if (fixed.contains(input.name)) {
      values[i] = fill(graph_, input, fixed.at(input.name), shape);
    } else if (std::ranges::all_of(shape, &Size::known)) {
      values[i] = states_[input.name] = graph_.placeholder({computed_type(input.dtype), shape});
    } else {
      fail("the state '{}' has the shape {}, but must keep one size; use --dim NAME=N", input.name,
           to_string(shape));
    }
  }
  return values;
}

void Ports::declare_outputs(const std::vector<DeclaredOutput>& outputs) {
  std::set<std::string> kept;
  for (const auto& [input, output] : options_.states) {
    require_name("--state", output, "output", names_of(outputs));
    const Value current = states_.at(input);
    const Value next = std::ranges::find(outputs, output, &DeclaredOutput::name)->value;
    if (next.type() != current.type()) {
      fail("--state {}={}: the input is {}{}, but the output is {}{}; they must be the same", input,
           output, name_of(current.dtype()), to_string(current.shape()), name_of(next.dtype()),
           to_string(next.shape()));
    }
    graph_.states.push_back({current, next});
    kept.insert(output);
  }
  for (const auto& [name, value, dtype] : outputs) {
    graph_.origin = name;
    if (!kept.contains(name)) graph_.outputs.push_back({name, cast(value, dtype)});
  }
  if (graph_.outputs.empty()) {
    fail("the model has no outputs{}", kept.empty() ? "" : " besides those that --state keeps");
  }
}

}  // namespace rt::converter
