// Markup is a type of its own, and every string that enters it is escaped. So a name from a model
// stays text, and no caller has to remember that.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <type_traits>

namespace rt::converter::report {

struct Html {
  std::string markup;

  Html& operator+=(const Html& more) {
    markup += more.markup;
    return *this;
  }
};

/// Fit for the content of an element, and for an attribute in quotes.
std::string escape(std::string_view text);

template <class T>
auto as_markup(const T& value) {
  if constexpr (std::is_same_v<T, Html>) {
    return std::string_view(value.markup);
  } else if constexpr (std::is_arithmetic_v<T>) {
    return value;
  } else {
    return escape(value);
  }
}

/// As fmt::format, of numbers, text and other Html.
template <class... Args>
Html html(fmt::format_string<decltype(as_markup(std::declval<const Args&>()))...> pattern,
          const Args&... args) {
  return {fmt::format(pattern, as_markup(args)...)};
}

/// A name from the model, cut to a length that no real one has.
Html name_of(std::string_view name);

/// A bar whose length is `value` where the whole is `most`. One that is not finite is whole.
Html bar(double value, double most, std::string_view colour);

/// A dot of one of the style sheet's colours, and its meaning.
Html key(std::string_view colour, std::string_view meaning);

}  // namespace rt::converter::report
