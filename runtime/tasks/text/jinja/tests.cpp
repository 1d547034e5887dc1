// What may follow "is" in a template.
#include "runtime/tasks/text/jinja/builtins.h"
#include "runtime/tasks/text/jinja/operators.h"

namespace rt::text::jinja {
namespace {

template <Kind... Kinds>
Value is_one_of(const Call& call) {
  return Value::boolean((call.self.is(Kinds) || ...));
}

template <char... Sign>
Value compares(const Call& call) {
  return Value::boolean(compare(std::string{Sign...}, call.self, call[0], call.meter));
}

template <bool Flag>
Value is_flag(const Call& call) {
  return Value::boolean(call.self.is(Kind::Boolean) && call.self.is_true() == Flag);
}

Value leaves(const Call& call, const Value& divisor, double rest) {
  return Value::boolean(arithmetic("%", call.self, divisor, call.meter).as_real() == rest);
}

Value is_same(const Call& call) {
  if (call.self.kind() != call[0].kind()) return Value::boolean(false);
  return Value::boolean(call.self.is_number() ? equal(call.self, call[0], call.meter)
                                              : call.self.shares_payload(call[0]));
}

// Jinja's undefined value can be iterated, indexed and called, if only to fail.
constexpr auto kTests = std::to_array<Builtin>({
    {"defined", "",
     [](const Call& call) { return Value::boolean(!call.self.is(Kind::Undefined)); }},
    {"undefined", "", is_one_of<Kind::Undefined>},
    {"none", "", is_one_of<Kind::None>},
    {"string", "", is_one_of<Kind::String>},
    {"mapping", "", is_one_of<Kind::Dict>},
    {"boolean", "", is_one_of<Kind::Boolean>},
    {"integer", "", is_one_of<Kind::Integer>},
    {"float", "", is_one_of<Kind::Real>},
    {"number", "", is_one_of<Kind::Boolean, Kind::Integer, Kind::Real>},
    {"sequence", "", is_one_of<Kind::Undefined, Kind::String, Kind::List, Kind::Tuple, Kind::Dict>},
    {"iterable", "",
     is_one_of<Kind::Undefined, Kind::String, Kind::List, Kind::Tuple, Kind::View, Kind::Generator,
               Kind::Dict, Kind::Loop>},
    {"callable", "", is_one_of<Kind::Undefined, Kind::Loop, Kind::Macro, Kind::Function>},
    {"true", "", is_flag<true>},
    {"false", "", is_flag<false>},
    {"sameas", "other", is_same},
    {"even", "", [](const Call& call) { return leaves(call, Value::integer(2), 0); }},
    {"odd", "", [](const Call& call) { return leaves(call, Value::integer(2), 1); }},
    {"divisibleby", "num", [](const Call& call) { return leaves(call, call[0], 0); }},
    {"in", "seq", compares<'i', 'n'>},
    {"==", "other", compares<'=', '='>},
    {"eq", "other", compares<'=', '='>},
    {"equalto", "other", compares<'=', '='>},
    {"!=", "other", compares<'!', '='>},
    {"ne", "other", compares<'!', '='>},
    {"<", "other", compares<'<'>},
    {"lt", "other", compares<'<'>},
    {"lessthan", "other", compares<'<'>},
    {"<=", "other", compares<'<', '='>},
    {"le", "other", compares<'<', '='>},
    {">", "other", compares<'>'>},
    {"gt", "other", compares<'>'>},
    {"greaterthan", "other", compares<'>'>},
    {">=", "other", compares<'>', '='>},
    {"ge", "other", compares<'>', '='>},
});

}  // namespace

const Builtin& find_test(std::string_view name) {
  const Builtin* test = find_in(kTests, name);
  if (test == nullptr) fail("the test '" + std::string(name) + "' is not supported");
  return *test;
}

}  // namespace rt::text::jinja
