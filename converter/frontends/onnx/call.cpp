#include "converter/frontends/onnx/call.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "converter/frontends/onnx/scope.h"
#include "converter/frontends/parameters.h"
#include "converter/limits.h"

namespace rt::converter::onnx {
namespace {

template <class T>
T single(const Call& call, std::string_view name, std::vector<T> Attribute::*list,
         std::optional<T> fallback) {
  const Attribute* attribute = call.attribute(name);
  if (attribute == nullptr && fallback) return *fallback;
  if (attribute == nullptr) fail("the attribute '{}' is missing", name);
  if ((attribute->*list).size() != 1) fail("the attribute '{}' has the wrong type", name);
  return (attribute->*list).front();
}

}  // namespace

Object sequence_of(Values values) {
  Budget::keep_memory(values.size() * sizeof(Value));
  return {.sequence = std::make_shared<const Values>(std::move(values))};
}

Value tensor_of(const Object& object) {
  if (object.present) fail("an optional stands where a tensor is needed");
  if (!object.tensor) {
    fail("{} stands where a tensor is needed", object.is_sequence() ? "a sequence" : "nothing");
  }
  return object.tensor;
}

Graph& Call::graph() const { return scope_.graph(); }

int64_t Call::opset() const { return scope_.opset(node_.op.domain); }

Value Call::input(size_t index) const {
  const Value value = optional_input(index);
  if (!value) fail("input {} is missing", index);
  return value;
}

Value Call::optional_input(size_t index) const {
  const Object given = object(index);
  if (given.is_sequence()) fail("input {} is a sequence, but must be a tensor", index);
  if (given.present) fail("input {} is an optional, but must be a tensor", index);
  return given.tensor;
}

Object Call::object(size_t index) const {
  inputs_read_ = std::max(inputs_read_, index + 1);
  return index < node_.inputs.size() ? scope_.object(node_.inputs[index]) : Object();
}

Object Call::sequence(size_t index) const {
  Object given = object(index);
  if (!given.is_sequence()) fail("input {} must be a sequence", index);
  return given;
}

Values Call::inputs() const {
  Values values = {input(0)};
  for (size_t i = 1; i < node_.inputs.size(); ++i) values.push_back(input(i));
  return values;
}

ElementType Call::element_type(size_t index) const {
  const DType dtype = input(index).dtype();
  return scope_.stored_type(node_.inputs[index]).value_or(element_type_of(dtype));
}

std::optional<double> Call::exact_number(size_t index) const {
  const Value value = input(index);
  if (value.shape().elements() != 1) return std::nullopt;
  const Tensor* stored = scope_.stored_tensor(node_.inputs[index]);
  double number = 0;
  if (stored == nullptr || stored->type != ElementType::Double ||
      stored->bytes.size() != sizeof(number)) {
    return uniform_value(value);
  }
  std::memcpy(&number, stored->bytes.data(), sizeof(number));
  return number;
}

const Attribute* Call::attribute(std::string_view name) const {
  const auto entry = node_.attributes.find(name);
  if (entry == node_.attributes.end()) return nullptr;
  reads_.note(name);
  return scope_.resolve(entry->second);
}

int64_t Call::integer(std::string_view name, std::optional<int64_t> fallback) const {
  return single(*this, name, &Attribute::ints, fallback);
}

bool Call::flag(std::string_view name, bool fallback) const { return integer(name, fallback) != 0; }

float Call::real(std::string_view name, std::optional<float> fallback) const {
  return single(*this, name, &Attribute::floats, fallback);
}

std::string Call::text(std::string_view name, std::optional<std::string> fallback) const {
  std::string word = single(*this, name, &Attribute::strings, std::move(fallback));
  Budget::spend_steps(word.size());
  return word;
}

Integers Call::integers(std::string_view name, std::optional<Integers> fallback) const {
  const Attribute* found = attribute(name);
  if (found == nullptr && !fallback) fail("the attribute '{}' is missing", name);
  if (found != nullptr && !found->floats.empty()) {
    fail("the attribute '{}' has the wrong type", name);
  }
  if (found == nullptr) return *fallback;
  Budget::spend_steps(found->ints.size());
  return found->ints;
}

size_t Call::choice(std::string_view name, std::initializer_list<std::string_view> words) const {
  const std::string word = text(name, "");
  if (word.empty()) return 0;
  const auto* found = std::ranges::find(words, word);
  if (found == words.end()) {
    fail("its '{}' is '{}', but must be one of: {}", name, word, fmt::join(words, ", "));
  }
  return found - words.begin();
}

DType Call::dtype(std::string_view name) const {
  return computed_type(dtype_of(static_cast<ElementType>(integer(name))));
}

Value Call::tensor(std::string_view name) const {
  const Attribute* found = attribute(name);
  if (found == nullptr) return {};
  if (!found->tensor) fail("the attribute '{}' has the wrong type", name);
  return scope_.constant(*found->tensor);
}

Objects Call::inline_body(std::string_view name, const Objects& arguments) const {
  const Attribute* found = attribute(name);
  if (found == nullptr || !found->body) fail("the subgraph '{}' is missing", name);
  return scope_.lower_branch(*found->body, arguments);
}

bool Call::has(size_t index, std::string_view name) const {
  return optional_input(index) || attribute(name) != nullptr;
}

std::vector<Size> Call::sizes(size_t index, std::string_view name) const {
  if (!has(index, name)) fail("its '{}' is missing", name);
  const Value value = optional_input(index);
  if (!value) {
    const Integers listed = integers(name);
    return {listed.begin(), listed.end()};
  }
  return known_sizes(value, fmt::format("its '{}'", name));
}

Integers Call::numbers(size_t index, std::string_view name) const {
  return fixed_numbers(sizes(index, name), fmt::format("its '{}'", name));
}

int64_t Call::number(size_t index, std::string_view name) const {
  return fixed_numbers({size(index, name)}, fmt::format("its '{}'", name)).front();
}

Size Call::size(size_t index, std::string_view name) const {
  const std::vector<Size> all = sizes(index, name);
  if (all.size() != 1) fail("its '{}' must be one number, not {}", name, all.size());
  return all.front();
}

Axes Call::axes(size_t index, int rank) const {
  Axes normalized;
  if (!has(index, "axes")) return normalized;
  for (const int64_t axis : numbers(index, "axes")) {
    normalized.push_back(normalize_axis(axis, rank));
    if (std::ranges::count(normalized, normalized.back()) > 1) fail("axis {} is named twice", axis);
  }
  return normalized;
}

void Call::refuse_unread(Inert inert) const {
  for (const auto& [name, given] : node_.attributes) {
    Budget::spend_steps(name.size());
    // ONNX leaves names with two underscores to tools. The other is a hint of opset 1 on memory.
    if (name.starts_with("__") || name == "consumed_inputs") continue;
    if (scope_.resolve(given) != nullptr) reads_.require("attribute", name, inert);
  }
  for (size_t i = inputs_read_; i < node_.inputs.size(); ++i) {
    Budget::spend_steps(1);
    if (!node_.inputs[i].empty()) reads_.require("input", node_.inputs[i], {});
  }
}

}  // namespace rt::converter::onnx
