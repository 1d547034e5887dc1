#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace rt::text::jinja {

struct Lexeme {
  enum class Type : uint8_t {
    Text,
    OpenOutput,
    OpenStatement,
    Close,
    Name,
    Sign,
    String,
    Integer,
    Real,
    End
  };

  Type type = Type::End;
  /// A string is without its quotes and escapes.
  std::string text;
  int line = 0;
};

/// Cuts a template in UTF-8 into lexemes, the last of which is End. Whitespace around tags goes as
/// with Jinja's trim_blocks and lstrip_blocks, which transformers sets. Throws Fault.
std::vector<Lexeme> lex(std::string_view source);

[[noreturn]] void fail_at(int line, const std::string& reason);

}  // namespace rt::text::jinja
