#include "rt/session.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <memory>
#include <utility>

#include "runtime/core/dimensions.h"
#include "runtime/core/float_mode.h"
#include "runtime/core/session_plan.h"
#include "runtime/core/step.h"
#include "runtime/platform/platform.h"

namespace rt {
namespace {

/// CPUs disagree about the sign and payload of a NaN that they compute, so outputs get one pattern.
void settle_nans(const ops::Operand& output) {
  constexpr int32_t kInfinity = 0x7f800000;
  constexpr int32_t kQuietNan = 0x7fc00000;
  auto* bytes = output.as<std::byte>();
  const size_t count = output.elements();
  for (size_t i = 0; i < count; ++i) {
    int32_t bits = 0;
    std::memcpy(&bits, bytes + i * sizeof(bits), sizeof(bits));
    bits = (bits & INT32_MAX) > kInfinity ? kQuietNan : bits;
    std::memcpy(bytes + i * sizeof(bits), &bits, sizeof(bits));
  }
}

Status check_port(const Ports& ports, const char* kind, size_t index) {
  RT_REQUIRE(index < ports.size(), "there is no {} {}; the model has {}", kind, index,
             ports.size());
  return {};
}

bool overlap(const Place& a, const Place& b) {
  const auto x = reinterpret_cast<uintptr_t>(a.data), y = reinterpret_cast<uintptr_t>(b.data);
  return a.capacity > 0 && b.capacity > 0 && (x - y < b.capacity || y - x < a.capacity);
}

void dispatch(void* pool, size_t count, ThreadPool::Task task, const void* argument) {
  const auto call = [=](size_t index, size_t thread) {
    const StandardFloatMode mode;
    task(argument, index, thread);
  };
  static_cast<ThreadPool*>(pool)->parallel_for(
      count,
      [](const void* body, size_t index, size_t thread) {
        (*static_cast<decltype(&call)>(body))(index, thread);
      },
      &call);
}

}  // namespace

/// Lies at the start of the session's memory, with all that it points to behind it.
class Session::Impl {
 public:
  Impl(const File& file, const SessionPlan& plan, ThreadPool* pool)
      : frame{.file = file,
              .shapes = part<Shape>(plan.shapes),
              .places = part<Place>(plan.places),
              .sizes = part<int64_t>(plan.sizes),
              .context = {plan.kernels, plan.threads, dispatch, pool, part<std::byte>(plan.scratch),
                          plan.scratch_per_thread}},
        arena(part<std::byte>(plan.arena)),
        dimensions(part<int64_t>(plan.dimensions), file.graph().dimensions()->size()),
        chosen(part<int64_t>(plan.chosen), dimensions.size()) {
    for (size_t i = 0; i < chosen.size(); ++i) chosen[i] = graph().dimensions()->Get(i)->max();
    for (size_t i = 0; i < file.tensor_count(); ++i) {
      std::construct_at(frame.shapes + i, file.largest_shape(i));
      std::construct_at(frame.places + i, in_arena(i));
    }
    for (size_t input = 0; input < graph().inputs()->size(); ++input) clear(input);
    reset_state();
  }

  const schema::Graph& graph() const { return frame.file.graph(); }

  Place in_arena(size_t index) const {
    const schema::Tensor& tensor = frame.file.tensor(index);
    return {arena + tensor.offset(), static_cast<size_t>(tensor.capacity())};
  }

  /// Whether a node computes this operand, which is then no input, state or constant.
  bool is_computed(size_t operand) const {
    return operand >= graph().inputs()->size() + graph().states()->size() &&
           !frame.file.is_constant(operand);
  }

  /// All that set_input() and bind_input() ask of a tensor, but for its shape.
  Status check_input(size_t index, const TensorView& tensor) const {
    const auto& inputs = *graph().inputs();
    RT_TRY(check_port(inputs, "input", index));
    RT_REQUIRE(tensor.dtype == frame.file.dtype(index), "input '{}' is {}, but the model takes {}",
               text_of(inputs.Get(index)->name()), tensor.dtype, frame.file.dtype(index));
    RT_REQUIRE(tensor.data != nullptr || std::ranges::count(tensor.shape, 0) > 0,
               "input '{}' has no data", text_of(inputs.Get(index)->name()));
    return {};
  }

  /// A run reuses the arena, so it would overwrite an earlier output that was bound as an input.
  Status check_buffer(const Place& buffer) const {
    RT_REQUIRE(
        reinterpret_cast<uintptr_t>(buffer.data) % schema::kTensorAlignment == 0,
        "a buffer must be aligned to {} bytes to be bound; align it, or let the session copy",
        schema::kTensorAlignment);
    RT_REQUIRE(!overlap(buffer, {arena, static_cast<size_t>(graph().arena_bytes())}),
               "the session's own memory cannot be bound to it; let the session copy");
    return {};
  }

  /// This waits for the run, so that an input and an output can trade buffers in two calls.
  Status check_bound_outputs() const {
    for (const schema::Port* output : *graph().outputs()) {
      const size_t index = output->tensor();
      if (!is_computed(index) || frame.places[index].data == in_arena(index).data) continue;
      for (size_t other = 0; other < frame.file.tensor_count(); ++other) {
        RT_REQUIRE(other == index || !overlap(frame.places[index], frame.places[other]),
                   "output '{}' overlaps another bound buffer", text_of(output->name()));
      }
    }
    return {};
  }

  /// Nothing reads a cache past the count of its tokens, so its pages stay untouched until needed.
  void reset_state() const {
    for (const schema::State* state : *graph().states()) {
      if (!is_cache(*state)) clear(state->current());
    }
  }

  /// Null without a cache.
  int64_t* token_count() const {
    const schema::State* count = frame.file.token_count();
    return count != nullptr ? frame.operand(count->current()).as<int64_t>() : nullptr;
  }

  /// The first Trim from node `first` on, or else the number of nodes.
  size_t next_trim(size_t first) const {
    while (first < frame.file.node_count() && frame.file.node(first).op() != schema::Op::Trim) {
      ++first;
    }
    return first;
  }

  /// Carries shapes through the nodes from `first` up to, but without, `end`.
  Status resize(size_t first, size_t end) const {
    for (size_t i = first; i < end; ++i) {
      const Step step(frame, i);
      RT_TRY(step.resize());
      if (step.scratch_bytes() > frame.context.scratch_stride) {
        return step.blame(
            error(Code::OutOfMemory, "it needs more scratch than at the largest shape"));
      }
    }
    if (end < frame.file.node_count()) return {};
    for (const schema::State* state : *graph().states()) {
      const Shape next = frame.operand(state->next()).shape;
      RT_REQUIRE(next == frame.shapes[state->current()], "a state of shape {} cannot become {}",
                 frame.shapes[state->current()], next);
    }
    return {};
  }

  /// The nodes before the first Trim are sized when an input changes shape. The others are sized
  /// in every run, from one Trim to the next.
  Status run(Observer* observer) {
    cancelled.store(false, std::memory_order_relaxed);
    RT_TRY(check_bound_outputs());
    // Binding again undoes the last run's counts, so the first nodes find the sizes that they were
    // checked with, whatever dimensions a damaged file lets its Trims set.
    if (!sized || first_trim < frame.file.node_count()) {
      RT_TRY(bind_dimensions(frame, chosen, dimensions));
    }
    if (!sized) RT_TRY(resize(0, first_trim));
    sized = true;
    for (size_t i = 0, trim = first_trim; i < frame.file.node_count(); ++i) {
      const Step step(frame, i);
      if (i == trim) {
        trim = next_trim(i + 1);
        RT_TRY(step.blame(bind_count(frame, step, dimensions)));
        RT_TRY(resize(i, trim));
      }
      if (observer != nullptr) observer->before(i);
      if (cancelled.load(std::memory_order_relaxed)) {
        return error(Code::Cancelled, "the run was cancelled");
      }
      RT_TRY(step.run());
      if (observer != nullptr) {
        const ops::Operand output = step.output(0);
        observer->after({i, {output.dtype, output.shape, output.data}, step.multiply_adds()});
      }
    }
    for (const schema::Port* port : *graph().outputs()) {
      const ops::Operand output = frame.operand(port->tensor());
      if (output.dtype == DType::Float32 && is_computed(port->tensor())) settle_nans(output);
    }
    for (const schema::State* state : *graph().states()) {
      if (is_cache(*state)) continue;
      const ops::Operand next = frame.operand(state->next());
      std::memmove(frame.operand(state->current()).data, next.data, next.bytes());
    }
    return {};
  }

  RunFrame frame;
  std::byte* arena;
  std::span<int64_t> dimensions;
  /// The value of each dimension where no input or Trim sets it.
  std::span<int64_t> chosen;
  size_t first_trim = next_trim(0);
  /// Whether the shapes before the first Trim follow from those of the inputs.
  bool sized = false;
  std::atomic<bool> cancelled = false;
  /// What the session must give back, if anything.
  void* allocation = nullptr;
  ThreadPool* own_pool = nullptr;

 private:
  template <class T>
  T* part(size_t offset) {
    return reinterpret_cast<T*>(reinterpret_cast<std::byte*>(this) + offset);
  }
  void clear(size_t tensor) const {
    const ops::Operand operand = frame.operand(tensor);
    std::memset(operand.data, 0, operand.bytes());
  }
};

Result<size_t> Session::memory_bytes(const Model& model, const SessionOptions& options) {
  const Result<SessionPlan> plan = plan_session(File(model.bytes()), options, sizeof(Impl));
  if (!plan.ok()) return plan.status();
  return plan->total_bytes;
}

Result<Session> Session::create(const Model& model, const SessionOptions& options) {
  const File file(model.bytes());
  const Result<SessionPlan> plan = plan_session(file, options, sizeof(Impl));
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

  Session session(new (start) Impl(file, *plan, options.thread_pool));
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

Result<std::span<std::byte>> Session::resize_input(size_t index, const Shape& shape) {
  RT_TRY(check_port(*impl_->graph().inputs(), "input", index));
  if (Shape& current = impl_->frame.shapes[index]; shape != current || !shape.valid()) {
    RT_TRY(check_input_shape(impl_->frame.file, index, shape));
    current = shape;
    impl_->sized = false;
  }
  impl_->frame.places[index] = impl_->in_arena(index);
  const ops::Operand input = impl_->frame.operand(index);
  return std::span(input.as<std::byte>(), input.bytes());
}

Status Session::set_input(size_t index, const TensorView& tensor) {
  RT_TRY(impl_->check_input(index, tensor));
  const Result<std::span<std::byte>> bytes = resize_input(index, tensor.shape);
  if (!bytes.ok()) return bytes.status();
  if (!bytes->empty()) std::memmove(bytes->data(), tensor.data, bytes->size());
  return {};
}

Status Session::set_input(std::string_view name, const TensorView& tensor) {
  const Result<size_t> index = find_port(*impl_->graph().inputs(), "input", name);
  return index.ok() ? set_input(*index, tensor) : index.status();
}

Status Session::bind_input(size_t index, const TensorView& tensor) {
  RT_TRY(impl_->check_input(index, tensor));
  RT_TRY(check_input_shape(impl_->frame.file, index, tensor.shape));
  // No operator writes to an input.
  const Place place = {static_cast<std::byte*>(const_cast<void*>(tensor.data)), tensor.bytes()};
  RT_TRY(impl_->check_buffer(place));
  RT_TRY(resize_input(index, tensor.shape).status());
  if (place.capacity > 0) impl_->frame.places[index] = place;
  return {};
}

Status Session::bind_output(size_t index, std::span<std::byte> buffer) {
  const Ports& outputs = *impl_->graph().outputs();
  RT_TRY(check_port(outputs, "output", index));
  RT_TRY(impl_->check_buffer({buffer.data(), buffer.size()}));
  const int32_t tensor = outputs.Get(index)->tensor();
  size_t names = 0;
  for (const schema::Port* port : outputs) names += port->tensor() == tensor ? 1 : 0;
  RT_REQUIRE(
      impl_->is_computed(tensor) && names == 1,
      "output '{}' is a constant, an input or another output, so it cannot be bound; copy it",
      text_of(outputs.Get(index)->name()));
  const Place place =
      buffer.empty() ? impl_->in_arena(tensor) : Place{buffer.data(), buffer.size()};
  if (std::exchange(impl_->frame.places[tensor], place).capacity > place.capacity) {
    // Until the next run, output() must not reach past the new buffer.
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

Status Session::run(Observer* observer) {
  const StandardFloatMode mode;
  return impl_->run(observer);
}

void Session::cancel() { impl_->cancelled.store(true, std::memory_order_relaxed); }

TensorView Session::output(size_t index) const {
  if (index >= impl_->graph().outputs()->size()) return {.shape = {0}};
  const ops::Operand output = impl_->frame.operand(impl_->graph().outputs()->Get(index)->tensor());
  return {output.dtype, output.shape, output.data};
}

Result<TensorView> Session::find_output(std::string_view name) const {
  const Result<size_t> index = find_port(*impl_->graph().outputs(), "output", name);
  if (!index.ok()) return index.status();
  return output(*index);
}

void Session::reset_state() { impl_->reset_state(); }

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
  return {};
}

std::string_view Session::isa() const { return impl_->frame.context.kernels->name; }

size_t Session::threads() const { return impl_->frame.context.threads; }

}  // namespace rt
