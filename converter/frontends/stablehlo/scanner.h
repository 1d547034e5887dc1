// The tokens, types and attributes of MLIR text.
#pragma once

#include "converter/frontends/stablehlo/module.h"

namespace rt::converter::stablehlo {

/// "line 3, column 14"
std::string describe_position(std::string_view text, const char* position);

/// Every method first skips white space and comments. An error gives line and column.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text), rest_(text) {}

  /// The next character, or 0 at the end.
  char peek();
  const char* position();
  bool at_end();
  bool sees(std::string_view token);
  bool accept(std::string_view token);
  void expect(std::string_view token);
  [[noreturn]] void expected(std::string_view what);

  /// An identifier or a number.
  std::string_view word();
  /// Without its quotes, and with its escapes as they are.
  std::string_view string();
  std::string_view word_or_string() { return peek() == '"' ? string() : word(); }
  int64_t count();
  /// Skips a bracket and all up to its partner, and gives what lay between.
  std::string_view bracketed();
  /// Skips `loc(...)` if it is next. Gives its string, if it is just that.
  std::string_view location();

  TensorType type();
  /// `a, b` or `(a, b)`.
  std::vector<TensorType> types();
  /// `value` or `key = value`. With `typed`, a `: type` after it belongs to it.
  Attribute attribute(bool typed = true);

  /// One level of the nesting, which is bounded so that no text can exhaust the stack.
  class Level {
   public:
    explicit Level(Scanner& scanner);
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { --scanner_.depth_; }

   private:
    Scanner& scanner_;
  };

 private:
  std::string_view take(size_t length);
  Attribute items_until(std::string_view close);
  Attribute lists();
  Attribute named_value(std::string_view name);

  std::string_view text_, rest_;
  int depth_ = 0;
};

}  // namespace rt::converter::stablehlo
