// Turns values into text, as Python does. The strings within keep their authors.
#pragma once

#include <optional>

#include "runtime/tasks/text/jinja/value.h"

namespace rt::text::jinja {

/// Python's str().
void print(const Value& value, Text& out, Meter& meter);
/// The same as a string value. A string stays as it is.
Value to_string(const Value& value, Meter& meter);
/// Markup, with the five characters of HTML spelled as entities unless it is markup already.
Value escape_html(const Value& value, Meter& meter);

/// The arguments of Python's json.dumps().
struct JsonStyle {
  bool ascii = false, sort_keys = false;
  std::optional<Text> indent;
  Text after_item, after_key;
};
void print_json(const Value& value, const JsonStyle& style, Text& out, Meter& meter);

}  // namespace rt::text::jinja
