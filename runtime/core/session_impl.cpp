#include "runtime/core/session_impl.h"

#include <cstring>
#include <memory>

#include "runtime/core/dimensions.h"
#include "runtime/core/float_mode.h"
#include "runtime/core/limits.h"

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

Session::Impl::Impl(const Model& source, const SessionPlan& plan, ThreadPool* pool)
    : model_bytes(source.bytes_),
      limits(source.options_),
      frame{.file = File(model_bytes),
            .shapes = part<Shape>(plan.shapes),
            .places = part<Place>(plan.places),
            .sizes = part<int64_t>(plan.sizes),
            .context = {plan.kernels, plan.threads, dispatch, pool, part<std::byte>(plan.scratch),
                        plan.scratch_per_thread}},
      arena{part<std::byte>(plan.arena), static_cast<size_t>(graph().arena_bytes())},
      chosen(part<int64_t>(plan.chosen), graph().dimensions()->size()),
      dimensions_(part<int64_t>(plan.dimensions), chosen.size()) {
  for (size_t i = 0; i < chosen.size(); ++i) chosen[i] = graph().dimensions()->Get(i)->max();
  for (size_t i = 0; i < frame.file.tensor_count(); ++i) {
    std::construct_at(frame.shapes + i, frame.file.largest_shape(i));
    std::construct_at(frame.places + i, in_arena(i));
  }
  for (size_t input = 0; input < graph().inputs()->size(); ++input) clear(input);
  reset_state();
}

Place Session::Impl::in_arena(size_t index) const {
  const schema::Tensor& tensor = frame.file.tensor(index);
  return {arena.data + tensor.offset(), static_cast<size_t>(tensor.capacity())};
}

bool Session::Impl::is_computed(size_t operand) const {
  return operand >= graph().inputs()->size() + graph().states()->size() &&
         !frame.file.is_constant(operand);
}

int64_t* Session::Impl::token_count() const {
  const schema::State* count = frame.file.token_count();
  return count != nullptr ? frame.operand(count->current()).as<int64_t>() : nullptr;
}

// Nothing reads a cache past the count of its tokens, so its pages stay untouched until needed.
void Session::Impl::reset_state() const {
  for (const schema::State* state : *graph().states()) {
    if (!is_cache(*state)) clear(state->current());
  }
}

void Session::Impl::clear(size_t tensor) const {
  const ops::Operand operand = frame.operand(tensor);
  std::memset(operand.data, 0, operand.bytes());
}

size_t Session::Impl::next_trim(size_t first) const {
  while (first < frame.file.node_count() && frame.file.node(first).op() != schema::Op::Trim) {
    ++first;
  }
  return first;
}

// This waits for the run, so that an input and an output can trade buffers in two calls.
Status Session::Impl::check_bound_outputs() const {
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

// Loading saw only the largest dimensions, and a file may ask for more at smaller ones.
Status Session::Impl::resize(size_t first, size_t end, uint64_t& work) const {
  for (size_t i = first; i < end; ++i) {
    const Step step(frame, i);
    RT_TRY(step.resize());
    if (step.scratch_bytes() > frame.context.scratch_stride) {
      return step.blame(
          error(Code::OutOfMemory, "it needs more scratch than at the largest shape"));
    }
  }
  if (limits.max_work != 0) add_work(frame, first, end, work);
  RT_TRY(check_work(work, limits));
  if (end < frame.file.node_count()) return {};
  for (const schema::State* state : *graph().states()) {
    const Shape next = frame.operand(state->next()).shape;
    RT_REQUIRE(next == frame.shapes[state->current()], "a state of shape {} cannot become {}",
               frame.shapes[state->current()], next);
  }
  return {};
}

// The nodes before the first Trim are sized when an input changes shape. The others are sized in
// every run, from one Trim to the next.
Status Session::Impl::run(Observer* observer) {
  const StandardFloatMode mode;
  RT_TRY(check_bound_outputs());
  // Binding again undoes the last run's counts, so the first nodes find the sizes that they were
  // checked with, whatever dimensions a damaged file lets its Trims set.
  if (!sized || first_trim_ < frame.file.node_count()) {
    RT_TRY(bind_dimensions(frame, chosen, dimensions_));
  }
  if (!sized) {
    work_before_trim_ = 0;
    RT_TRY(resize(0, first_trim_, work_before_trim_));
    sized = true;
  }
  uint64_t work = work_before_trim_;
  for (size_t i = 0, trim = first_trim_; i < frame.file.node_count(); ++i) {
    const Step step(frame, i);
    if (i == trim) {
      trim = next_trim(i + 1);
      RT_TRY(step.blame(bind_count(frame, step, dimensions_)));
      RT_TRY(resize(i, trim, work));
    }
    if (observer != nullptr) observer->before(i);
    if (cancelled.load(std::memory_order_relaxed)) {
      cancelled.store(false, std::memory_order_relaxed);
      return error(Code::Cancelled, "the run was cancelled");
    }
    RT_TRY(step.run());
    if (observer != nullptr) {
      const ops::Operand output = step.output(0);
      observer->after({i, {output.dtype, output.shape, output.data}, step.multiply_adds()});
    }
  }
  finish_run();
  return {};
}

void Session::Impl::finish_run() const {
  for (const schema::Port* port : *graph().outputs()) {
    const ops::Operand output = frame.operand(port->tensor());
    if (output.dtype == DType::Float32 && is_computed(port->tensor())) settle_nans(output);
  }
  for (const schema::State* state : *graph().states()) {
    if (is_cache(*state)) continue;
    const ops::Operand next = frame.operand(state->next());
    std::memmove(frame.operand(state->current()).data, next.data, next.bytes());
  }
}

}  // namespace rt
