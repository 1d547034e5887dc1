// What the functions that rt.js calls have in common. An instance of the module holds one model.
//
// A function gets each text or array as an address and a length in bytes, and returns a Code. It
// replies by pushing values, from which rt.js builds nested arrays, so that no layout of a struct
// is stated twice. After a failure, the last value is the message.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "rt/model.h"
#include "rt/session.h"

#define RT_EXPORT(name) __attribute__((export_name(#name))) name
#define RT_IMPORT(name) __attribute__((import_module("rt"), import_name(#name))) name

namespace rt::web {

void RT_IMPORT(push_number)(double value);
void RT_IMPORT(push_text)(const char* text, size_t bytes);
void RT_IMPORT(push_bytes)(const void* data, size_t bytes);
void RT_IMPORT(open_list)();
void RT_IMPORT(close_list)();

inline void push(double value) { push_number(value); }
inline void push(std::string_view text) { push_text(text.data(), text.size()); }
inline void push(std::span<const std::byte> bytes) { push_bytes(bytes.data(), bytes.size()); }
inline void push(const Shape& shape) {
  open_list();
  for (const int64_t size : shape) push(static_cast<double>(size));
  close_list();
}

template <class... Values>
void push_list(const Values&... values) {
  open_list();
  (push(values), ...);
  close_list();
}

inline Code finish(const Status& status) {
  if (!status.ok()) push(status.message());
  return status.code();
}

/// Calls `reply` with the value, if there is one.
template <class T, class Reply>
Code finish(Result<T> result, const Reply& reply) {
  if (result.ok()) reply(*result);
  return finish(result.status());
}

/// These two are valid once open_model() has succeeded.
const Model& model();
const SessionOptions& session_options();
/// Valid once start_session() has succeeded.
Session& session();

}  // namespace rt::web
