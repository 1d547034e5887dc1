#include "rt/session.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "runtime/core/dimensions.h"
#include "runtime/core/part_bytes.h"
#include "runtime/core/session_impl.h"
#include "runtime/platform/platform.h"

namespace rt {
namespace {

Status check_port(const Ports& ports, const char* kind, size_t index) {
  RT_REQUIRE(index < ports.size(), "there is no {} {}; the model has {}", kind, index,
             ports.size());
  return {};
}

/// All that set_input() and bind_input() ask of a tensor, but for its shape.
Status check_input(const File& file, size_t index, const TensorView& tensor) {
  const Ports& inputs = *file.graph().inputs();
  RT_TRY(check_port(inputs, "input", index));
  RT_REQUIRE(tensor.dtype == file.dtype(index), "input '{}' is {}, but the model takes {}",
             text_of(inputs.Get(index)->name()), tensor.dtype, file.dtype(index));
  RT_REQUIRE(tensor.data != nullptr || std::ranges::count(tensor.shape, 0) > 0,
             "input '{}' has no data", text_of(inputs.Get(index)->name()));
  return {};
}

/// A run reuses the arena, so it would overwrite an earlier output that was bound as an input.
Status check_buffer(const Place& buffer, const Place& arena) {
  RT_REQUIRE(reinterpret_cast<uintptr_t>(buffer.data) % schema::kTensorAlignment == 0,
             "a buffer must be aligned to {} bytes to be bound; align it, or let the session copy",
             schema::kTensorAlignment);
  RT_REQUIRE(!overlap(buffer, arena),
             "the session's own memory cannot be bound to it; let the session copy");
  return {};
}

}  // namespace

Result<size_t> Session::memory_bytes(const Model& model, const SessionOptions& options) {
  static_assert(sizeof(Impl) <= kMostPartBytes.object);
  const Result<SessionPlan> plan =
      plan_session(model.bytes(), model.options_, options, sizeof(Impl));
  if (!plan.ok()) return plan.status();
  return plan->total_bytes;
}

Result<Session> Session::create(const Model& model, const SessionOptions& options) {
  const Result<SessionPlan> plan =
      plan_session(model.bytes(), model.options_, options, sizeof(Impl));
  if (!plan.ok()) return plan.status();

  const bool supplied = options.memory.data() != nullptr;
  void* const allocation = supplied ? nullptr : platform::allocate(plan->total_bytes);
  const size_t available = allocation != nullptr ? plan->total_bytes : options.memory.size();
  if (available < plan->total_bytes) {
    return error(Code::OutOfMemory, "the session needs {} bytes of memory, and got {}",
                 {plan->total_bytes, available});
  }
  std::byte* start = supplied ? options.memory.data() : static_cast<std::byte*>(allocation);
  start += (0 - reinterpret_cast<uintptr_t>(start)) % kernels::kScratchAlignment;

  Session session(new (start) Impl(model, *plan, options));
  session.impl_->allocation = allocation;
  if (plan->own_threads) {
    const Result<ThreadPool*> pool = platform::start_thread_pool(start + plan->pool, plan->threads);
    if (!pool.ok()) return pool.status();
    session.impl_->frame.context.pool = session.impl_->own_pool = *pool;
  }
  return session;
}

Session::Session(Session&& other) noexcept : impl_(std::exchange(other.impl_, nullptr)) {}

Session& Session::operator=(Session&& other) noexcept {
  std::swap(impl_, other.impl_);
  return *this;
}

Session::~Session() {
  if (impl_ == nullptr) return;
  if (impl_->own_pool != nullptr) platform::stop_thread_pool(impl_->own_pool);
  if (impl_->allocation != nullptr) platform::release(impl_->allocation);
}

Status Session::select(std::string_view graph) {
  const Result<size_t> index = find_graph(impl_->model_bytes, graph);
  if (index.ok() && *index != impl_->graph_index) impl_->start(*index);
  return index.status();
}

Result<std::span<std::byte>> Session::resize_input(size_t index, const Shape& shape) {
  RT_TRY(check_port(*impl_->graph().inputs(), "input", index));
  const ops::Operand before = impl_->frame.operand(index);
  const size_t intact = std::min(before.bytes(), impl_->frame.places[index].capacity);
  RT_TRY(impl_->place_input(index, shape, impl_->in_arena(index)));
  const ops::Operand input = impl_->frame.operand(index);
  const std::span bytes(input.as<std::byte>(), input.bytes());
  // The caller may leave some unwritten, and they must not show what the memory held before.
  const size_t kept = before.data == input.data ? std::min(intact, bytes.size()) : 0;
  std::memset(bytes.data() + kept, 0, bytes.size() - kept);
  return bytes;
}

Status Session::set_input(size_t index, const TensorView& tensor) {
  RT_TRY(check_input(impl_->frame.file, index, tensor));
  RT_TRY(impl_->place_input(index, tensor.shape, impl_->in_arena(index)));
  const size_t bytes = tensor.bytes();
  if (bytes > 0) std::memmove(impl_->frame.places[index].data, tensor.data, bytes);
  return {};
}

Status Session::set_input(std::string_view name, const TensorView& tensor) {
  const Result<size_t> index = find_port(*impl_->graph().inputs(), "input", name);
  return index.ok() ? set_input(*index, tensor) : index.status();
}

Status Session::bind_input(size_t index, const TensorView& tensor) {
  RT_TRY(check_input(impl_->frame.file, index, tensor));
  RT_TRY(check_input_shape(impl_->frame.file, index, tensor.shape));
  // No operator writes to an input.
  const Place place = {static_cast<std::byte*>(const_cast<void*>(tensor.data)), tensor.bytes()};
  RT_TRY(check_buffer(place, impl_->arena));
  return impl_->place_input(index, tensor.shape,
                            place.capacity > 0 ? place : impl_->in_arena(index));
}

Status Session::bind_output(size_t index, std::span<std::byte> buffer) {
  const Ports& outputs = *impl_->graph().outputs();
  RT_TRY(check_port(outputs, "output", index));
  RT_TRY(check_buffer({buffer.data(), buffer.size()}, impl_->arena));
  const int32_t tensor = outputs.Get(index)->tensor();
  size_t names = 0;
  for (const schema::Port* port : outputs) names += port->tensor() == tensor ? 1 : 0;
  RT_REQUIRE(
      impl_->is_computed(tensor) && names == 1,
      "output '{}' is a constant, an input or another output, so it cannot be bound; copy it",
      text_of(outputs.Get(index)->name()));
  const Place place =
      buffer.empty() ? impl_->in_arena(tensor) : Place{buffer.data(), buffer.size()};
  const Place old = impl_->frame.places[tensor];
  impl_->move(tensor, place);
  if (old.capacity > place.capacity || (buffer.empty() && old.data != place.data)) {
    // Until the next run, output() must reach neither past the new buffer nor into the arena.
    impl_->frame.shapes[tensor] = {0};
    impl_->sized = false;
  }
  return {};
}

Status Session::set_dimension(std::string_view name, int64_t value) {
  const Result<size_t> index = find_free_dimension(impl_->frame.file, name, value);
  if (!index.ok()) return index.status();
  if (std::exchange(impl_->chosen[*index], value) != value) impl_->sized = false;
  return {};
}

Status Session::run(Observer* observer) { return impl_->run(observer); }

void Session::cancel() { impl_->cancelled.store(true, std::memory_order_relaxed); }

void Session::clear_cancel() { impl_->cancelled.store(false, std::memory_order_relaxed); }

TensorView Session::output(size_t index) const {
  if (index >= impl_->graph().outputs()->size()) return {.shape = {0}};
  const ops::Operand output = impl_->frame.operand(impl_->graph().outputs()->Get(index)->tensor());
  if (!impl_->has_outputs) return {output.dtype, {0}};
  return {output.dtype, output.shape, output.data};
}

Result<TensorView> Session::find_output(std::string_view name) const {
  const Result<size_t> index = find_port(*impl_->graph().outputs(), "output", name);
  if (!index.ok()) return index.status();
  return output(*index);
}

void Session::reset_state() { impl_->reset_state(); }
void Session::set_seed(uint64_t seed) { impl_->frame.random_key = seed; }

size_t Session::position() const {
  const int64_t* count = impl_->token_count();
  return count != nullptr ? static_cast<size_t>(*count) : 0;
}

Status Session::rewind(size_t position) {
  int64_t* count = impl_->token_count();
  RT_REQUIRE(count != nullptr, "the model has no cache to rewind; call reset_state()");
  RT_REQUIRE(position <= this->position(), "cannot rewind to {}; the cache holds {} tokens",
             position, *count);
  for (const schema::State* state : *impl_->graph().states()) {
    RT_REQUIRE(is_cache(*state) || state->context() != 0,
               "the model has state besides its cache, which cannot go back; call reset_state()");
  }
  *count = static_cast<int64_t>(position);
  impl_->cache_fill.before_run = std::min(impl_->cache_fill.before_run, *count);
  return {};
}

Model Session::model() const { return {impl_->model_bytes, impl_->limits, impl_->graph_index}; }

std::string_view Session::isa() const { return impl_->frame.context.kernels->name; }

size_t Session::threads() const { return impl_->frame.context.threads; }

}  // namespace rt
