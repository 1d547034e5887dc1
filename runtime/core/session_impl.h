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
  Impl(const Model& source, const SessionPlan& plan, ThreadPool* pool);

  const schema::Graph& graph() const { return frame.file.graph(); }
  Place in_arena(size_t index) const;
  /// Whether a node computes this operand, which is then no input, state or constant.
  bool is_computed(size_t operand) const;
  /// Null without a cache.
  int64_t* token_count() const;

  void reset_state() const;
  Status run(Observer* observer);

  std::span<const std::byte> model_bytes;
  ModelOptions limits;
  RunFrame frame;
  Place arena;
  /// The value of each dimension where no input or Trim sets it.
  std::span<int64_t> chosen;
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
  void clear(size_t tensor) const;
  /// The first Trim from node `first` on, or else the number of nodes.
  size_t next_trim(size_t first) const;
  Status check_bound_outputs() const;
  /// Carries shapes through the nodes from `first` up to, but without, `end`. Under a limit on
  /// work, it adds theirs to `work`.
  Status resize(size_t first, size_t end, uint64_t& work) const;
  void finish_run() const;

  std::span<int64_t> dimensions_;
  size_t first_trim_ = next_trim(0);
  uint64_t work_before_trim_ = 0;
};

}  // namespace rt
