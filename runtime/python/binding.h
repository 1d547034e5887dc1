// The module rt_infer._native: the C++ API in plain values. The Python files in rt_infer/ add
// NumPy, names and locks, and are its only callers. rt_infer/_native.pyi lists what it holds.
#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <string_view>
#include <utility>

#include "rt/model.h"
#include "rt/status.h"
#include "runtime/python/gil.h"

namespace rt::python {

namespace nb = nanobind;

/// Raises the exception of rt_infer that stands for a failure. It needs the GIL.
void check(const Status& status);

template <class T>
T value_of(Result<T> result) {
  check(result.status());
  return std::move(*result);
}

/// A file's texts need not be UTF-8; what is not becomes U+FFFD.
nb::str to_python(std::string_view text);
nb::tuple to_python(const Shape& shape);

/// A model, with the copy of its bytes if it came from memory.
struct LoadedModel {
  struct alignas(64) Line {
    std::byte bytes[64];
  };

  std::unique_ptr<Line[]> storage;
  Model model;
};

void bind_model(nb::module_& scope);
void bind_session(nb::module_& scope);
void bind_tokenizer(nb::module_& scope);
void bind_answers(nb::module_& scope);
void bind_encoder(nb::module_& scope);
void bind_text(nb::module_& scope);
void bind_audio(nb::module_& scope);

}  // namespace rt::python
