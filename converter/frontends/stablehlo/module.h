// MLIR text as a tree. Every string is a view of the text, so weights are not copied until used.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace rt::converter::stablehlo {

struct TensorType {
  static constexpr int64_t kFree = -1;
  /// At most kMaxRank sizes.
  std::vector<int64_t> shape;
  /// Such as "f32". For what is no ranked tensor, the whole type.
  std::string_view element;
};

/// A word, number, string or symbol has `text`. A list, dictionary or structure has `items`, and so
/// do `a:b` and `[a] x [b]`. Of `dense<...> : type`, `text` is what stands between the brackets.
struct Attribute {
  /// Empty for one that is known by its position.
  std::string_view key;
  std::string_view text;
  std::vector<Attribute> items;
  enum class Form { Plain, Dense, Resource } form = Form::Plain;
  TensorType type;

  /// Among the items, and then inside them. Null if there is none.
  const Attribute* find(std::string_view name) const;
};

/// `%name#index` as an operand. As a result, `%name:index` defines that many values.
struct Name {
  std::string_view text;
  size_t index = 0;
};

struct Argument {
  std::string_view name;
  TensorType type;
  /// From `loc("label")`.
  std::string_view label;
};

struct Operation;

/// Its last operation returns its results.
struct Region {
  std::vector<Argument> arguments;
  std::vector<Operation> operations;
};

struct Operation {
  /// Without the prefix `stablehlo.`, `mhlo.`, `func.` or `arith.`.
  std::string_view name;
  /// Where it starts in the text.
  const char* position = nullptr;
  /// Of its text, without that of the operations inside it.
  size_t length = 0;
  std::vector<Name> results, operands;
  Attribute attributes;
  std::vector<Region> regions;
  /// Of the results; for a return, of the operands.
  std::vector<TensorType> types;
};

struct Function {
  Region body;
  /// A dictionary for each result, or nothing.
  std::vector<Attribute> result_attributes;
};

struct Module {
  std::string_view text;
  std::map<std::string_view, Function> functions;
  /// The hex strings that `dense_resource<key>` refers to.
  std::map<std::string_view, std::string_view> resources;
};

/// Reads the short and the generic syntax, in any mix. The text must outlive the result.
Module parse(std::string_view text);

}  // namespace rt::converter::stablehlo
