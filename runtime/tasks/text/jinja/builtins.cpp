#include "runtime/tasks/text/jinja/builtins.h"

#include <algorithm>

namespace rt::text::jinja {

const Value& Call::operator[](size_t index) const {
  if (bound[index] == nullptr) fail("a call lacks an argument");
  return *bound[index];
}

const Value* Call::optional(size_t index) const {
  return bound[index] == nullptr || bound[index]->is(Kind::None) ? nullptr : bound[index];
}

int64_t Call::integer(size_t index, int64_t fallback) const {
  const Value* given = optional(index);
  return given == nullptr ? fallback : given->as_integer();
}

Value bind(const Builtin& builtin, const Value& self) {
  return Value::object(Kind::Function, std::make_shared<BoundBuiltin>(BoundBuiltin{&builtin, self}),
                       self);
}

Value invoke(const Builtin& builtin, const Value& self, const Arguments& arguments, Meter& meter) {
  meter.spend_items(1);
  Call call{self, arguments, meter};
  if (builtin.parameters == "*") return builtin.run(call);
  size_t index = 0, used = 0;
  for (std::string_view rest = builtin.parameters; !rest.empty(); ++index) {
    const std::string_view name = rest.substr(0, rest.find(' '));
    rest.remove_prefix(std::min(name.size() + 1, rest.size()));
    call.bound.at(index) = index < arguments.positional.size() ? &arguments.positional[index]
                                                               : find(arguments.named, name, meter);
    if (call.bound[index] != nullptr) ++used;
  }
  if (used != arguments.positional.size() + arguments.named.size()) {
    fail("'" + std::string(builtin.name) + "' is given an argument that is not supported");
  }
  return builtin.run(call);
}

const Builtin* find_in(std::span<const Builtin> table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &Builtin::name);
  return found == table.end() ? nullptr : &*found;
}

List pairs_of(const Dict& dict, Meter& meter) {
  meter.spend_items(4 * dict.size());
  List pairs;
  pairs.reserve(dict.size());
  for (const auto& [key, value] : dict) pairs.push_back(Value::list({key, value}, Kind::Tuple));
  return pairs;
}

Dict to_dict(const Arguments& arguments, Meter& meter) {
  if (arguments.positional.size() > 1) fail("a mapping is made from more than one value");
  Dict dict;
  for (const Value& source : arguments.positional) {
    const Value pairs = source.is(Kind::Dict) ? Value::list(pairs_of(source.as_dict(), meter))
                                              : source.iterate(meter);
    for (const Value& pair : pairs.as_list()) {
      if (pair.as_list().size() != 2) pair.misused("a pair");
      assign(dict, pair.as_list()[0], pair.as_list()[1], meter);
    }
  }
  for (const auto& [key, value] : arguments.named) assign(dict, key, value, meter);
  return dict;
}

}  // namespace rt::text::jinja
