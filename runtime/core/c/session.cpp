#include <memory>

#include "runtime/core/c/bridge.h"
#include "runtime/core/part_bytes.h"
#include "runtime/platform/platform.h"

namespace {

using namespace rt;
using namespace rt::c;

/// A session's memory starts with its handle, wherever that can be aligned.
constexpr size_t kHandleBytes = sizeof(rt_session) + alignof(rt_session) - 1;
static_assert(kHandleBytes <= kMostPartBytes.handle);

Result<size_t> memory_bytes(const Model& model, const rt_session_options& options) {
  PoolOfCaller pool(options.thread_pool);
  const Result<SessionOptions> inner = from_c(options, pool);
  if (!inner.ok()) return inner.status();
  const Result<size_t> bytes = Session::memory_bytes(model, *inner);
  return bytes.ok() ? *bytes + kHandleBytes : bytes;
}

Result<rt_session*> create(const Model& model, const rt_session_options& options) {
  const Result<size_t> needed = memory_bytes(model, options);
  if (!needed.ok()) return needed.status();
  const bool on_heap = options.memory == nullptr;
  void* memory = on_heap ? platform::allocate(*needed) : options.memory;
  size_t left = memory == nullptr ? 0 : on_heap ? *needed : options.memory_bytes;
  if (left < *needed) {
    return error(Code::OutOfMemory, "the session needs {} bytes of memory, and got {}",
                 {*needed, left});
  }
  std::align(alignof(rt_session), sizeof(rt_session), memory, left);
  auto* handle = new (memory) rt_session{PoolOfCaller(options.thread_pool), on_heap};

  SessionOptions inner = *from_c(options, handle->pool);
  inner.memory = std::span(static_cast<std::byte*>(memory), left).subspan(sizeof(rt_session));
  Result<Session> session = Session::create(model, inner);
  if (!session.ok()) {
    rt_session_destroy(handle);
    return session.status();
  }
  handle->session = std::move(*session);
  return handle;
}

class ObserverOfCaller final : public Observer {
 public:
  explicit ObserverOfCaller(const rt_observer& observer) : observer_(observer) {}
  void before(size_t index) override {
    if (observer_.before != nullptr) observer_.before(observer_.user, index);
  }
  void after(const OperatorEvent& event) override {
    if (observer_.after == nullptr) return;
    const rt_tensor output = to_c(event.output);
    observer_.after(observer_.user, event.index, &output, event.multiply_adds);
  }

 private:
  const rt_observer& observer_;
};

}  // namespace

rt_code rt_session_memory_bytes(const rt_model* model, const rt_session_options* options,
                                size_t* bytes, rt_error* error) {
  RT_NOT_NULL(model);
  RT_NOT_NULL(bytes);
  return deliver(memory_bytes(model->model, options ? *options : rt_session_options{}), bytes,
                 error);
}

rt_code rt_session_create(const rt_model* model, const rt_session_options* options,
                          rt_session** session, rt_error* error) {
  RT_NOT_NULL(session);
  *session = nullptr;
  RT_NOT_NULL(model);
  return deliver(create(model->model, options ? *options : rt_session_options{}), session, error);
}

void rt_session_destroy(rt_session* session) {
  if (session == nullptr) return;
  const bool on_heap = session->on_heap;
  std::destroy_at(session);
  if (on_heap) platform::release(session);
}

rt_code rt_session_set_input(rt_session* session, size_t index, const rt_tensor* tensor,
                             rt_error* error) {
  RT_NOT_NULL(session);
  RT_NOT_NULL(tensor);
  const Result<TensorView> view = from_c(*tensor);
  return report(view.ok() ? session->session->set_input(index, *view) : view.status(), error);
}

rt_code rt_session_set_named_input(rt_session* session, const char* name, const rt_tensor* tensor,
                                   rt_error* error) {
  RT_NOT_NULL(session);
  RT_NOT_NULL(name);
  RT_NOT_NULL(tensor);
  const Result<TensorView> view = from_c(*tensor);
  return report(view.ok() ? session->session->set_input(name, *view) : view.status(), error);
}

rt_code rt_session_resize_input(rt_session* session, size_t index, const rt_shape* shape,
                                void** data, rt_error* error) {
  RT_NOT_NULL(session);
  RT_NOT_NULL(shape);
  RT_NOT_NULL(data);
  const Result<Shape> sizes = from_c(*shape);
  if (!sizes.ok()) return report(sizes.status(), error);
  const Result<std::span<std::byte>> bytes = session->session->resize_input(index, *sizes);
  if (bytes.ok()) *data = bytes->data();
  return report(bytes.status(), error);
}

rt_code rt_session_bind_input(rt_session* session, size_t index, const rt_tensor* tensor,
                              rt_error* error) {
  RT_NOT_NULL(session);
  RT_NOT_NULL(tensor);
  const Result<TensorView> view = from_c(*tensor);
  return report(view.ok() ? session->session->bind_input(index, *view) : view.status(), error);
}

rt_code rt_session_bind_output(rt_session* session, size_t index, void* buffer, size_t size,
                               rt_error* error) {
  RT_NOT_NULL(session);
  const std::span bytes(static_cast<std::byte*>(buffer), buffer != nullptr ? size : 0);
  return report(session->session->bind_output(index, bytes), error);
}

rt_code rt_session_select(rt_session* session, const char* graph, rt_error* error) {
  RT_NOT_NULL(session);
  RT_NOT_NULL(graph);
  return report(session->session->select(graph), error);
}

rt_code rt_session_set_dimension(rt_session* session, const char* name, int64_t value,
                                 rt_error* error) {
  RT_NOT_NULL(session);
  RT_NOT_NULL(name);
  return report(session->session->set_dimension(name, value), error);
}

rt_code rt_session_run(rt_session* session, rt_error* error) {
  RT_NOT_NULL(session);
  return report(session->session->run(), error);
}

rt_code rt_session_run_observed(rt_session* session, const rt_observer* observer, rt_error* error) {
  RT_NOT_NULL(session);
  RT_NOT_NULL(observer);
  ObserverOfCaller adapter(*observer);
  return report(session->session->run(&adapter), error);
}

void rt_session_cancel(rt_session* session) {
  if (session != nullptr) session->session->cancel();
}

void rt_session_clear_cancel(rt_session* session) {
  if (session != nullptr) session->session->clear_cancel();
}

rt_tensor rt_session_output(const rt_session* session, size_t index) {
  return to_c(session != nullptr ? session->session->output(index) : TensorView{.shape = {0}});
}

rt_code rt_session_named_output(const rt_session* session, const char* name, rt_tensor* tensor,
                                rt_error* error) {
  RT_NOT_NULL(session);
  RT_NOT_NULL(name);
  RT_NOT_NULL(tensor);
  const Result<TensorView> output = session->session->find_output(name);
  if (output.ok()) *tensor = to_c(*output);
  return report(output.status(), error);
}

void rt_session_reset_state(rt_session* session) {
  if (session != nullptr) session->session->reset_state();
}

void rt_session_set_seed(rt_session* session, uint64_t seed) {
  if (session != nullptr) session->session->set_seed(seed);
}

size_t rt_session_position(const rt_session* session) {
  return session != nullptr ? session->session->position() : 0;
}

rt_code rt_session_rewind(rt_session* session, size_t position, rt_error* error) {
  RT_NOT_NULL(session);
  return report(session->session->rewind(position), error);
}

const char* rt_session_isa(const rt_session* session) {
  return session != nullptr ? to_c(session->session->isa()) : "";
}

size_t rt_session_threads(const rt_session* session) {
  return session != nullptr ? session->session->threads() : 0;
}
