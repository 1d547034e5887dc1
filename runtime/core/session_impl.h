// The inside of a Session. session.cpp changes it as the caller asks, and session_impl.cpp runs it.
#pragma once

#include <atomic>

#include "rt/session.h"
#include "runtime/core/session_plan.h"
#include "runtime/core/step.h"

namespace rt {

/// Lies at the start of the session's memory, with all that it points to behind it.
class Session::Impl {
 public:
  Impl(const Model& source, const SessionPlan& plan, const SessionOptions& options);

  const schema::Graph& graph() const { return frame.file.graph(); }
  Place in_arena(size_t index) const;
  /// Whether a node computes this operand, which is then no input, state or constant.
  bool is_computed(size_t operand) const;
  /// Null without a cache.
  int64_t* token_count() const;

  /// Turns to a graph of the file, and leaves the state as it is.
  void start(size_t index);
  /// Gives a tensor other bytes.
  void move(size_t tensor, const Place& place);
  /// Gives an input a shape, and a place whose bytes it leaves as they are.
  Status place_input(size_t index, const Shape& shape, const Place& place);
  void reset_state();
  Status run(Observer* observer);

  std::span<const std::byte> model_bytes;
  ModelOptions limits;
  size_t graph_index = 0;
  ops::CacheFill cache_fill;
  /// The place of an input has no data until the input is set, and no capacity once a run may have
  /// overwritten it.
  RunFrame frame;
  Place arena;
  /// The value of each dimension where no input or Trim sets it.
  std::span<int64_t> chosen;
  /// Whether the shapes of the first segment follow from those of the inputs.
  bool sized = false;
  /// Whether the last run succeeded. Otherwise the outputs' places may hold anything.
  bool has_outputs = false;
  std::atomic<bool> cancelled = false;
  /// What the session must give back, if anything.
  void* allocation = nullptr;
  ThreadPool* own_pool = nullptr;

 private:
  /// Nodes that are sized together. A new segment starts at a Trim, whose count sets sizes, and
  /// wherever a Loop may jump to.
  struct Segment {
    size_t first = SIZE_MAX, end = 0;
    /// Counted only under a limit.
    uint64_t work = 0;
  };

  template <class T>
  T* part(size_t offset) {
    return reinterpret_cast<T*>(reinterpret_cast<std::byte*>(this) + offset);
  }
  Status check_inputs() const;
  Status check_bound_outputs() const;
  /// Carries shapes through the segment from `first`, which ends at `end` at the latest.
  Status resize(size_t first, size_t end, Segment& segment);
  Status prepare(const Step& step, ops::Prepared& prepared) const;
  Status run_step(size_t index, Observer* observer);
  Status finish_run();

  /// For each node, if they are kept.
  ops::Prepared* steps_;
  std::span<int64_t> dimensions_;
  /// The first segment. It is sized when an input changes shape, and the others in every run.
  Segment head_;
  /// Whether a tensor has moved since that was prepared.
  bool moved_ = false;
  bool check_ranges_, keep_inputs_;
  /// The flag of Context::non_finite.
  bool met_non_finite_ = false;
};

}  // namespace rt
