// The global functions that transformers gives a template, but for namespace(), whose objects the
// evaluator owns.
#include <ctime>
#include <string>

#include "runtime/tasks/text/jinja/builtins.h"
#include "runtime/tasks/text/jinja/printing.h"
#include "runtime/tasks/text/unicode.h"

namespace rt::text::jinja {
namespace {

Value range(const Call& call) {
  // As in Jinja's sandbox.
  constexpr size_t kMaxItems = 100'000;
  const bool from_zero = call.bound[1] == nullptr;
  const int64_t stop = call[from_zero ? 0 : 1].as_integer(), step = call.integer(2, 1);
  if (step == 0) fail("a range has the step 0");
  List items;
  for (int64_t i = from_zero ? 0 : call[0].as_integer(); step > 0 ? i < stop : i > stop;) {
    if (items.size() == kMaxItems) fail("a range is too long");
    call.meter.spend();
    items.push_back(Value::integer(i));
    if (__builtin_add_overflow(i, step, &i)) break;
  }
  return Value::list(std::move(items));
}

Value raise_exception(const Call& call) {
  throw Rejection(std::string(start_of(to_string(call[0], call.meter).bytes(), 200)));
}

Value strftime_now(const Call& call) {
  const Text& format = call[0].as_text();
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  localtime_r(&now, &local);
  std::array<char, 256> buffer{};
  call.meter.spend(buffer.size() + format.size());
  const std::string_view text(
      buffer.data(),
      std::strftime(buffer.data(), buffer.size(), std::string(format.bytes()).c_str(), &local));
  if ((text.empty() && format.size() > 0) || find_invalid_utf8(text))
    fail("it cannot write the date");
  return Value::string(text, format.least_author(0, format.size()));
}

constexpr auto kFunctions = std::to_array<Builtin>({
    {"dict", "*",
     [](const Call& call) { return Value::dict(to_dict(call.arguments, call.meter)); }},
    {"raise_exception", "message", raise_exception},
    {"range", "start stop step", range},
    {"strftime_now", "format", strftime_now},
});

}  // namespace

const Builtin* find_function(std::string_view name) { return find_in(kFunctions, name); }

}  // namespace rt::text::jinja
