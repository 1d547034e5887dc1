// Opens models and sessions for the commands, turning the library's errors into exceptions.
#pragma once

#include <stdexcept>
#include <utility>

#include "rt/model.h"
#include "rt/session.h"
#include "runtime/tool/commands.h"

namespace rt::tool {

void check(const Status& status);

template <class T>
T value_of(Result<T> result) {
  check(result.status());
  return std::move(*result);
}

Model open_model(const Options& options);
SessionOptions session_options(const Options& options);
Session create_session(const Model& model, const Options& options);

}  // namespace rt::tool
