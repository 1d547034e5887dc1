#include "runtime/core/session_impl.h"

#include <cstring>
#include <memory>
#include <utility>

#include "runtime/core/base/float_mode.h"
#include "runtime/core/dimensions.h"
#include "runtime/core/input_range.h"
#include "runtime/core/limits.h"
#include "runtime/core/loops.h"
#include "runtime/core/nans.h"
#include "runtime/core/ops/table.h"

namespace rt {
namespace {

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

Session::Impl::Impl(const Model& source, const SessionPlan& plan, const SessionOptions& options)
    : model_bytes(source.bytes_),
      limits(source.options_),
      frame{.file = File(model_bytes),
            .shapes = part<Shape>(plan.shapes),
            .places = part<Place>(plan.places),
            .sizes = part<int64_t>(plan.sizes),
            .context = {plan.kernels,
                        plan.threads,
                        dispatch,
                        options.thread_pool,
                        part<std::byte>(plan.scratch),
                        plan.scratch_per_thread,
                        {options.check_finite ? &met_non_finite_ : nullptr}},
            .cache_fill = &cache_fill,
            .random_key = options.seed},
      arena{part<std::byte>(plan.arena), plan.arena_bytes},
      chosen(part<int64_t>(plan.chosen), 0),
      steps_(part<ops::Prepared>(plan.steps)),
      dimensions_(part<int64_t>(plan.dimensions), 0),
      check_ranges_(options.check_ranges),
      keep_inputs_(options.keep_inputs) {
  start(source.graph_);
  reset_state();
}

void Session::Impl::start(size_t index) {
  graph_index = index;
  frame.file = File(model_bytes, index);
  sized = has_outputs = false;
  chosen = {chosen.data(), graph().dimensions()->size()};
  dimensions_ = {dimensions_.data(), chosen.size()};
  if (kKeepsSteps) std::uninitialized_default_construct_n(steps_, frame.file.node_count());
  for (size_t i = 0; i < chosen.size(); ++i) chosen[i] = graph().dimensions()->Get(i)->max();
  for (size_t i = 0; i < frame.file.tensor_count(); ++i) {
    std::construct_at(frame.shapes + i, frame.file.largest_shape(i));
    std::construct_at(frame.places + i, in_arena(i));
  }
  for (size_t input = 0; input < graph().inputs()->size(); ++input) frame.places[input] = {};
}

void Session::Impl::move(size_t tensor, const Place& place) {
  moved_ = moved_ || frame.places[tensor].data != place.data;
  frame.places[tensor] = place;
}

Place Session::Impl::in_arena(size_t index) const {
  const schema::Tensor& tensor = frame.file.tensor(index);
  return {arena.data + offset_of(tensor, !keep_inputs_), static_cast<size_t>(tensor.capacity())};
}

bool Session::Impl::is_computed(size_t operand) const {
  return operand >= graph().inputs()->size() + graph().states()->size() &&
         !frame.file.is_constant(operand);
}

int64_t* Session::Impl::token_count() const {
  const schema::State* count = frame.file.token_count();
  return count != nullptr ? frame.operand(count->current()).as<int64_t>() : nullptr;
}

Status Session::Impl::place_input(size_t index, const Shape& shape, const Place& place) {
  if (Shape& current = frame.shapes[index]; shape != current || !shape.valid()) {
    RT_TRY(check_input_shape(frame.file, index, shape));
    current = shape;
    sized = false;
  }
  move(index, place);
  return {};
}

// Nothing reads a cache past the count of its tokens, so its pages stay untouched until needed. But
// one CacheFill cannot vouch for the caches of several graphs.
void Session::Impl::reset_state() {
  cache_fill.before_run = 0;
  const size_t graphs = graph_count(model_bytes);
  for (size_t index = 0; index < graphs; ++index) {
    const File file(model_bytes, index);
    for (const schema::State* state : *file.graph().states()) {
      if (is_cache(*state) && graphs == 1) continue;
      const schema::Tensor& tensor = file.tensor(state->current());
      std::memset(arena.data + offset_of(tensor, !keep_inputs_), 0,
                  static_cast<size_t>(tensor.capacity()));
    }
  }
}

// This waits for the run, since the caller may write to an input until then.
Status Session::Impl::check_inputs() const {
  for (size_t i = 0; i < graph().inputs()->size(); ++i) {
    const schema::Port& port = *graph().inputs()->Get(i);
    const ops::Operand input = frame.operand(i);
    RT_REQUIRE(input.data != nullptr, "input '{}' was never set; set it before a run",
               text_of(port.name()));
    RT_REQUIRE(keep_inputs_ || frame.places[i].capacity >= input.bytes(),
               "input '{}' is not kept; set it before each run", text_of(port.name()));
    if (!check_ranges_ || port.calibrated_range() == nullptr) continue;
    if (!ops::has_range_check()) {
      return error(Code::Unsupported, "this build lacks check_ranges; turn it off");
    }
    RT_TRY(check_input_range(port, input));
  }
  return {};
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
Status Session::Impl::prepare(const Step& step, ops::Prepared& prepared) const {
  step.prepare(prepared);
  if (prepared.scratch_bytes <= frame.context.scratch_stride) return {};
  return step.blame(error(Code::OutOfMemory, "it needs more scratch than at the largest shape"));
}

Status Session::Impl::resize(size_t first, size_t end, Segment& segment) {
  size_t next = first;
  while (next < end) {
    const schema::Op op = frame.file.node(next).op();
    const Step step(frame, next);
    if (op == schema::Op::Trim) {
      if (next > first) break;
      RT_TRY(step.blame(bind_count(frame, step, dimensions_)));
    }
    RT_TRY(step.resize());
    if (kKeepsSteps) RT_TRY(prepare(step, steps_[next]));
    ++next;
    if (op == schema::Op::Loop) break;
  }
  segment = {first, next};
  if (limits.max_work != 0) add_work(frame, first, next, segment.work);
  return {};
}

Status Session::Impl::run_step(size_t index, Observer* observer) {
  Step step(frame, index);
  ops::Prepared passing;
  if (!kKeepsSteps) RT_TRY(prepare(step, passing));
  const ops::Prepared& prepared = kKeepsSteps ? steps_[index] : passing;
  if (observer != nullptr) observer->before(index);
  if (cancelled.load(std::memory_order_relaxed)) {
    cancelled.store(false, std::memory_order_relaxed);
    return error(Code::Cancelled, "the run was cancelled");
  }
  RT_TRY(step.run(prepared));
  if (met_non_finite_) {
    return step.blame(
        error(Code::InvalidArgument, "cannot quantize a NaN or an infinity; check the inputs"));
  }
  if (observer != nullptr) {
    const ops::Operand y = step.output(0);
    observer->after({index, {y.dtype, y.shape, y.data}, step.multiply_adds(), prepared.kernel});
  }
  return {};
}

Status Session::Impl::run(Observer* observer) {
  const StandardFloatMode mode;
  has_outputs = met_non_finite_ = false;
  cache_fill.after_run = INT64_MAX;
  if (graph_count(model_bytes) > 1) cache_fill.before_run = INT64_MAX;
  RT_TRY(check_inputs());
  RT_TRY(check_bound_outputs());
  for (size_t i = 0; !keep_inputs_ && i < graph().inputs()->size(); ++i) {
    if (frame.places[i].data == in_arena(i).data) frame.places[i].capacity = 0;
  }
  // Binding again undoes the last run's counts, so the first nodes find the sizes that they were
  // checked with, whatever dimensions a damaged file lets its Trims set.
  const size_t count = frame.file.node_count();
  if (!sized || head_.end < count) RT_TRY(bind_dimensions(frame, chosen, dimensions_));
  if (kKeepsSteps && std::exchange(moved_, false)) {
    for (size_t i = 0; sized && i < head_.end; ++i) Step(frame, i).prepare(steps_[i]);
  }

  Segment segment = sized ? head_ : Segment();
  Loops loops(frame);
  uint64_t work = 0;
  for (size_t next = 0; next < count;) {
    const bool trims = frame.file.node(next).op() == schema::Op::Trim;
    if (next != segment.first || trims) {
      RT_TRY(resize(next, ops::has_format_2() ? loops.end() : count, segment));
    }
    if (next == 0 && !trims) {
      head_ = segment;
      sized = true;
    }
    work += segment.work;
    RT_TRY(check_work(work, limits));
    for (; next < segment.end; ++next) RT_TRY(run_step(next, observer));
    if (ops::has_format_2()) RT_TRY(loops.jump(next, work));
  }
  return finish_run();
}

Status Session::Impl::finish_run() {
  for (const schema::State* state : *graph().states()) {
    const Shape next = frame.operand(state->next()).shape;
    RT_REQUIRE(next == frame.shapes[state->current()], "a state of shape {} cannot become {}",
               frame.shapes[state->current()], next);
  }
  has_outputs = true;
  cache_fill.before_run = cache_fill.after_run;
  // A step of Knuth's linear congruential generator, so that neighbouring seeds share no run.
  frame.random_key = frame.random_key * 6364136223846793005 + 1442695040888963407;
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

}  // namespace rt
