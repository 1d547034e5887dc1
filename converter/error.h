#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

#include "rt/status.h"

namespace rt::converter {

/// A refusal that the user reads. It names the cause and, where there is one, the remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

inline void check(const Status& status) {
  if (!status.ok()) throw Error(status.message());
}

template <class T>
T unwrap(Result<T> result) {
  check(result.status());
  return std::move(*result);
}

}  // namespace rt::converter
