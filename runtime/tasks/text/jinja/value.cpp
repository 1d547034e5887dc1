#include "runtime/tasks/text/jinja/value.h"

#include <algorithm>
#include <array>
#include <bit>

namespace rt::text::jinja {

Value Value::real(double number) { return Value(Kind::Real, std::bit_cast<int64_t>(number)); }

Value Value::string(Text text, bool markup) {
  Value value(Kind::String, markup ? 1 : 0);
  value.payload_ = std::make_shared<Text>(std::move(text));
  return value;
}

Value Value::list(List items, Kind kind) {
  Value value(kind);
  for (const Value& item : items) value.hold(item);
  value.payload_ = std::make_shared<Items>(Items{std::move(items)});
  return value;
}

Value Value::dict(Dict entries) {
  Value value(Kind::Dict);
  for (const auto& [key, item] : entries) {
    value.hold(key);
    value.hold(item);
  }
  value.payload_ = std::make_shared<Dict>(std::move(entries));
  return value;
}

Value Value::object(Kind kind, std::shared_ptr<void> payload, const Value& holds) {
  Value value(kind);
  value.hold(holds);
  value.payload_ = std::move(payload);
  return value;
}

Value Value::borrowing(Kind kind, const void* payload) {
  Value value(kind);
  value.payload_ = std::shared_ptr<void>(std::shared_ptr<void>(), const_cast<void*>(payload));
  return value;
}

void Value::hold(const Value& inner) {
  if (inner.nesting_ >= kMaxNesting) fail("a value is nested too deeply");
  nesting_ = std::max(nesting_, static_cast<uint8_t>(inner.nesting_ + 1));
}

bool Value::is_true() const {
  switch (kind_) {
    case Kind::Undefined:
    case Kind::None: return false;
    case Kind::Boolean:
    case Kind::Integer:
    case Kind::Real: return as_real() != 0;
    case Kind::String: return !bytes().empty();
    case Kind::List:
    case Kind::Tuple:
    case Kind::View: return !as_list().empty();
    case Kind::Dict: return !as_dict().empty();
    default: return true;
  }
}

int64_t Value::as_integer() const {
  if (!is_whole()) misused("an integer");
  return number_;
}

double Value::as_real() const {
  if (!is_number()) misused("a number");
  return is_whole() ? static_cast<double>(number_) : std::bit_cast<double>(number_);
}

const Text& Value::as_text() const {
  if (!is(Kind::String)) misused("a string");
  return as_object<Text>();
}

const List& Value::as_list() const {
  if (!has_items()) misused("a list");
  return as_object<Items>().list;
}

const Dict& Value::as_dict() const {
  if (!is(Kind::Dict)) misused("a mapping");
  return as_object<Dict>();
}

std::string Value::describe() const {
  constexpr std::array kNames = {
      "an undefined value", "none",        "a boolean", "an integer", "a float",
      "a string",           "a list",      "a tuple",   "a view",     "a generator",
      "a mapping",          "a namespace", "a loop",    "a macro",    "a function"};
  if (is(Kind::Undefined) && payload_)
    return "the undefined '" + as_object<const std::string>() + "'";
  return kNames[static_cast<size_t>(kind_)];
}

void Value::misused(std::string_view role) const {
  fail("it uses " + describe() + " as " + std::string(role));
}

Value Value::iterate(Meter& meter) const {
  if (is(Kind::Generator) && std::exchange(as_object<Items>().read, true)) {
    fail("it reads the result of a filter twice, which is not supported without '| list'");
  }
  if (has_items()) return *this;
  List items;
  if (is(Kind::Dict)) {
    meter.spend_items(as_dict().size());
    for (const auto& entry : as_dict()) items.push_back(entry.first);
  } else if (is(Kind::String)) {
    as_text().for_each([&](char32_t /*character*/, size_t begin, size_t end) {
      items.push_back(string(as_text().part(begin, end, meter)));
    });
  } else if (!is(Kind::Undefined)) {
    misused("a list");
  }
  return list(std::move(items));
}

bool equal(const Value& left, const Value& right, Meter& meter) {
  meter.spend();
  if (left.is_whole() && right.is_whole()) return left.as_integer() == right.as_integer();
  if (left.is_number() && right.is_number()) return left.as_real() == right.as_real();
  if (left.kind() != right.kind()) return false;
  switch (left.kind()) {
    case Kind::Undefined:
    case Kind::None: return true;
    case Kind::String:
      if (left.bytes().size() == right.bytes().size()) meter.spend(left.bytes().size() / 32);
      return left.bytes() == right.bytes();
    case Kind::List:
    case Kind::Tuple:
    case Kind::View:
      return std::ranges::equal(left.as_list(), right.as_list(),
                                [&](const Value& a, const Value& b) { return equal(a, b, meter); });
    case Kind::Dict:
      return left.as_dict().size() == right.as_dict().size() &&
             std::ranges::all_of(left.as_dict(), [&](const auto& entry) {
               const Value* other = find(right.as_dict(), entry.first, meter);
               return other != nullptr && equal(entry.second, *other, meter);
             });
    default: return left.shares_payload(right);
  }
}

bool less(const Value& left, const Value& right, Meter& meter) {
  meter.spend();
  if (left.is_whole() && right.is_whole()) return left.as_integer() < right.as_integer();
  if (left.is_number()) return left.as_real() < right.as_real();
  if (left.is(Kind::String)) {
    meter.spend(std::min(left.bytes().size(), right.bytes().size()) / 32);
    return left.bytes() < right.bytes();
  }
  if (left.kind() != right.kind() || !(left.is(Kind::List) || left.is(Kind::Tuple))) {
    fail("it orders " + left.describe() + " and " + right.describe());
  }
  const List &first = left.as_list(), &second = right.as_list();
  for (size_t i = 0; i < first.size() && i < second.size(); ++i) {
    if (!equal(first[i], second[i], meter)) return less(first[i], second[i], meter);
  }
  return first.size() < second.size();
}

const Value* find(const Dict& dict, const Value& key, Meter& meter) {
  for (const auto& [own, value] : dict) {
    if (equal(own, key, meter)) return &value;
  }
  return nullptr;
}

const Value* find(const Dict& dict, std::string_view key, Meter& meter) {
  meter.spend(uint64_t{dict.size()} * (1 + key.size() / 32) / 2);
  for (const auto& [own, value] : dict) {
    if (own.is(Kind::String) && own.bytes() == key) return &value;
  }
  return nullptr;
}

void assign(Dict& dict, const Value& key, Value value, Meter& meter) {
  if (key.is(Kind::List) || key.is(Kind::Dict)) key.misused("a key");
  for (auto& entry : dict) {
    if (equal(entry.first, key, meter)) {
      entry.second = std::move(value);
      return;
    }
  }
  meter.spend_items(2);
  dict.emplace_back(key, std::move(value));
}

}  // namespace rt::text::jinja
