// An input is a chat template, the byte 0xFF, and a JSON object of its variables. The interpreter
// is called directly, with small limits, so that a template that never ends costs little.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "runtime/tasks/text/jinja/evaluator.h"
#include "runtime/tasks/text/jinja/read_json.h"
#include "runtime/tasks/text/unicode.h"

namespace {

using namespace rt::text;

constexpr uint64_t kSteps = 100'000, kTextBytes = 100'000;
/// No escape of a template spells this by chance, and no change of case gives it.
constexpr std::string_view kSecret = "\xF0\x9F\xA7\xBF";

void require(bool condition) {
  if (!condition) std::abort();
}

/// False if the template is refused.
bool try_template(const std::string& source, const std::string& json) {
  try {
    jinja::Dict variables = jinja::read_json(json, jinja::Author::User).as_dict();
    variables.emplace_back(jinja::Value::string("secret", jinja::Author::Template),
                           jinja::Value::string(kSecret, jinja::Author::User));
    const jinja::Text text = jinja::render(jinja::parse(source), variables, {kSteps, kTextBytes});
    require(text.size() <= kTextBytes && !find_invalid_utf8(text.bytes()));
    const size_t at = text.bytes().find(kSecret);
    require(at == std::string::npos || source.find(kSecret) != std::string::npos ||
            text.author(at) == jinja::Author::User);
    return true;
  } catch (const jinja::Fault&) {
    return false;
  } catch (const jinja::Rejection&) {
    return false;
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): the name is libFuzzer's
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const uint8_t *end = data + size, *middle = std::find(data, end, 0xFF);
  const std::string source(data, middle);
  if (!find_invalid_utf8(source)) {
    try_template(source, middle == end ? "{}" : std::string(middle + 1, end));
  }
  return 0;
}
