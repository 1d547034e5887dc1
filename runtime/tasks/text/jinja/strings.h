// What Python's string methods do, for the methods and the filters of a template.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "runtime/tasks/text/jinja/value.h"

namespace rt::text::jinja {

enum class Ends : uint8_t { Left, Right, Both };
/// Without `characters`, it strips whitespace.
Value strip(const Value& string, Ends ends, const Value* characters, Meter& meter);

/// In these three, a negative count sets no limit. Without a separator, runs of whitespace split.
Value split(const Text& text, const Value* separator, int64_t count, Meter& meter);
Value split_from_right(const Text& text, const Value* separator, int64_t count, Meter& meter);
Value replace(const Text& text, std::string_view old, const Text& with, int64_t count,
              Meter& meter);

Value split_lines(const Text& text, bool keep_ends, Meter& meter);
/// It prints items that are no strings.
Value join(const List& items, const Value& separator, Meter& meter);

/// Which letters are upper case. A word of the method title() is a run of letters, and one of the
/// filter starts after whitespace, a hyphen or an opening bracket.
enum class Capitals : uint8_t { None, All, First, AfterNonLetter, AfterBreak };
Value change_case(const Text& text, Capitals capitals, Meter& meter);

/// These know %s, %d and %%, and {}, {0} and {name}. Widths and precisions are faults.
Value format_percent(const Text& format, const List& values, Meter& meter);
Value format_braces(const Text& format, const List& values, const Dict& named, Meter& meter);

}  // namespace rt::text::jinja
