// Opens models and sessions for the commands, turning the library's errors into exceptions.
#pragma once

#include <stdexcept>
#include <utility>

#include "rt/model.h"
#include "rt/session.h"
#include "runtime/tool/commands.h"

namespace rt::tool {

inline void check(const Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

template <class T>
T value_of(Result<T> result) {
  check(result.status());
  return std::move(*result);
}

inline Model open_model(const Options& options) {
  return value_of(Model::open(options.model.c_str()));
}

inline Session create_session(const Model& model, const Options& options) {
  return value_of(Session::create(model, {.threads = options.threads, .isa = options.isa}));
}

}  // namespace rt::tool
