// The short syntax differs for each operation, but nearly all of it is a run of operands and
// attributes up to a colon. Reading it as that lets unknown operations parse, to be refused by
// name.
#include "converter/frontends/stablehlo/module.h"

#include <algorithm>

#include "converter/error.h"
#include "converter/frontends/stablehlo/scanner.h"

namespace rt::converter::stablehlo {
namespace {

std::string_view without_dialect(std::string_view name) {
  for (const std::string_view prefix : {"stablehlo.", "mhlo.", "func.", "arith.", "builtin."}) {
    if (name.starts_with(prefix)) return name.substr(prefix.size());
  }
  return name;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : in_(text), module_{.text = text} {}

  Module file() {
    in_.accept("\xEF\xBB\xBF");
    while (!in_.at_end()) {
      if (in_.accept("{-#")) {
        resources();
      } else if (in_.accept("#") || in_.accept("!")) {
        in_.word();
        in_.expect("=");
        in_.attribute();
      } else {
        operation();
      }
    }
    return std::move(module_);
  }

 private:
  void resources() {
    while (!in_.accept("#-}")) {
      if (in_.accept("{") || in_.accept("}") || in_.accept(",")) continue;
      const std::string_view key = in_.word_or_string();
      in_.expect(":");
      if (in_.peek() == '"') module_.resources[key] = in_.string();
    }
  }

  std::string_view value_name() {
    in_.expect("%");
    return in_.word();
  }

  Name operand() {
    const std::string_view name = value_name();
    return {name, in_.accept("#") ? static_cast<size_t>(in_.count()) : 0};
  }

  std::vector<Argument> arguments() {
    std::vector<Argument> list;
    in_.expect("(");
    while (!in_.accept(")")) {
      Argument& argument = list.emplace_back(Argument{.name = value_name()});
      in_.expect(":");
      argument.type = in_.type();
      if (in_.sees("{")) in_.attribute();
      argument.label = in_.location();
      in_.accept(",");
    }
    return list;
  }

  Region region(std::vector<Argument> given = {}) {
    const Scanner::Level level(in_);
    Region body = {.arguments = std::move(given)};
    in_.expect("{");
    if (in_.accept("^")) {
      in_.word();
      if (in_.sees("(")) body.arguments = arguments();
      in_.expect(":");
    }
    while (!in_.accept("}")) body.operations.push_back(operation());
    return body;
  }

  Operation operation() {
    Operation op = {.position = in_.position()};
    const size_t counted = counted_;
    size_t count = 0;
    while (in_.sees("%")) {
      const std::string_view name = value_name();
      op.results.push_back({name, in_.accept(":") ? static_cast<size_t>(in_.count()) : 1});
      count += std::min<size_t>(op.results.back().index, INT32_MAX);
      if (!in_.accept(",")) in_.expect("=");
    }
    const bool generic = in_.peek() == '"';
    op.name = without_dialect(in_.word_or_string());
    if (generic) {
      generic_form(op);
    } else if (op.name == "module") {
      if (in_.sees("@")) in_.attribute();
      if (in_.accept("attributes")) in_.attribute();
      region();
    } else if (op.name == "func") {
      function();
    } else if (op.name == "while") {
      loop(op);
    } else {
      short_form(op);
    }
    if (op.name != "return") {
      if (op.types.size() < count) in_.expected("a type for each result");
      // A list of types without an arrow ends with those of the results.
      op.types.erase(op.types.begin(), op.types.end() - static_cast<ptrdiff_t>(count));
    }
    in_.location();
    op.length = static_cast<size_t>(in_.position() - op.position) - (counted_ - counted);
    counted_ += op.length;
    return op;
  }

  void signature(Operation& op) {
    in_.expect(":");
    op.types = in_.types();
    if (!in_.accept("->")) return;
    std::vector<TensorType> results = in_.types();
    if (op.name != "return") op.types = std::move(results);
  }

  void generic_form(Operation& op) {
    in_.expect("(");
    while (!in_.accept(")")) {
      op.operands.push_back(operand());
      in_.accept(",");
    }
    if (in_.sees("<")) op.attributes.items.push_back(in_.attribute());
    if (in_.accept("(")) {
      op.regions.push_back(region());
      while (in_.accept(",")) op.regions.push_back(region());
      in_.expect(")");
    }
    if (in_.sees("{")) op.attributes.items.push_back(in_.attribute());
    signature(op);

    const Attribute* symbol = op.attributes.find("sym_name");
    if (op.name != "func" || symbol == nullptr || op.regions.empty()) return;
    Function& defined = module_.functions[symbol->text] = {std::move(op.regions[0])};
    if (const Attribute* each = op.attributes.find("res_attrs")) {
      defined.result_attributes = each->items;
    }
  }

  void function() {
    if (!in_.sees("@")) in_.word();
    in_.expect("@");
    Function& defined = module_.functions[in_.word_or_string()] = {};
    std::vector<Argument> given = arguments();
    if (in_.accept("->")) {
      const bool enclosed = in_.accept("(");
      if (!enclosed) in_.type();
      while (enclosed && !in_.accept(")")) {
        in_.type();
        defined.result_attributes.push_back(in_.sees("{") ? in_.attribute() : Attribute());
        in_.accept(",");
      }
    }
    if (in_.accept("attributes")) in_.attribute();
    defined.body = region(std::move(given));
  }

  void loop(Operation& op) {
    std::vector<Argument> carried;
    in_.expect("(");
    while (!in_.accept(")")) {
      carried.push_back({.name = value_name()});
      in_.expect("=");
      op.operands.push_back(operand());
      in_.accept(",");
    }
    if (in_.sees(":")) signature(op);
    if (in_.accept("attributes")) op.attributes.items.push_back(in_.attribute());
    for (const std::string_view part : {"cond", "do"}) {
      in_.expect(part);
      op.regions.push_back(region(carried));
    }
  }

  void short_form(Operation& op) {
    if (op.name == "return" && !in_.sees("%")) return;
    std::vector<Name> initial;
    while (!in_.sees(":")) {
      if (in_.accept("(") || in_.accept(")") || in_.accept(",")) continue;
      if (in_.sees("%")) {
        op.operands.push_back(operand());
      } else if (in_.accept("init")) {
        in_.expect(":");
        initial.push_back(operand());
      } else if (in_.accept("applies")) {
        op.regions.push_back(applying(without_dialect(in_.word()), op.position));
      } else {
        const bool symbol = in_.sees("@");
        Attribute& added = op.attributes.items.emplace_back(in_.attribute(false));
        if (symbol) added.key = op.name == "call" ? "callee" : "call_target_name";
        if (op.name == "constant" && added.form != Attribute::Form::Plain) {
          added.key = "value";
          op.types = {added.type};
          return;
        }
      }
    }
    op.operands.insert(op.operands.end(), initial.begin(), initial.end());
    signature(op);
    if (in_.accept("reducer")) op.regions.push_back(reducer());
    for (Region& body : op.regions) {
      // The one-line form of a reduction gives no type of its own to what it applies.
      if (body.operations.empty() || op.types.empty()) continue;
      if (Operation& applied = body.operations[0]; applied.position == op.position) {
        applied.types = {{.element = op.types.back().element}};
      }
    }
  }

  /// The region that `applies name` stands for.
  static Region applying(std::string_view name, const char* position) {
    return {
        .arguments = {{.name = "a"}, {.name = "b"}},
        .operations = {
            {.name = name, .position = position, .results = {{"c", 1}}, .operands = {{"a"}, {"b"}}},
            {.name = "return", .position = position, .operands = {{"c"}}}}};
  }

  /// The text pairs the arguments by operand; the region takes all left ones, then all right ones.
  Region reducer() {
    std::vector<Argument> left;
    std::vector<Argument> right;
    while (in_.sees("(")) {
      const std::vector<Argument> pair = arguments();
      if (pair.size() != 2) in_.expected("two arguments for each operand");
      left.push_back(pair[0]);
      right.push_back(pair[1]);
    }
    left.insert(left.end(), right.begin(), right.end());
    return region(std::move(left));
  }

  Scanner in_;
  Module module_;
  /// The sum of the lengths of the operations so far.
  size_t counted_ = 0;
};

}  // namespace

Module parse(std::string_view text) { return Parser(text).file(); }

}  // namespace rt::converter::stablehlo
