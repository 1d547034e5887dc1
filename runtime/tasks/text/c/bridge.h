// What the C APIs of rt::text and rt::audio share.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <memory>
#include <new>

#include "rt/rt_text.h"
#include "rt/text.h"
#include "runtime/core/c/bridge.h"
#include "runtime/tasks/text/heap.h"

// NOLINTNEXTLINE(readability-identifier-naming): the name is that of rt/rt_text.h
struct rt_tokenizer {
  rt::Tokenizer tokenizer;
};

namespace rt::c {

/// Reports the Status that `body` gives. No exception of the standard library gets through to C.
template <class Body>
rt_code attempt(rt_error* error, Body body) {
  try {
    return report(body(), error);
  } catch (const std::bad_alloc&) {
    return report(text::out_of_memory(), error);
  } catch (const std::exception& failure) {
    return report({Code::System, failure.what()}, error);
  }
}

/// Puts a result's value behind a new handle.
template <class Handle, class T>
Status hand_over(Result<T> result, Handle** handle) {
  if (result.ok()) *handle = new Handle{std::move(*result)};
  return result.status();
}

/// Creates an Encoder or the like. Its session points to `pool`, which must outlive it.
template <class Task>
Result<Task> create_task(const rt_model& model, const rt_session_options* options,
                         std::unique_ptr<PoolOfCaller>& pool) {
  const rt_session_options given = options != nullptr ? *options : rt_session_options{};
  pool = std::make_unique<PoolOfCaller>(given.thread_pool);
  const Result<SessionOptions> inner = from_c(given, *pool);
  RT_TRY(inner.status());
  return Task::create(model.model, *inner);
}

/// Gives a copy of a result's elements, and a zero, for rt_text_free() to release.
template <class Elements, class T>
Status copy_out(const Result<Elements>& result, T** copy, size_t* count) {
  RT_TRY(result.status());
  *copy = static_cast<T*>(std::calloc(result->size() + 1, sizeof(T)));
  if (*copy == nullptr) throw std::bad_alloc();
  std::ranges::copy(*result, *copy);
  if (count != nullptr) *count = result->size();
  return {};
}

}  // namespace rt::c
