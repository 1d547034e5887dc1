// Builds error messages without the heap or printf, which a microcontroller cannot spare.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "rt/status.h"
#include "rt/tensor.h"
#include "runtime/core/base/size.h"

namespace rt {

/// Text in a fixed buffer. What does not fit is dropped.
class Message {
 public:
  void append(std::string_view text);
  void append(int64_t number);
  /// To four significant digits.
  void append_real(float number);
  void append(DType dtype);
  void append(const Size& size);
  void append(const Shape& shape);
  void append(const Sizes& shape);
  std::string_view view() const { return {text_.data(), length_}; }

 private:
  std::array<char, sizeof(Status)> text_{};
  size_t length_ = 0;
};

/// Something that can stand in for a "{}". It refers to its argument, and must not outlive it.
class Printable {
 public:
  template <class T>
  Printable(const T& value) : value_(static_cast<const void*>(&value)), print_(print<T>) {}
  void append_to(Message& message) const { print_(message, value_); }

 private:
  template <class T>
  static void print(Message& message, const void* value) {
    if constexpr (std::integral<T>) {
      message.append(static_cast<int64_t>(*static_cast<const T*>(value)));
    } else if constexpr (std::same_as<T, float>) {
      message.append_real(*static_cast<const T*>(value));
    } else {
      message.append(*static_cast<const T*>(value));
    }
  }

  const void* value_;
  void (*print_)(Message&, const void*);
};

/// Replaces each "{}" in `format` by the next of `values`.
[[gnu::cold]] Status error(Code code, const char* format,
                           std::initializer_list<Printable> values = {});

}  // namespace rt

/// Returns from the calling function if the Status is an error.
#define RT_TRY(expression)                                            \
  do {                                                                \
    if (::rt::Status tried = (expression); !tried.ok()) return tried; \
  } while (false)

/// Returns an InvalidArgument error from the calling function unless the condition holds.
#define RT_REQUIRE(condition, format, ...)                                                    \
  do {                                                                                        \
    if (!(condition)) return ::rt::error(::rt::Code::InvalidArgument, format, {__VA_ARGS__}); \
  } while (false)
