// The tree of a template.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/tasks/text/jinja/value.h"

namespace rt::text::jinja {

/// The comments give a node's children. "name" is the node's own.
enum class Form : uint8_t {
  /// Stands for a child that is left out.
  Absent,
  Constant,
  Variable,
  ListLiteral,
  Tuple,
  /// Keys and values in turn.
  DictLiteral,
  /// object.name
  Attribute,
  /// object[index]
  Item,
  /// object[start:stop:step]
  Slice,
  /// function(arguments...)
  Call,
  /// value | name(arguments...)
  Filter,
  /// value is name(arguments...)
  Test,
  /// name=value: a keyword argument, a macro's parameter with its default, or the next link of a
  /// Comparison, whose name is the operator.
  Named,
  Not,
  And,
  Or,
  /// name value, where the name is + or -
  Signed,
  /// left name right
  Arithmetic,
  /// The first operand, and a link for each further one.
  Comparison,
  /// condition, value, alternative
  Choice,
  /// A body, whose output is the value.
  Capture,

  /// Statements in order.
  Body,
  /// The same in a scope of their own.
  Scope,
  /// value
  Output,
  /// Conditions and bodies in turn, and perhaps a last body.
  If,
  /// target, items, condition, body, the body for no items
  For,
  /// target, value
  Set,
  /// parameters..., body
  Macro,
  Break,
  Continue
};

struct Node {
  Form form = Form::Absent;
  int line = 0;
  /// Of the tree that starts here.
  int height = 0;
  std::string name;
  Value constant;
  std::vector<Node> children;
};

/// The Body of a template in UTF-8. Throws Fault.
Node parse(std::string_view source);

}  // namespace rt::text::jinja
