#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rt::text {

/// What a Jinja chat template holds, apart from its comments, its error messages and its branches
/// for tools.
struct TemplateOutline {
  /// The string literals and the text between tags, in order.
  std::vector<std::string> texts;
  /// The tags, without their literals.
  std::string code;
};

TemplateOutline outline_template(std::string_view jinja);

}  // namespace rt::text
