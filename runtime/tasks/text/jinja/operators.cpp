#include "runtime/tasks/text/jinja/operators.h"

#include <algorithm>
#include <cmath>

#include "runtime/tasks/text/jinja/builtins.h"
#include "runtime/tasks/text/jinja/printing.h"
#include "runtime/tasks/text/jinja/strings.h"
#include "runtime/tasks/text/unicode.h"

namespace rt::text::jinja {
namespace {

bool is_sequence(const Value& value) {
  return value.is(Kind::String) || value.is(Kind::List) || value.is(Kind::Tuple);
}

[[noreturn]] void overflow() { fail("an integer does not fit 64 bits"); }

int64_t integer_power(int64_t base, int64_t exponent, Meter& meter) {
  int64_t result = 1;
  for (; exponent > 0; --exponent) {
    meter.spend();
    if (__builtin_mul_overflow(result, base, &result)) overflow();
  }
  return result;
}

int64_t integer_arithmetic(std::string_view sign, int64_t left, int64_t right, Meter& meter) {
  if (sign == "**") return integer_power(left, right, meter);
  int64_t result = 0;
  if (sign == "//" || sign == "%") {
    if (left == INT64_MIN && right == -1) overflow();
    const bool rounded_up = left % right != 0 && (left < 0) != (right < 0);
    if (sign == "%") return left % right + (rounded_up ? right : 0);
    return left / right - (rounded_up ? 1 : 0);
  }
  if ((sign == "+" && __builtin_add_overflow(left, right, &result)) ||
      (sign == "-" && __builtin_sub_overflow(left, right, &result)) ||
      (sign == "*" && __builtin_mul_overflow(left, right, &result))) {
    overflow();
  }
  return result;
}

double real_arithmetic(std::string_view sign, double left, double right) {
  if (sign == "+") return left + right;
  if (sign == "-") return left - right;
  if (sign == "*") return left * right;
  if (sign == "/") return left / right;
  if (sign == "**") return std::pow(left, right);
  double rest = std::fmod(left, right);
  if (rest != 0 && (rest < 0) != (right < 0)) rest += right;
  return sign == "%" ? std::copysign(rest, right) : std::round((left - rest) / right);
}

Value concatenate(const Value& left, const Value& right, bool markup, Meter& meter) {
  Text text;
  print(left, text, meter);
  print(right, text, meter);
  return Value::string(std::move(text), markup);
}

Value add_sequences(const Value& left, const Value& right, Meter& meter) {
  if (right.kind() != left.kind()) right.misused(left.describe());
  if (left.is_markup() || right.is_markup()) {
    return concatenate(escape_html(left, meter), escape_html(right, meter), true, meter);
  }
  if (left.is(Kind::String)) return concatenate(left, right, false, meter);
  meter.spend_items(left.as_list().size() + right.as_list().size());
  List items = left.as_list();
  items.insert(items.end(), right.as_list().begin(), right.as_list().end());
  return Value::list(std::move(items), left.kind());
}

Value repeat(const Value& sequence, int64_t times, Meter& meter) {
  if (sequence.is(Kind::String)) {
    Text text;
    for (; times > 0; --times) text.append(sequence.as_text(), meter);
    return Value::string(std::move(text), sequence.is_markup());
  }
  List items;
  for (const List& once = sequence.as_list(); times > 0; --times) {
    meter.spend_items(1 + once.size());
    items.insert(items.end(), once.begin(), once.end());
  }
  return Value::list(std::move(items), sequence.kind());
}

bool contains(const Value& whole, const Value& part, Meter& meter) {
  if (whole.is(Kind::String)) {
    return find(whole.bytes(), part.bytes(), 0, meter) != std::string_view::npos;
  }
  if (whole.is(Kind::Dict)) return find(whole.as_dict(), part, meter) != nullptr;
  const Value items = whole.iterate(meter);
  return std::ranges::any_of(items.as_list(),
                             [&](const Value& each) { return equal(each, part, meter); });
}

Value loop_attribute(const Loop& loop, std::string_view name) {
  const List& items = loop.items.as_list();
  const int64_t index = static_cast<int64_t>(loop.index), count = std::ssize(items);
  if (name == "index" || name == "index0") return Value::integer(index + (name == "index" ? 1 : 0));
  if (name == "first") return Value::boolean(index == 0);
  if (name == "last") return Value::boolean(index + 1 == count);
  if (name == "length") return Value::integer(count);
  if (name == "revindex") return Value::integer(count - index);
  if (name == "revindex0") return Value::integer(count - index - 1);
  if (name == "depth" || name == "depth0") return Value::integer(name == "depth" ? 1 : 0);
  if (name == "previtem" && index > 0) return items[loop.index - 1];
  if (name == "nextitem" && index + 1 < count) return items[loop.index + 1];
  return {};
}

/// Where each character starts, and where the last one ends.
std::vector<size_t> character_starts(const Text& text, Meter& meter) {
  meter.spend(text.size() / 2);
  std::vector<size_t> starts = {0};
  text.for_each(
      [&](char32_t /*character*/, size_t /*begin*/, size_t end) { starts.push_back(end); });
  return starts;
}

}  // namespace

Value arithmetic(std::string_view sign, const Value& left, const Value& right, Meter& meter) {
  if (sign == "~") return concatenate(left, right, false, meter);
  if (sign == "+" && is_sequence(left)) return add_sequences(left, right, meter);
  if (sign == "*" && is_sequence(left)) return repeat(left, right.as_integer(), meter);
  if (sign == "*" && is_sequence(right)) return repeat(right, left.as_integer(), meter);
  if (sign == "%" && left.is(Kind::String)) {
    return format_percent(left.as_text(), right.is(Kind::Tuple) ? right.as_list() : List{right},
                          meter);
  }
  const double first = left.as_real(), second = right.as_real();
  if (second == 0 && (sign == "/" || sign == "//" || sign == "%")) fail("it divides by zero");
  if (left.is_whole() && right.is_whole() && sign != "/" && (sign != "**" || second >= 0)) {
    return Value::integer(integer_arithmetic(sign, left.as_integer(), right.as_integer(), meter));
  }
  const double result = real_arithmetic(sign, first, second);
  if (!std::isfinite(result)) fail("a number is out of range");
  return Value::real(result);
}

bool compare(std::string_view sign, const Value& left, const Value& right, Meter& meter) {
  if (sign == "==" || sign == "!=") return equal(left, right, meter) == (sign == "==");
  if (sign == "<" || sign == ">=") return less(left, right, meter) == (sign == "<");
  if (sign == ">" || sign == "<=") return less(right, left, meter) == (sign == ">");
  return contains(right, left, meter) == (sign == "in");
}

Value attribute(const Value& object, std::string_view name, Meter& meter) {
  if (object.is(Kind::Undefined)) object.misused("an object");
  if (const Builtin* method = find_method(object, name)) return bind(*method, object);
  if (object.is(Kind::Loop)) return loop_attribute(object.as_object<Loop>(), name);
  if (!object.is(Kind::Dict) && !object.is(Kind::Namespace)) return {};
  const Value* found = find(object.as_object<Dict>(), name, meter);
  return found != nullptr ? *found : Value();
}

Value item(const Value& object, const Value& key, Meter& meter) {
  if (object.is(Kind::Undefined)) object.misused("an object");
  if (object.is(Kind::Dict)) {
    if (const Value* found = find(object.as_dict(), key, meter)) return *found;
  }
  if (key.is(Kind::String)) return attribute(object, key.bytes(), meter);
  if (!is_sequence(object) || !key.is_whole()) return {};
  const auto count = static_cast<int64_t>(length(object, meter));
  const int64_t index = key.as_integer() + (key.as_integer() < 0 ? count : 0);
  if (index < 0 || index >= count) return {};
  if (!object.is(Kind::String)) return object.as_list()[static_cast<size_t>(index)];
  return slice(object, Value::integer(index), Value::integer(index + 1), Value::none(), meter);
}

Value slice(const Value& object, const Value& start, const Value& stop, const Value& step,
            Meter& meter) {
  if (!is_sequence(object)) object.misused("a sequence");
  const auto count = static_cast<int64_t>(length(object, meter));
  const int64_t stride =
      step.is(Kind::None) ? 1 : std::clamp(step.as_integer(), -count - 1, count + 1);
  if (stride == 0) fail("a slice has the step 0");
  const int64_t low = stride > 0 ? 0 : -1, high = low + count;
  const auto bound = [&](const Value& given, int64_t fallback) {
    if (given.is(Kind::None)) return fallback;
    return std::clamp(given.as_integer() + (given.as_integer() < 0 ? count : 0), low, high);
  };
  const int64_t first = bound(start, stride > 0 ? low : high),
                end = bound(stop, stride > 0 ? high : low);
  const auto for_each_index = [&](const auto& visit) {
    for (int64_t i = first; stride > 0 ? i < end : i > end; i += stride)
      visit(static_cast<size_t>(i));
  };
  if (object.is(Kind::String)) {
    const std::vector<size_t> starts = character_starts(object.as_text(), meter);
    Text text;
    for_each_index(
        [&](size_t i) { text.append(object.as_text(), starts[i], starts[i + 1], meter); });
    return Value::string(std::move(text), object.is_markup());
  }
  List items;
  for_each_index([&](size_t i) { items.push_back(object.as_list()[i]); });
  meter.spend_items(items.size());
  return Value::list(std::move(items), object.kind());
}

size_t length(const Value& value, Meter& meter) {
  if (value.is(Kind::Undefined)) return 0;
  if (value.is(Kind::Dict)) return value.as_dict().size();
  if (value.is(Kind::Generator)) value.misused("a list");
  if (!value.is(Kind::String)) return value.as_list().size();
  meter.spend_bytes(value.bytes().size());
  return count_characters(value.bytes());
}

}  // namespace rt::text::jinja
