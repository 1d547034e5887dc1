#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace rt::text {

/// What a Jinja chat template holds, apart from its comments, its error messages, its macros, and
/// the branches that a plain conversation does not reach, such as those for tools and images.
struct TemplateOutline {
  /// The fixed texts that it may write, in order. One ends at a variable or a statement.
  std::vector<std::string> texts;
  /// How many of them come before the last mention of `add_generation_prompt`.
  std::optional<size_t> before_answer;
  /// The variables, attributes and keywords.
  std::set<std::string> names;
  /// The filters, functions and methods. One whose first argument is a literal has it after a
  /// space.
  std::set<std::string> calls;
};

/// White space around tags is dropped as in transformers, with `trim_blocks` and `lstrip_blocks`.
TemplateOutline outline_template(std::string_view jinja);

}  // namespace rt::text
