// The methods of Python's values. As in transformers' sandbox, none changes its object.
#include <algorithm>

#include "runtime/tasks/text/jinja/builtins.h"
#include "runtime/tasks/text/jinja/operators.h"
#include "runtime/tasks/text/jinja/strings.h"
#include "runtime/tasks/text/unicode.h"

namespace rt::text::jinja {
namespace {

constexpr size_t kNone = std::string_view::npos;

bool has_at(Ends end, const Call& call, const Value& part) {
  call.meter.spend_bytes(part.bytes().size());
  const std::string_view text = call.self.bytes();
  return end == Ends::Left ? text.starts_with(part.bytes()) : text.ends_with(part.bytes());
}

template <Ends End>
Value has_affix(const Call& call) {
  if (!call[0].is(Kind::Tuple)) return Value::boolean(has_at(End, call, call[0]));
  return Value::boolean(std::ranges::any_of(
      call[0].as_list(), [&](const Value& part) { return has_at(End, call, part); }));
}

template <Ends End>
Value without_affix(const Call& call) {
  const Text& text = call.self.as_text();
  const size_t size = has_at(End, call, call[0]) ? call[0].bytes().size() : 0;
  const size_t begin = End == Ends::Left ? size : 0;
  return Value::string(text.part(begin, begin + text.size() - size, call.meter));
}

template <Ends End>
Value stripped(const Call& call) {
  return strip(call.self, End, call.optional(0), call.meter);
}

template <Capitals Which>
Value recased(const Call& call) {
  return change_case(call.self.as_text(), Which, call.meter);
}

/// In characters, or -1.
template <Ends From>
Value position(const Call& call) {
  const Value rest = slice(call.self, call.optional(1) ? call[1] : Value::none(), Value::none(),
                           Value::none(), call.meter);
  const std::string_view text = rest.bytes(), wanted = call[0].bytes();
  size_t at = find(text, wanted, 0, call.meter);
  if (at == kNone) return Value::integer(-1);
  for (size_t next = at; From == Ends::Right && next != kNone;) {
    call.meter.spend();
    at = std::exchange(next, find(text, wanted, next + 1, call.meter));
  }
  return Value::integer(
      static_cast<int64_t>(length(call.self, call.meter) - count_characters(text.substr(at))));
}

Value count_parts(const Call& call) {
  return Value::integer(std::ssize(split(call.self.as_text(), &call[0], -1, call.meter).as_list()) -
                        1);
}

Value join_strings(const Call& call) {
  const Value items = call[0].iterate(call.meter);
  for (const Value& each : items.as_list()) {
    if (!each.is(Kind::String)) each.misused("a string");
  }
  return join(items.as_list(), call.self, call.meter);
}

constexpr auto kOfStrings = std::to_array<Builtin>({
    {"capitalize", "", recased<Capitals::First>},
    {"count", "sub", count_parts},
    {"endswith", "suffix", has_affix<Ends::Right>},
    {"find", "sub start", position<Ends::Left>},
    {"format", "*",
     [](const Call& call) {
       return format_braces(call.self.as_text(), call.arguments.positional, call.arguments.named,
                            call.meter);
     }},
    {"join", "items", join_strings},
    {"lower", "", recased<Capitals::None>},
    {"lstrip", "chars", stripped<Ends::Left>},
    {"removeprefix", "prefix", without_affix<Ends::Left>},
    {"removesuffix", "suffix", without_affix<Ends::Right>},
    {"replace", "old new count",
     [](const Call& call) {
       return replace(call.self.as_text(), call[0].bytes(), call[1].as_text(), call.integer(2, -1),
                      call.meter);
     }},
    {"rfind", "sub start", position<Ends::Right>},
    {"rsplit", "sep maxsplit",
     [](const Call& call) {
       return split_from_right(call.self.as_text(), call.optional(0), call.integer(1, -1),
                               call.meter);
     }},
    {"rstrip", "chars", stripped<Ends::Right>},
    {"split", "sep maxsplit",
     [](const Call& call) {
       return split(call.self.as_text(), call.optional(0), call.integer(1, -1), call.meter);
     }},
    {"splitlines", "keepends",
     [](const Call& call) { return split_lines(call.self.as_text(), call.flag(0), call.meter); }},
    {"startswith", "prefix", has_affix<Ends::Left>},
    {"strip", "chars", stripped<Ends::Both>},
    {"title", "", recased<Capitals::AfterNonLetter>},
    {"upper", "", recased<Capitals::All>},
});

Value get(const Call& call) {
  if (const Value* found = find(call.self.as_dict(), call[0], call.meter)) return *found;
  return call.bound[1] != nullptr ? call[1] : Value::none();
}

template <Value Dict::value_type::*Part>
Value view_of(const Call& call) {
  call.meter.spend_items(call.self.as_dict().size());
  List parts;
  for (const auto& entry : call.self.as_dict()) parts.push_back(entry.*Part);
  return Value::list(std::move(parts), Kind::View);
}

constexpr auto kOfDicts = std::to_array<Builtin>({
    {"copy", "", [](const Call& call) { return call.self; }},
    {"get", "key default", get},
    {"items", "",
     [](const Call& call) {
       return Value::list(pairs_of(call.self.as_dict(), call.meter), Kind::View);
     }},
    {"keys", "", view_of<&Dict::value_type::first>},
    {"values", "", view_of<&Dict::value_type::second>},
});

Value count_items(const Call& call) {
  return Value::integer(std::ranges::count_if(
      call.self.as_list(), [&](const Value& each) { return equal(each, call[0], call.meter); }));
}

Value index_of(const Call& call) {
  const List& items = call.self.as_list();
  const auto found = std::ranges::find_if(
      items, [&](const Value& each) { return equal(each, call[0], call.meter); });
  if (found == items.end()) fail("index() finds no such item");
  return Value::integer(found - items.begin());
}

constexpr auto kOfLists = std::to_array<Builtin>({
    {"count", "value", count_items},
    {"index", "value", index_of},
});

Value cycle(const Call& call) {
  const List& values = call.arguments.positional;
  if (values.empty()) fail("cycle() is given no values");
  return values[call.self.as_object<Loop>().index % values.size()];
}

constexpr auto kOfLoops = std::to_array<Builtin>({{"cycle", "*", cycle}});

}  // namespace

const Builtin* find_method(const Value& object, std::string_view name) {
  switch (object.kind()) {
    case Kind::String: return find_in(kOfStrings, name);
    case Kind::Dict: return find_in(kOfDicts, name);
    case Kind::List:
    case Kind::Tuple: return find_in(kOfLists, name);
    case Kind::Loop: return find_in(kOfLoops, name);
    default: return nullptr;
  }
}

}  // namespace rt::text::jinja
