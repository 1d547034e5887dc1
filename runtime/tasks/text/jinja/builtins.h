// The filters, tests, methods and functions that a template can call. A new one is a row in the
// table of filters.cpp, tests.cpp, methods.cpp or functions.cpp.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "runtime/tasks/text/jinja/value.h"

namespace rt::text::jinja {

struct Arguments {
  List positional;
  Dict named;
};

/// One call of a Builtin. An index counts its parameters.
struct Call {
  /// What is filtered or tested, or whose method this is.
  const Value& self;
  const Arguments& arguments;
  Meter& meter;
  std::array<const Value*, 4> bound{};

  /// Fails if it is not given.
  const Value& operator[](size_t index) const;
  /// Null if it is not given, or is none.
  const Value* optional(size_t index) const;
  int64_t integer(size_t index, int64_t fallback) const;
  bool flag(size_t index) const { return bound[index] != nullptr && bound[index]->is_true(); }
};

struct Builtin {
  std::string_view name;
  /// With spaces between them, or "*" for one that reads its Arguments itself.
  std::string_view parameters;
  Value (*run)(const Call& call);
};

/// The object of a Function value.
struct BoundBuiltin {
  const Builtin* builtin;
  Value self;
};

Value bind(const Builtin& builtin, const Value& self);
Value invoke(const Builtin& builtin, const Value& self, const Arguments& arguments, Meter& meter);
const Builtin* find_in(std::span<const Builtin> table, std::string_view name);

/// These two fail for a name that they lack, and the others give null.
const Builtin& find_filter(std::string_view name);
const Builtin& find_test(std::string_view name);
const Builtin* find_method(const Value& object, std::string_view name);
const Builtin* find_function(std::string_view name);

/// A dictionary's keys and values, as tuples.
List pairs_of(const Dict& dict, Meter& meter);
/// What Python's dict() makes of these.
Dict to_dict(const Arguments& arguments, Meter& meter);

}  // namespace rt::text::jinja
