// What lies behind the handles of the C API, and how values cross it.
#pragma once

#include <optional>

#include "rt/rt.h"
#include "rt/session.h"
#include "runtime/core/base/error.h"

namespace rt::c {

class PoolOfCaller final : public ThreadPool {
 public:
  explicit PoolOfCaller(const rt_thread_pool* pool) : pool_(pool ? *pool : rt_thread_pool{}) {}
  size_t threads() const override { return pool_.threads; }
  void parallel_for(size_t count, Task task, const void* argument) override {
    pool_.parallel_for(pool_.user, count, task, argument);
  }

 private:
  rt_thread_pool pool_;
};

/// Gives the code, and fills in `error` unless it is null.
rt_code report(const Status& status, rt_error* error);

/// Stores a result's value, or reports why there is none.
template <class T>
rt_code deliver(const Result<T>& result, T* value, rt_error* error) {
  if (result.ok()) *value = *result;
  return report(result.status(), error);
}

/// For text that a zero follows, or that is empty.
inline const char* to_c(std::string_view text) { return text.empty() ? "" : text.data(); }
rt_shape to_c(const Shape& shape);
rt_tensor to_c(const TensorView& tensor);
Result<Shape> from_c(const rt_shape& shape);
Result<TensorView> from_c(const rt_tensor& tensor);
/// `pool` is made of `options.thread_pool`, and the result points to it.
Result<SessionOptions> from_c(const rt_session_options& options, PoolOfCaller& pool);

}  // namespace rt::c

// NOLINTBEGIN(readability-identifier-naming): the names are those of rt/rt.h
struct rt_model {
  rt::Model model;
  bool on_heap;
};

struct rt_session {
  rt::c::PoolOfCaller pool;
  bool on_heap;
  /// Made after the pool, to which it points.
  std::optional<rt::Session> session;
};
// NOLINTEND(readability-identifier-naming)

/// Returns an error from a function of the C API, whose last argument is `error`, on a null
/// pointer.
#define RT_NOT_NULL(pointer)                                                                    \
  do {                                                                                          \
    if ((pointer) == nullptr) {                                                                 \
      return ::rt::c::report(                                                                   \
          ::rt::error(::rt::Code::InvalidArgument, "{}: '{}' is null", {+__func__, +#pointer}), \
          error);                                                                               \
    }                                                                                           \
  } while (false)
