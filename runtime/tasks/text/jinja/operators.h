// Python's operators, on the values of a template.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "runtime/tasks/text/jinja/value.h"

namespace rt::text::jinja {

/// The object of a Loop value.
struct Loop {
  Value items;
  size_t index = 0;
};

/// One of + - * / // % ** and ~. An integer that does not fit 64 bits is a fault.
Value arithmetic(std::string_view sign, const Value& left, const Value& right, Meter& meter);
/// One of == != < <= > >=, "in" and "not in".
bool compare(std::string_view sign, const Value& left, const Value& right, Meter& meter);

/// object.name prefers a method to an item, and object[key] an item to a method. What is neither is
/// undefined.
Value attribute(const Value& object, std::string_view name, Meter& meter);
Value item(const Value& object, const Value& key, Meter& meter);
/// A bound that is left out is none.
Value slice(const Value& object, const Value& start, const Value& stop, const Value& step,
            Meter& meter);
size_t length(const Value& value, Meter& meter);

}  // namespace rt::text::jinja
