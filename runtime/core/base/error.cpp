#include "runtime/core/base/error.h"

#include <algorithm>
#include <cmath>

namespace rt {

Status::Status(Code code, std::string_view message) : code_(code) {
  const size_t length = std::min(message.size(), message_.size() - 1);
  *std::copy_n(message.begin(), length, message_.begin()) = '\0';
}

void Message::append(std::string_view text) {
  for (const char c : text) {
    if (length_ < text_.size()) text_[length_++] = c;
  }
}

void Message::append(int64_t number) {
  if (number < 0) append("-");
  auto rest = static_cast<uint64_t>(number);
  if (number < 0) rest = 0 - rest;
  std::array<char, 20> digits{};
  size_t first = digits.size();
  do {
    digits[--first] = static_cast<char>('0' + rest % 10);
    rest /= 10;
  } while (rest != 0);
  append(std::string_view(&digits[first], digits.size() - first));
}

void Message::append_real(float number) {
  if (number < 0) append("-");
  float size = std::abs(number);
  if (!std::isfinite(size)) return append(std::isnan(size) ? "NaN" : "infinity");
  if (size == 0) return append("0");

  // The number is digits * 10^exponent, and the digits do not end in 0.
  int exponent = 0;
  for (; size >= 10000; ++exponent) size /= 10;
  for (; size < 1000; --exponent) size *= 10;
  auto digits = static_cast<int32_t>(std::lrint(size));
  for (; digits % 10 == 0; ++exponent) digits /= 10;

  const bool plain = exponent >= -6 && exponent <= 5;
  int32_t unit = 1;
  if (plain) {
    for (; exponent > 0; --exponent) digits *= 10;
    for (; exponent < 0; ++exponent) unit *= 10;
  } else {
    for (; unit * 10 <= digits; ++exponent) unit *= 10;
  }
  append(int64_t{digits / unit});
  if (unit > 1) append(".");
  while ((unit /= 10) > 0) append(int64_t{digits / unit % 10});
  if (plain) return;
  append("e");
  append(int64_t{exponent});
}

void Message::append(DType dtype) { append(name_of(dtype)); }

void Message::append(const Size& size) {
  if (size.known()) {
    append(size.value());
  } else {
    append("?");
  }
}

void Message::append(const Shape& shape) { append(Sizes(shape.begin(), shape.end())); }

void Message::append(const Sizes& shape) {
  append("[");
  for (size_t axis = 0; axis < shape.rank(); ++axis) {
    if (axis > 0) append(", ");
    append(shape[axis]);
  }
  append("]");
}

Status error(Code code, const char* format, std::initializer_list<Printable> values) {
  Message message;
  const Printable* next = values.begin();
  for (const char* c = format; *c != '\0'; ++c) {
    if (c[0] == '{' && c[1] == '}' && next != values.end()) {
      (next++)->append_to(message);
      ++c;
    } else {
      message.append(std::string_view(c, 1));
    }
  }
  return {code, message.view()};
}

}  // namespace rt
