#include "converter/frontends/pt2/call.h"
#include "converter/frontends/parameters.h"
#include "converter/lower/complex.h"
#include "converter/lower/shapes.h"

#include <algorithm>

namespace rt::converter::pt2 {
namespace {

using Kind = Argument::Kind;

std::string label(Key key) {
  return key.position < 0 ? fmt::format("the argument '{}'", key.name)
                          : fmt::format("argument {}", key.position + 1);
}

}  // namespace

DType Call::dtype() const {
  const auto traced = program_.tensors.find(node_.results.empty() ? "" : node_.results.front());
  if (traced == program_.tensors.end()) fail("the file does not give the type of its result");
  return computed_type(traced->second.dtype);
}

bool Call::needs_result(size_t index) const {
  return index < node_.results.size() && program_.used.contains(node_.results[index]);
}

const Traced& Call::traced(Key key) const {
  const auto traced = program_.tensors.find(at(key).text);
  if (traced == program_.tensors.end()) fail("{} must be a tensor", label(key));
  if (std::ssize(traced->second.sizes) != tensor(key).rank()) {
    fail("the file gives two ranks for {}; export the model again", label(key));
  }
  return traced->second;
}

const Argument* Call::find(Key key) const {
  for (int i = 0; const auto& [name, argument] : node_.arguments) {
    if (key.position < 0 ? name == key.name : i == key.position) {
      reads_.note(name);
      return argument.kind == Kind::None ? nullptr : &argument;
    }
    ++i;
  }
  return nullptr;
}

const Argument& Call::at(Key key) const {
  const Argument* argument = find(key);
  if (argument == nullptr) fail("it is not supported without {}", label(key));
  return *argument;
}

std::span<const Argument> Call::items(Key key) const {
  if (!has(key)) return {};
  return is_list(key) ? std::span(at(key).items) : std::span(&at(key), 1);
}

bool Call::holds_complex(const Argument& argument) const {
  if (argument.kind != Kind::Name) {
    const auto holds = [&](const Argument& item) { return holds_complex(item); };
    return argument.kind == Kind::Complex || std::ranges::any_of(argument.items, holds);
  }
  const auto traced = program_.tensors.find(argument.text);
  return traced != program_.tensors.end() && traced->second.complex;
}

bool Call::is_complex(Key key, size_t entry) const {
  return entry < items(key).size() && holds_complex(items(key)[entry]);
}

bool Call::gives_complex() const {
  return !node_.results.empty() && holds_complex({.kind = Kind::Name, .text = node_.results[0]});
}

bool Call::has_complex() const {
  const auto holds = [&](const auto& argument) { return holds_complex(argument.second); };
  return gives_complex() || std::ranges::any_of(node_.arguments, holds);
}

Value Call::value_of(const Argument& argument) const {
  const Value x = both_parts(argument);
  if (part_ == Part::Both || !holds_complex(argument)) return x;
  const lower::Complex parts = lower::parts_of(x);
  return part_ == Part::Real ? parts.real : parts.imaginary;
}

Value Call::both_parts(const Argument& argument) const {
  const auto number = [&](size_t index) {
    return cast(both_parts(argument.items[index]), DType::Float32);
  };
  switch (argument.kind) {
    case Kind::Name: return lookup_(argument.text);
    case Kind::Integer: return graph_.constant(Constant({}, std::vector{argument.integer}));
    case Kind::Real: return scalar(graph_, argument.real);
    case Kind::Complex: return lower::interleaved({number(0), number(1)});
    default: fail("an argument is neither a tensor nor a number");
  }
}

Values Call::inline_block(size_t index, const Values& arguments) const {
  if (index >= node_.blocks.size()) fail("it lacks a graph to run; export the model again");
  return inliner_(node_.blocks[index], arguments);
}

std::optional<DType> Call::traced_dtype(Key key) const {
  const auto traced = program_.tensors.find(at(key).text);
  return traced != program_.tensors.end() ? std::optional(traced->second.dtype) : std::nullopt;
}

Value Call::operand(Key key) const {
  const Argument& argument = at(key);
  const Value x = argument.kind == Kind::Real ? scalar(graph_, argument.real, dtype())
                                              : cast(value_of(argument), dtype());
  const bool lacks_part = part_ == Part::Imaginary && !holds_complex(argument);
  return lacks_part ? lower::Complex{x}.imaginary_or_zeros() : x;
}

Values Call::tensors(Key key) const {
  Values values;
  for (const Argument& item : items(key)) {
    values.push_back(item.kind == Kind::None ? Value() : value_of(item));
  }
  return values;
}

Size Call::size_from(const Argument& argument) const {
  if (argument.kind == Kind::Integer) return argument.integer;
  const std::vector<Size> all = known_sizes(value_of(argument), "a size");
  if (all.size() != 1) fail("a size must be one number, not {}", all.size());
  return all.front();
}

std::vector<Size> Call::sizes(Key key) const {
  std::vector<Size> all;
  for (const Argument& item : items(key)) all.push_back(size_from(item));
  return all;
}

Integers Call::integers(Key key) const { return fixed_numbers(sizes(key), label(key)); }

Integers Call::per_axis(Key key, size_t count, int64_t fallback) const {
  Integers all = integers(key);
  if (all.size() <= 1) all.resize(count, all.empty() ? fallback : int64_t{all.front()});
  if (all.size() != count) fail("{} must have {} numbers, not {}", label(key), count, all.size());
  return all;
}

int64_t Call::integer(Key key) const { return fixed_numbers({size(key)}, label(key)).front(); }

int Call::axis(Key key, int64_t fallback) const {
  return normalize_axis(integer(key, fallback), std::max(self().rank(), 1));
}

Axes Call::axes(Key key) const {
  return lower::normalize_axes(integers(key), std::max(self().rank(), 1));
}

std::vector<double> Call::reals(Key key) const {
  std::vector<double> all;
  for (const Argument& item : items(key)) {
    const auto number = item.kind == Kind::Real ? item.real : uniform_value(value_of(item));
    if (!number) fail("{} must be a constant", label(key));
    all.push_back(*number);
  }
  return all;
}

double Call::number(Key key, double fallback) const {
  const std::vector<double> all = reals(key);
  return all.empty() ? fallback : all.front();
}

float Call::real(Key key, float fallback) const {
  return static_cast<float>(number(key, fallback));
}

std::string Call::text(Key key, const std::string& fallback) const {
  return has(key) ? at(key).text : fallback;
}

void Call::refuse_unread(Inert inert) const {
  // The trace gives the type of each result, and the importer writes to `out`. The others only
  // place a tensor in memory.
  constexpr Inert kOfAnyOperator = {
      "dtype out_dtype out layout device pin_memory memory_format non_blocking"};
  for (const auto& [name, argument] : node_.arguments) {
    if (argument.kind == Kind::None || kOfAnyOperator.contains(name)) continue;
    reads_.require("argument", name, inert);
  }
}

}  // namespace rt::converter::pt2
