// A recursive-descent parser for Jinja's grammar, without inheritance, imports and call blocks.
#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <utility>

#include "runtime/tasks/text/jinja/lexer.h"
#include "runtime/tasks/text/jinja/syntax.h"

namespace rt::text::jinja {
namespace {

using Type = Lexeme::Type;
using Words = std::initializer_list<std::string_view>;

/// A chain such as a + b + c is as high as it is long.
constexpr int kMaxHeight = 256;

class Parser {
 public:
  explicit Parser(std::vector<Lexeme> lexemes) : lexemes_(std::move(lexemes)) {}

  Node run() { return body({}); }

 private:
  class Nested {
   public:
    explicit Nested(Parser& parser) : parser_(parser) {
      if (++parser.nesting_ > kMaxNesting) parser.refuse("it is nested too deeply");
    }
    ~Nested() { --parser_.nesting_; }
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;

   private:
    Parser& parser_;
  };

  const Lexeme& peek(size_t ahead = 0) const {
    return lexemes_[std::min(position_ + ahead, lexemes_.size() - 1)];
  }
  const std::string& take() { return lexemes_[std::min(position_++, lexemes_.size() - 1)].text; }
  bool at(Type type) const { return peek().type == type; }
  /// Whether the lexeme is one of these names or signs.
  bool at(Words words, size_t ahead = 0) const {
    const Lexeme& next = peek(ahead);
    return (next.type == Type::Name || next.type == Type::Sign) &&
           std::ranges::count(words, std::string_view(next.text)) > 0;
  }
  bool accept(std::string_view word) {
    if (!at({word})) return false;
    take();
    return true;
  }

  [[noreturn]] void refuse(const std::string& reason) const { fail_at(peek().line, reason); }
  [[noreturn]] void unexpected() const { refuse("'" + peek().text + "' is not expected"); }
  void expect(std::string_view word) {
    if (!accept(word)) unexpected();
  }
  const std::string& expect(Type type) {
    if (!at(type)) unexpected();
    return take();
  }

  void adopt(Node& parent, Node child) const {
    if (child.height >= kMaxHeight) refuse("an expression is too long");
    parent.height = std::max(parent.height, child.height + 1);
    parent.children.push_back(std::move(child));
  }
  template <class... Children>
  Node make(Form form, std::string_view name = {}, Children... children) const {
    Node node{.form = form, .line = peek().line, .name = std::string(name)};
    (adopt(node, std::move(children)), ...);
    return node;
  }
  Node constant(Value value) const {
    Node node = make(Form::Constant);
    node.constant = std::move(value);
    return node;
  }

  // Statements

  /// Stops before the name of the first statement that is one of `ends`.
  Node body(Words ends, Form form = Form::Body) {
    const Nested nested(*this);
    Node node = make(form);
    while (!at(Type::End)) {
      if (at(Type::Text)) {
        adopt(node, make(Form::Output, {}, constant(Value::string(take(), Author::Template))));
        continue;
      }
      const bool output = at(Type::OpenOutput);
      take();
      if (!output && at(ends)) return node;
      const int line = peek().line;
      adopt(node, output ? make(Form::Output, {}, tuple(&Parser::expression)) : statement());
      node.children.back().line = line;
      expect(Type::Close);
    }
    if (ends.size() > 0) refuse("'" + std::string(*ends.begin()) + "' is missing");
    return node;
  }

  /// The rest of a tag, and the body after it.
  Node block(Words ends, Form form = Form::Body) {
    accept(":");
    expect(Type::Close);
    return body(ends, form);
  }

  /// A block, with its end, that no break or continue may leave.
  Node closed_block(std::string_view end, Form form) {
    const bool in_loop = std::exchange(in_loop_, false);
    Node node = block({end}, form);
    in_loop_ = in_loop;
    take();
    return node;
  }

  Node statement() {
    const std::string& name = expect(Type::Name);
    if (name == "if") return if_statement();
    if (name == "for") return for_statement();
    if (name == "set") return set_statement();
    if (name == "macro") return macro();
    // With this, transformers notes which text the assistant wrote.
    if (name == "generation") return closed_block("endgeneration", Form::Scope);
    if (name == "filter") return make(Form::Output, {}, filtered_block("endfilter", true));
    if (in_loop_ && name == "break") return make(Form::Break);
    if (in_loop_ && name == "continue") return make(Form::Continue);
    refuse("the statement '" + name + "' is misplaced or not supported");
  }

  Node if_statement() {
    Node node = make(Form::If);
    std::string_view next = "elif";
    while (next == "elif") {
      adopt(node, tuple(&Parser::disjunction));
      adopt(node, block({"endif", "elif", "else"}));
      next = take();
    }
    if (next == "else") {
      adopt(node, block({"endif"}));
      take();
    }
    return node;
  }

  Node for_statement() {
    Node node = make(Form::For, {}, tuple(&Parser::target));
    expect("in");
    adopt(node, tuple(&Parser::disjunction));
    adopt(node, accept("if") ? expression() : Node());
    const bool in_loop = std::exchange(in_loop_, true);
    adopt(node, block({"endfor", "else"}));
    in_loop_ = in_loop;
    const bool has_else = take() == "else";
    adopt(node, has_else ? block({"endfor"}, Form::Scope) : make(Form::Body));
    if (has_else) take();
    return node;
  }

  Node set_statement() {
    Node node = make(Form::Set, {}, tuple(&Parser::target));
    adopt(node, accept("=") ? tuple(&Parser::expression) : filtered_block("endset", false));
    return node;
  }

  Node target() {
    const Nested nested(*this);
    if (accept("(")) {
      Node inner = tuple(&Parser::target);
      expect(")");
      return inner;
    }
    Node node = make(Form::Variable, expect(Type::Name));
    if (accept(".")) return make(Form::Attribute, expect(Type::Name), std::move(node));
    return node;
  }

  /// The filters stand before the block that they apply to.
  Node filtered_block(std::string_view end, bool starts_with_filter) {
    std::vector<Node> filters;
    while (std::exchange(starts_with_filter, false) || accept("|")) filters.push_back(filter({}));
    Node node = make(Form::Capture, {}, closed_block(end, Form::Scope));
    for (Node& outer : filters) {
      // Its first child, which stood in for the value, moves to the end and is dropped.
      adopt(outer, std::move(node));
      std::swap(outer.children.front(), outer.children.back());
      outer.children.pop_back();
      node = std::move(outer);
    }
    return node;
  }

  Node macro() {
    Node node = make(Form::Macro, expect(Type::Name));
    expect("(");
    items_until(")", [&] {
      const std::string& name = expect(Type::Name);
      adopt(node, make(Form::Named, name, accept("=") ? expression() : Node()));
    });
    adopt(node, closed_block("endmacro", Form::Body));
    return node;
  }

  // Expressions, from the loosest to the tightest

  template <class ReadItem>
  void items_until(std::string_view closing, const ReadItem& read_item) {
    while (!accept(closing)) {
      read_item();
      if (!at({closing})) expect(",");
    }
  }

  /// One item, or several with commas.
  Node tuple(Node (Parser::*item)()) {
    Node first = (this->*item)();
    if (!at({","})) return first;
    Node node = make(Form::Tuple, {}, std::move(first));
    while (accept(",") && !at(Type::Close) && !at({")", "in"})) adopt(node, (this->*item)());
    return node;
  }

  Node expression() {
    const Nested nested(*this);
    Node node = disjunction();
    while (accept("if")) {
      node = make(Form::Choice, {}, disjunction(), std::move(node));
      adopt(node, accept("else") ? expression() : Node());
    }
    return node;
  }

  Node chain(Form form, Words operators, Node (Parser::*operand)()) {
    Node node = (this->*operand)();
    while (at(operators)) {
      node = make(form, take(), std::move(node));
      adopt(node, (this->*operand)());
    }
    return node;
  }

  Node disjunction() { return chain(Form::Or, {"or"}, &Parser::conjunction); }
  Node conjunction() { return chain(Form::And, {"and"}, &Parser::negation); }

  Node negation() {
    if (!accept("not")) return comparison();
    const Nested nested(*this);
    return make(Form::Not, {}, negation());
  }

  Node comparison() {
    Node node = make(Form::Comparison, {}, sum());
    while (at({"==", "!=", "<", "<=", ">", ">=", "in"}) || (at({"not"}) && at({"in"}, 1))) {
      std::string name = take();
      if (name == "not") name += " " + take();
      adopt(node, make(Form::Named, name, sum()));
    }
    if (node.children.size() == 1) return std::move(node.children[0]);
    return node;
  }

  Node sum() { return chain(Form::Arithmetic, {"+", "-"}, &Parser::concatenation); }
  Node concatenation() { return chain(Form::Arithmetic, {"~"}, &Parser::product); }
  Node product() { return chain(Form::Arithmetic, {"*", "/", "//", "%"}, &Parser::power); }
  Node power() { return chain(Form::Arithmetic, {"**"}, &Parser::filtered); }

  Node filtered() {
    Node node = with_sign();
    while (at({"|", "is"})) node = take() == "|" ? filter(std::move(node)) : test(std::move(node));
    return node;
  }

  Node with_sign() {
    if (!at({"-", "+"})) return with_suffixes();
    const Nested nested(*this);
    const std::string& sign = take();
    return make(Form::Signed, sign, with_sign());
  }

  Node filter(Node value) {
    Node node = make(Form::Filter, expect(Type::Name), std::move(value));
    if (accept("(")) arguments(node);
    return node;
  }

  Node test(Node value) {
    const Nested nested(*this);
    const bool negated = accept("not");
    Node node = make(Form::Test, expect(Type::Name), std::move(value));
    if (accept("(")) {
      arguments(node);
    } else if (at({"[", "{"}) ||
               !(at(Type::Close) || at(Type::Sign) || at({"else", "or", "and"}))) {
      adopt(node, with_suffixes());
    }
    if (negated) return make(Form::Not, {}, std::move(node));
    return node;
  }

  void arguments(Node& call) {
    items_until(")", [&] {
      if (at(Type::Name) && at({"="}, 1)) {
        const std::string& name = take();
        take();
        adopt(call, make(Form::Named, name, expression()));
      } else if (accept("**")) {
        adopt(call, make(Form::Named, "**", expression()));
      } else {
        adopt(call, expression());
      }
    });
  }

  Node with_suffixes() {
    Node node = primary();
    while (at({".", "[", "("})) {
      const std::string& sign = take();
      if (sign == "[") {
        node = subscript(std::move(node));
      } else if (sign == "(") {
        node = make(Form::Call, {}, std::move(node));
        arguments(node);
      } else if (at(Type::Integer)) {
        node = make(Form::Item, {}, std::move(node), primary());
      } else {
        node = make(Form::Attribute, expect(Type::Name), std::move(node));
      }
    }
    return node;
  }

  Node subscript(Node object) {
    Node node = make(Form::Item, {}, std::move(object), at({":"}) ? Node() : expression());
    if (at({":"})) {
      node.form = Form::Slice;
      for (int i = 0; i < 2; ++i)
        adopt(node, accept(":") && !at({":", "]"}) ? expression() : Node());
    }
    expect("]");
    return node;
  }

  template <class Number>
  Number number() {
    const std::string& text = take();
    Number value = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc()) {
      refuse("the number " + text + " is out of range");
    }
    return value;
  }

  Node primary() {
    if (at(Type::Integer)) return constant(Value::integer(number<int64_t>()));
    if (at(Type::Real)) return constant(Value::real(number<double>()));
    if (at(Type::String)) {
      std::string text;
      while (at(Type::String)) text += take();
      return constant(Value::string(text, Author::Template));
    }
    if (accept("true") || accept("True")) return constant(Value::boolean(true));
    if (accept("false") || accept("False")) return constant(Value::boolean(false));
    if (accept("none") || accept("None")) return constant(Value::none());
    if (at(Type::Name)) return make(Form::Variable, take());
    return bracketed();
  }

  Node bracketed() {
    Node node = make(Form::Tuple);
    if (accept("[")) {
      node.form = Form::ListLiteral;
      items_until("]", [&] { adopt(node, expression()); });
    } else if (accept("{")) {
      node.form = Form::DictLiteral;
      items_until("}", [&] {
        adopt(node, expression());
        expect(":");
        adopt(node, expression());
      });
    } else {
      expect("(");
      if (!at({")"})) node = tuple(&Parser::expression);
      expect(")");
    }
    return node;
  }

  std::vector<Lexeme> lexemes_;
  size_t position_ = 0;
  int nesting_ = 0;
  bool in_loop_ = false;
};

}  // namespace

Node parse(std::string_view source) { return Parser(lex(source)).run(); }

}  // namespace rt::text::jinja
