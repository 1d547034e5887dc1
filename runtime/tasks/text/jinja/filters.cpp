// What may follow "|" in a template.
#include <algorithm>
#include <charconv>
#include <cmath>

#include "runtime/tasks/text/jinja/builtins.h"
#include "runtime/tasks/text/jinja/operators.h"
#include "runtime/tasks/text/jinja/printing.h"
#include "runtime/tasks/text/jinja/strings.h"

namespace rt::text::jinja {
namespace {

Value own_text(std::string_view text) { return Value::string(text, Author::Template); }
Value self_as_string(const Call& call) { return to_string(call.self, call.meter); }

List items_of(const Call& call) {
  const Value items = call.self.iterate(call.meter);
  call.meter.spend_items(items.as_list().size());
  return items.as_list();
}

/// Follows a path such as "function.name". Without one, it gives the object.
Value follow(Value object, const Value* path, Meter& meter) {
  if (path == nullptr) return object;
  if (!path->is(Kind::String)) return item(object, *path, meter);
  const Value dot = own_text(".");
  const Value steps = split(path->as_text(), &dot, -1, meter);
  for (const Value& step : steps.as_list()) {
    const char *begin = step.bytes().data(), *end = begin + step.bytes().size();
    uint32_t index = 0;
    const bool numbered = begin != end && std::from_chars(begin, end, index).ptr == end;
    object = item(object, numbered ? Value::integer(index) : step, meter);
  }
  return object;
}

// Text

template <Capitals Which>
Value recased(const Call& call) {
  return change_case(self_as_string(call).as_text(), Which, call.meter);
}

Value replaced(const Call& call) {
  return replace(self_as_string(call).as_text(), to_string(call[0], call.meter).bytes(),
                 to_string(call[1], call.meter).as_text(), call.integer(2, -1), call.meter);
}

/// A string, or a number of spaces.
Text indentation(const Value& width, Meter& meter) {
  Text text;
  print(width.is(Kind::String) ? width : arithmetic("*", own_text(" "), width, meter), text, meter);
  return text;
}

Value indent(const Call& call) {
  Meter& meter = call.meter;
  const Text margin = indentation(call.optional(0) ? call[0] : Value::integer(4), meter);
  const Value ended = arithmetic("+", call.self, own_text("\n"), meter);
  const Value lines = split_lines(ended.as_text(), false, meter);
  Text text;
  for (const Value& line : lines.as_list()) {
    const bool first = &line == lines.as_list().data();
    if (!first) text.append("\n", Author::User, meter);
    if (first ? call.flag(1) : call.flag(2) || line.is_true()) text.append(margin, meter);
    text.append(line.as_text(), meter);
  }
  return Value::string(std::move(text));
}

Value to_json(const Call& call) {
  JsonStyle style{.ascii = call.flag(0), .sort_keys = call.flag(3)};
  if (call.optional(1)) style.indent = indentation(call[1], call.meter);
  if (const Value* separators = call.optional(2)) {
    if (separators->as_list().size() != 2) separators->misused("a pair");
    style.after_item.append(separators->as_list()[0].as_text(), call.meter);
    style.after_key.append(separators->as_list()[1].as_text(), call.meter);
  } else {
    style.after_item = Text(style.indent ? "," : ", ", Author::User);
    style.after_key = Text(": ", Author::User);
  }
  Text text;
  print_json(call.self, style, text, call.meter);
  return Value::string(std::move(text));
}

Value safe(const Call& call) {
  Text text;
  print(call.self, text, call.meter);
  return Value::string(std::move(text), true);
}

// Numbers

template <class Number>
std::optional<Number> read_number(const Call& call) {
  const Value stripped = strip(call.self, Ends::Both, nullptr, call.meter);
  std::string_view text = stripped.bytes();
  if (text.starts_with('+')) text.remove_prefix(1);
  Number number = 0;
  const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (fault != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

std::optional<double> real_of(const Call& call) {
  if (call.self.is(Kind::Undefined)) call.self.misused("a number");
  if (call.self.is_number()) return call.self.as_real();
  const auto number = call.self.is(Kind::String) ? read_number<double>(call) : std::nullopt;
  if (number && !std::isfinite(*number)) fail("a number is out of range");
  return number;
}

Value to_real(const Call& call) {
  if (const auto number = real_of(call)) return Value::real(*number);
  return call.bound[0] != nullptr ? call[0] : Value::real(0);
}

Value to_integer(const Call& call) {
  if (call.self.is_whole()) return Value::integer(call.self.as_integer());
  if (const auto whole = call.self.is(Kind::String) ? read_number<int64_t>(call) : std::nullopt) {
    return Value::integer(*whole);
  }
  const auto number = real_of(call);
  if (!number) return call.bound[0] != nullptr ? call[0] : Value::integer(0);
  if (std::abs(*number) >= 0x1p63) fail("an integer does not fit 64 bits");
  return Value::integer(static_cast<int64_t>(*number));
}

Value absolute(const Call& call) {
  return arithmetic("*", Value::integer(std::signbit(call.self.as_real()) ? -1 : 1), call.self,
                    call.meter);
}

Value sum(const Call& call) {
  Value total = call.bound[1] != nullptr ? call[1] : Value::integer(0);
  for (const Value& each : items_of(call)) {
    total = arithmetic("+", total, follow(each, call.optional(0), call.meter), call.meter);
  }
  return total;
}

// Lists

Value count(const Call& call) {
  return Value::integer(static_cast<int64_t>(length(call.self, call.meter)));
}

Value or_default(const Call& call) {
  if (!call.self.is(Kind::Undefined) && (call.self.is_true() || !call.flag(1))) return call.self;
  return call.bound[0] != nullptr ? call[0] : own_text("");
}

template <Ends End>
Value end_item(const Call& call) {
  const Value items = call.self.iterate(call.meter);
  if (items.as_list().empty()) return {};
  return End == Ends::Left ? items.as_list().front() : items.as_list().back();
}

Value joined(const Call& call) {
  List items = items_of(call);
  for (Value& each : items) each = follow(each, call.optional(1), call.meter);
  return join(items, call.bound[0] != nullptr ? call[0] : Value(), call.meter);
}

Value pairs(const Call& call) {
  return Value::list(
      call.self.is(Kind::Undefined) ? List() : pairs_of(call.self.as_dict(), call.meter),
      Kind::Generator);
}

Value reverse(const Call& call) {
  if (call.self.is(Kind::String)) {
    return slice(call.self, Value::none(), Value::none(), Value::integer(-1), call.meter);
  }
  List items = items_of(call);
  std::ranges::reverse(items);
  return Value::list(std::move(items),
                     call.self.is(Kind::Generator) ? Kind::List : Kind::Generator);
}

/// The arguments of a filter from `first` on, for the filter or the test that it calls in turn.
Arguments passed_on(const Call& call, size_t first) {
  const List& all = call.arguments.positional;
  return {List(all.begin() + static_cast<ptrdiff_t>(std::min(first, all.size())), all.end()),
          call.arguments.named};
}

Value map(const Call& call) {
  const Arguments& given = call.arguments;
  const Value *path = find(given.named, "attribute", call.meter),
              *fallback = find(given.named, "default", call.meter);
  if (given.positional.empty() && path == nullptr)
    fail("'map' is given no filter and no attribute");
  // map('map', 'map', ...) would recurse once for each argument.
  if (std::ssize(given.positional) > kMaxNesting) fail("it is nested too deeply");
  const Arguments rest = passed_on(call, 1);
  List items = call.self.is_true() ? items_of(call) : List();
  for (Value& each : items) {
    if (given.positional.empty()) {
      each = follow(each, path, call.meter);
      if (each.is(Kind::Undefined) && fallback != nullptr && !fallback->is(Kind::None))
        each = *fallback;
    } else {
      each = invoke(find_filter(given.positional[0].bytes()), each, rest, call.meter);
    }
  }
  return Value::list(std::move(items), Kind::Generator);
}

template <bool Keeps, bool ByAttribute>
Value choose(const Call& call) {
  const List& given = call.arguments.positional;
  const size_t test = ByAttribute ? 1 : 0;
  if (ByAttribute && given.empty()) fail("a call lacks an argument");
  const Arguments rest = passed_on(call, test + 1);
  List items = call.self.is_true() ? items_of(call) : List();
  std::erase_if(items, [&](const Value& each) {
    Value verdict = follow(each, ByAttribute ? given.data() : nullptr, call.meter);
    if (test < given.size())
      verdict = invoke(find_test(given[test].bytes()), verdict, rest, call.meter);
    return verdict.is_true() != Keeps;
  });
  return Value::list(std::move(items), Kind::Generator);
}

/// Each item, after the key by which it is ordered.
Dict with_keys(const List& items, const Value* path, bool case_sensitive, Meter& meter) {
  Dict keyed;
  for (const Value& each : items) {
    const Value key = follow(each, path, meter);
    const bool folds = key.is(Kind::String) && !case_sensitive;
    keyed.emplace_back(folds ? change_case(key.as_text(), Capitals::None, meter) : key, each);
  }
  return keyed;
}

List in_order(Dict keyed, bool descending, Meter& meter) {
  std::ranges::stable_sort(keyed, [&](const auto& a, const auto& b) {
    return descending ? less(b.first, a.first, meter) : less(a.first, b.first, meter);
  });
  List items;
  items.reserve(keyed.size());
  for (auto& entry : keyed) items.push_back(std::move(entry.second));
  return items;
}

Value sort(const Call& call) {
  const Value* path = call.optional(2);
  if (path != nullptr && path->is(Kind::String) &&
      path->bytes().find(',') != std::string_view::npos) {
    fail("sorting by several attributes is not supported");
  }
  return Value::list(in_order(with_keys(items_of(call), path, call.flag(1), call.meter),
                              call.flag(0), call.meter));
}

Value sort_dict(const Call& call) {
  const Value by = Value::integer(call.optional(1) && call[1].bytes() == "value" ? 1 : 0);
  const List entries = pairs_of(call.self.as_dict(), call.meter);
  return Value::list(
      in_order(with_keys(entries, &by, call.flag(0), call.meter), call.flag(2), call.meter));
}

template <bool Largest>
Value extreme(const Call& call) {
  const List items = in_order(with_keys(items_of(call), call.optional(1), call.flag(0), call.meter),
                              Largest, call.meter);
  return items.empty() ? Value() : items[0];
}

Value unique(const Call& call) {
  Dict seen;
  List items;
  for (const auto& [key, each] :
       with_keys(items_of(call), call.optional(1), call.flag(0), call.meter)) {
    assign(seen, key, {}, call.meter);
    if (seen.size() > items.size()) items.push_back(each);
  }
  return Value::list(std::move(items), Kind::Generator);
}

constexpr auto kFilters = std::to_array<Builtin>({
    {"abs", "", absolute},
    {"capitalize", "", recased<Capitals::First>},
    {"count", "", count},
    {"d", "default_value boolean", or_default},
    {"default", "default_value boolean", or_default},
    {"dictsort", "case_sensitive by reverse", sort_dict},
    {"e", "", [](const Call& call) { return escape_html(call.self, call.meter); }},
    {"escape", "", [](const Call& call) { return escape_html(call.self, call.meter); }},
    {"first", "", end_item<Ends::Left>},
    {"float", "default", to_real},
    {"format", "*",
     [](const Call& call) {
       return format_percent(self_as_string(call).as_text(), call.arguments.positional, call.meter);
     }},
    {"indent", "width first blank", indent},
    {"int", "default", to_integer},
    {"items", "", pairs},
    {"join", "d attribute", joined},
    {"last", "", end_item<Ends::Right>},
    {"length", "", count},
    {"list", "", [](const Call& call) { return Value::list(items_of(call)); }},
    {"lower", "", recased<Capitals::None>},
    {"map", "*", map},
    {"max", "case_sensitive attribute", extreme<true>},
    {"min", "case_sensitive attribute", extreme<false>},
    {"reject", "*", choose<false, false>},
    {"rejectattr", "*", choose<false, true>},
    {"replace", "old new count", replaced},
    {"reverse", "", reverse},
    {"safe", "", safe},
    {"select", "*", choose<true, false>},
    {"selectattr", "*", choose<true, true>},
    {"sort", "reverse case_sensitive attribute", sort},
    {"string", "", self_as_string},
    {"sum", "attribute start", sum},
    {"title", "", recased<Capitals::AfterBreak>},
    {"tojson", "ensure_ascii indent separators sort_keys", to_json},
    {"trim", "chars",
     [](const Call& call) {
       return strip(self_as_string(call), Ends::Both, call.optional(0), call.meter);
     }},
    {"unique", "case_sensitive attribute", unique},
    {"upper", "", recased<Capitals::All>},
});

}  // namespace

const Builtin& find_filter(std::string_view name) {
  const Builtin* filter = find_in(kFilters, name);
  if (filter == nullptr) fail("the filter '" + std::string(name) + "' is not supported");
  return *filter;
}

}  // namespace rt::text::jinja
