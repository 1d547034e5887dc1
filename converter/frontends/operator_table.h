// How a front end lists the operators of its format, and finds the lowering of each.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "converter/frontends/reads.h"
#include "converter/ir/build.h"

namespace rt::converter {

/// A row of a table: a function from the front end's view of a node to one result, or to several.
template <class Call, class Result>
class BasicOperator {
 public:
  using Results = std::vector<Result>;

  BasicOperator(std::string_view spellings, Result (*one)(const Call&), Inert unread = {})
      : names(spellings), inert(unread), one_(one) {}
  BasicOperator(std::string_view spellings, Results (*several)(const Call&), Inert unread = {})
      : names(spellings), inert(unread), several_(several) {}

  Results lower(const Call& call) const {
    return one_ != nullptr ? Results{one_(call)} : several_(call);
  }

  /// Separated by spaces.
  std::string_view names;
  Inert inert;

 private:
  Result (*one_)(const Call&) = nullptr;
  Results (*several_)(const Call&) = nullptr;
};

/// An Operator has `names`, as BasicOperator does.
template <class Operator>
class OperatorTable {
 public:
  /// By their titles.
  using Families = std::map<std::string_view, std::vector<Operator>>;

  explicit OperatorTable(Families families) : families_(std::move(families)) {
    for (const auto& [title, operators] : families_) {
      for (const Operator& op : operators) {
        for (const std::string_view name : words_of(op.names)) by_name_[name] = &op;
      }
    }
  }
  OperatorTable(const OperatorTable&) = delete;
  OperatorTable& operator=(const OperatorTable&) = delete;

  /// Null if there is none.
  const Operator* find(std::string_view name) const {
    const auto entry = by_name_.find(name);
    return entry == by_name_.end() ? nullptr : entry->second;
  }

  std::vector<std::string_view> names() const {
    std::vector<std::string_view> all;
    all.reserve(by_name_.size());
    for (const auto& entry : by_name_) all.push_back(entry.first);
    return all;
  }

  /// With a row for each family, and each name as `spell(name)` gives it.
  template <class Spell>
  std::string markdown(Spell spell) const {
    std::string text = "| Family | Operators |\n|---|---|\n";
    for (const auto& [title, operators] : families_) {
      std::set<std::string> spelled;
      for (const Operator& op : operators) {
        for (const std::string_view name : words_of(op.names)) spelled.emplace(spell(name));
      }
      text += fmt::format("| {} | {} |\n", title, fmt::join(spelled, ", "));
    }
    return text;
  }

 private:
  Families families_;
  std::map<std::string_view, const Operator*> by_name_;
};

/// Applies a UnaryFunction, a BinaryFunction, or a function of up to three values, to the first
/// operands of a node. Most rows of a table need no more. `operand(i)` reads one.
template <auto kFunction, class Operand>
Value apply_to_operands(const Operand& operand) {
  using Function = decltype(kFunction);
  if constexpr (std::is_same_v<Function, UnaryFunction>) {
    return unary(kFunction, operand(0));
  } else if constexpr (std::is_same_v<Function, BinaryFunction>) {
    return binary(kFunction, operand(0), operand(1));
  } else if constexpr (std::is_invocable_v<Function, Value>) {
    return kFunction(operand(0));
  } else if constexpr (std::is_invocable_v<Function, Value, Value>) {
    return kFunction(operand(0), operand(1));
  } else {
    return kFunction(operand(0), operand(1), operand(2));
  }
}

/// In Markdown.
inline std::string as_code(std::string_view name) { return fmt::format("`{}`", name); }

}  // namespace rt::converter
