#include "converter/frontends/fit_bounds.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "converter/error.h"
#include "converter/ir/data_dimensions.h"
#include "converter/lower/computed_sizes.h"
#include "runtime/core/ops/table.h"

namespace rt::converter {
namespace {

using lower::SizeChoices;

constexpr int kMaxImports = 6;
constexpr int kMaxSweeps = 64;
constexpr int64_t kLargestBound = (1 << 30) - 1;
/// A bound that nobody asked for gives way before a tensor has more elements than this.
constexpr int64_t kMostElements = int64_t{1} << 26;
constexpr int64_t kLeastHalved = 16;

/// A node whose sizes are all numbers.
class FixedSignature final : public ops::Signature {
 public:
  FixedSignature(const Node& node, const std::function<Size(Size)>& number)
      : node_(node), number_(number) {
    builder_.Finish(schema::Attributes::Pack(builder_, &node.attributes));
  }

  const schema::Attributes& attributes() const override {
    return *flatbuffers::GetRoot<schema::Attributes>(builder_.GetBufferPointer());
  }
  size_t input_count() const override { return node_.inputs.size(); }
  bool has(size_t input) const override { return static_cast<bool>(node_.input(input)); }
  Type input(size_t index) const override { return type_of(node_.inputs[index]); }
  size_t size_count() const override { return node_.sizes.size(); }
  Size size(size_t index) const override { return number_(node_.sizes[index]); }

  Type type_of(Value x) const {
    Type type = x.type();
    for (size_t axis = 0; axis < type.rank(); ++axis) type.shape[axis] = number_(type.shape[axis]);
    return type;
  }

 private:
  const Node& node_;
  const std::function<Size(Size)>& number_;
  flatbuffers::FlatBufferBuilder builder_;
};

/// All that the shape rule may compare.
std::vector<Size> sizes_of(const Node& node) {
  std::vector<Size> sizes = node.sizes;
  if (node.op == Op::Reshape) sizes.push_back(node.outputs[0].shape().elements());
  for (const Value x : node.inputs) {
    if (!x) continue;
    sizes.insert(sizes.end(), x.shape().begin(), x.shape().end());
    if (node.op == Op::Reshape) sizes.push_back(x.shape().elements());
  }
  return sizes;
}

/// The greatest number from 0 for which a condition holds that stops holding at some point.
int64_t last_holding(const std::function<bool(int64_t)>& holds) {
  int64_t last = 0;
  for (int64_t step = (kLargestBound + 1) / 2; step > 0; step /= 2) {
    if (holds(last + step)) last += step;
  }
  return last;
}

class Fitter {
 public:
  Fitter(const Graph& graph, const std::map<size_t, std::string>& flags, SizeChoices& choices)
      : algebra_(*graph.algebra()), nodes_(graph.nodes()), flags_(flags), choices_(choices) {}

  /// Whether a choice has changed, so that the graph must be imported again.
  bool changed() const { return changed_; }

  void halve_large_bounds() {
    for (const Node* node : nodes_) {
      const Size elements = node->outputs[0].shape().elements();
      for (bool halved = true; halved && is_too_large(elements);) {
        halved = false;
        for (const auto& [flag, most] : bounds_in({elements})) {
          if (most < 2 * kLeastHalved || choices_.flags.contains(flag)) continue;
          choices_.bounds[flag] = {most / 2, false};
          halved = changed_ = true;
        }
      }
    }
  }

  /// Gives the first node that no bound makes fit, or null.
  const Node* fit() {
    const Node* last = nullptr;
    for (int sweep = 0; sweep < kMaxSweeps; ++sweep) {
      last = nullptr;
      for (const Node* node : nodes_) {
        if (fits(*node) || bounds_in(sizes_of(*node)).empty()) continue;
        if (!mend(*node)) return node;
        last = node;
      }
      if (last == nullptr) break;
    }
    return last;
  }

  [[noreturn]] void refuse(const Node& node) {
    std::string remedy =
        "export the model with constants for those sizes, or give the inputs that they come from "
        "values with --fix INPUT=VALUE";
    for (const auto& [flag, most] : bounds_in(sizes_of(node))) {
      if (choices_.flags.contains(flag)) remedy = fmt::format("leave out --dim {}", flag);
    }
    fail(
        "node '{}' ({}): its sizes depend on the data, and no bounds were found at which they fit "
        "one another; {}",
        node.name, schema::EnumNameOp(node.op), remedy);
  }

 private:
  int64_t most_of(size_t dimension) const {
    const auto flag = flags_.find(dimension);
    if (flag != flags_.end() && !choices_.flags.contains(flag->second)) {
      if (flag->second == trial_.first) return trial_.second;
      const auto bound = choices_.bounds.find(flag->second);
      if (bound != choices_.bounds.end()) return bound->second.most;
    }
    return algebra_.dimensions()[dimension].range.max;
  }

  /// With every dimension at the bound that it is to get. An atom has only earlier ones in it.
  Size largest(Size size) {
    if (size.known() || (choices_.bounds.empty() && trial_.first.empty())) return at_largest(size);
    Size sum = 0;
    for (const auto& [monomial, coefficient] : algebra_.polynomial(size)) {
      Size term = coefficient;
      for (const size_t index : monomial) {
        while (atoms_.size() <= index) {
          const Algebra::Atom& atom = algebra_.atoms()[atoms_.size()];
          atoms_.push_back(atom.op ? apply(*atom.op, largest(atom.a), largest(atom.b))
                                   : Size(most_of(static_cast<size_t>(atom.a.value()))));
        }
        term = term * atoms_[index];
      }
      sum = sum + term;
    }
    return sum;
  }

  /// No flag ends the trial.
  void try_bound(const std::string& flag, int64_t most) {
    trial_ = {flag, most};
    atoms_.clear();
  }

  bool is_too_large(Size elements) {
    try_bound("", 0);
    const Size count = largest(elements);
    return count == Size::kInvalid || count.value() > kMostElements;
  }

  bool fits(const Node& node) {
    const std::function<Size(Size)> number = [&](Size size) { return largest(size); };
    FixedSignature signature(node, number);
    for (const Value x : node.inputs) {
      if (x && !ops::check_limits(signature.type_of(x).shape).ok()) return false;
    }
    return ops::infer(*ops::find_operator(node.op), signature).ok() &&
           std::ranges::equal(signature.outputs(), node.outputs, [&](const Type& type, Value y) {
             return type == signature.type_of(y);
           });
  }

  std::map<std::string, int64_t> bounds_in(const std::vector<Size>& sizes) const {
    std::map<std::string, int64_t> bounds;
    for (const Size size : sizes) {
      for (const size_t index : dimensions_in(size)) {
        if (flags_.contains(index)) bounds[flags_.at(index)] = most_of(index);
      }
    }
    return bounds;
  }

  /// The greatest bound at which the node fits, or 0. A rule asks either that a size is at most
  /// another, or that two are equal.
  int64_t best_bound(const Node& node, const std::string& flag) {
    const auto fits_at = [&](int64_t most) {
      try_bound(flag, most);
      return fits(node);
    };
    int64_t best = fits_at(0) || fits_at(2) ? last_holding(fits_at) : 0;
    std::set<int64_t> targets;
    std::vector<Size> own;
    for (const Size size : sizes_of(node)) {
      if (!bounds_in({size}).contains(flag)) {
        targets.insert(largest(size).value());
      } else if (std::ranges::count(own, size) == 0) {
        own.push_back(size);
      }
    }
    for (const Size size : own) {
      for (const int64_t target : targets) {
        const int64_t most = last_holding([&](int64_t bound) {
          try_bound(flag, bound);
          return largest(size) != Size::kInvalid && largest(size).value() <= target;
        });
        // A size of 1 broadcasts with any other, which says nothing about its bound.
        if (most > std::max<int64_t>(best, 1) && most < kLargestBound && fits_at(most)) best = most;
      }
    }
    try_bound("", 0);
    return best < kLargestBound ? best : 0;
  }

  /// A guess gives way first. A bound that has been fitted before may only shrink, so this ends.
  bool mend(const Node& node) {
    std::tuple<bool, int64_t, std::string> best = {false, 0, ""};
    for (const auto& [flag, before] : bounds_in(sizes_of(node))) {
      if (choices_.flags.contains(flag)) continue;
      const auto chosen = choices_.bounds.find(flag);
      const bool fitted = chosen != choices_.bounds.end() && chosen->second.implied;
      const int64_t most = best_bound(node, flag);
      if (most == 0 || (fitted && most >= before)) continue;
      best = std::max(best, {!fitted && is_guess(flag), most, flag});
    }
    const auto& [guessed, most, flag] = best;
    if (most == 0) return false;
    choices_.bounds[flag] = {most, true};
    try_bound("", 0);
    changed_ = true;
    return true;
  }

  bool is_guess(const std::string& flag) const {
    return std::ranges::any_of(algebra_.dimensions(),
                               [&](const Dimension& each) { return flag_of(each) == flag; });
  }

  const Algebra& algebra_;
  std::vector<const Node*> nodes_;
  const std::map<size_t, std::string>& flags_;
  SizeChoices& choices_;
  bool changed_ = false;
  std::pair<std::string, int64_t> trial_;
  /// The values of the first atoms, for largest().
  std::vector<Size> atoms_;
};

void check_flags(const SizeChoices& choices, const Graph& graph) {
  std::set<std::string> known;
  for (const Dimension& dimension : graph.algebra()->dimensions()) {
    known.insert(dimension.name.substr(0, dimension.name.find('#')));
  }
  for (const auto& [flag, range] : choices.flags) {
    if (known.contains(flag)) continue;
    fail("--dim names '{}', but the model computes no such size; convert without it to see theirs",
         flag);
  }
}

}  // namespace

std::unique_ptr<Graph> import_with_bounds(const InputOptions& options,
                                          const std::function<std::unique_ptr<Graph>()>& import) {
  SizeChoices choices;
  for (const auto& [name, range] : options.dimensions) {
    if (is_computed_flag(name)) choices.flags.emplace(name, range);
  }
  for (int imports = 1;; ++imports) {
    const lower::ComputedSizes sizes(choices);
    std::unique_ptr<Graph> graph = import();
    check_flags(choices, *graph);
    if (sizes.flags().empty()) return graph;

    Fitter fitter(*graph, sizes.flags(), choices);
    if (choices.bounds.empty()) fitter.halve_large_bounds();
    if (const Node* misfit = fitter.fit()) {
      if (choices.exact_parts) fitter.refuse(*misfit);
      choices.bounds.clear();
      choices.exact_parts = true;
    } else if (!fitter.changed() || imports >= kMaxImports) {
      return graph;
    }
  }
}

}  // namespace rt::converter
