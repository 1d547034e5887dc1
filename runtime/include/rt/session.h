#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "rt/model.h"
#include "rt/status.h"
#include "rt/tensor.h"

namespace rt {

/// Runs the tasks of one operator. Implement it to put librt on an app's own threads.
class ThreadPool {
 public:
  using Task = void (*)(const void* argument, size_t index, size_t thread);

  virtual size_t threads() const = 0;
  /// Calls `task` once for each index below `count`, and returns when all calls have. Calls that
  /// overlap in time must be given different values of `thread`, each below threads().
  virtual void parallel_for(size_t count, Task task, const void* argument) = 0;

 protected:
  ~ThreadPool() = default;
};

struct SessionOptions {
  /// How many threads compute, the caller's included. Results do not depend on it.
  size_t threads = 1;
  /// Used in place of `threads`. It must outlive the session.
  ThreadPool* thread_pool = nullptr;
  /// The kernel set, such as "scalar" or "avx2"; by default the best that this CPU runs. Results
  /// do not depend on it.
  std::string_view isa;
  /// At least Session::memory_bytes(), at any alignment, and kept alive by the caller. Without it
  /// the session allocates that much, once.
  std::span<std::byte> memory;
  /// Whether a run fails for an input that lies far outside the range that calibration saw. Without
  /// this, such values are clipped.
  bool check_ranges = true;
  /// Whether a run fails when a NaN or an infinity is quantized with a fixed scale. Without this,
  /// NaN counts as 0 there, and infinity as the end of the range.
  bool check_finite = true;
  /// Whether the inputs keep their contents from run to run. Without this a run may reuse their
  /// memory, so the session can be smaller, and each input that is not bound must be set again.
  bool keep_inputs = true;
  /// For a model that draws random numbers. One seed gives the same numbers on every CPU.
  uint64_t seed = 0;
};

/// What an Observer is told about an operator that has just run.
struct OperatorEvent {
  /// As in Model::operator_info().
  size_t index = 0;
  /// The operator's first output, valid during the call.
  TensorView output;
  /// At the shapes of this run.
  uint64_t multiply_adds = 0;
  /// As in OperatorInfo, for this session and these shapes.
  std::string_view kernel;
};

/// Watches a run, for profiling or debugging. An operator in a loop is shown in each trip.
class Observer {
 public:
  virtual void before(size_t /*index*/) {}
  virtual void after(const OperatorEvent& event) = 0;

 protected:
  ~Observer() = default;
};

/// The memory and threads for running one model. Once it is made, none of its calls allocates.
/// One thread at a time may use it, but for cancel(). A child of fork() may use and destroy it, and
/// then computes on the calling thread alone.
class Session {
 public:
  /// The most stack that a call of a Model or a Session takes in an optimized build, on the calling
  /// thread and on each thread of a pool.
  static constexpr size_t kStackBytes = 32 * 1024;

  /// All that a session needs: the arena, scratch for each thread, and bookkeeping.
  static Result<size_t> memory_bytes(const Model& model, const SessionOptions& options = {});
  static Result<Session> create(const Model& model, const SessionOptions& options = {});

  Session(Session&& other) noexcept;
  Session& operator=(Session&& other) noexcept;
  ~Session();

  /// Goes on with another graph of the file, to which all indices and model() then refer. The state
  /// stays, and is how graphs share values. Inputs must be set again, nothing stays bound, and the
  /// last outputs are lost. Selecting the present graph changes nothing.
  Status select(std::string_view graph);

  /// Copies a tensor in. An input keeps its shape and contents from run to run, and must be set
  /// before the first. A call that fails changes nothing.
  Status set_input(size_t index, const TensorView& tensor);
  Status set_input(std::string_view name, const TensorView& tensor);
  /// Sets an input's shape, and gives its bytes for the caller to fill in place. Those that it
  /// did not hold before are zeros.
  Result<std::span<std::byte>> resize_input(size_t index, const Shape& shape);

  /// Reads an input straight from the caller's memory, until it is next set, resized or bound. The
  /// data must be aligned to 16 bytes. The caller keeps it alive, and may change it between runs.
  Status bind_input(size_t index, const TensorView& tensor);
  /// Computes an output straight into the caller's memory, which must be aligned to 16 bytes and
  /// overlap nothing else that is bound. A run whose result does not fit fails. An empty span
  /// returns the output to the arena.
  Status bind_output(size_t index, std::span<std::byte> buffer);

  /// Sets a dimension that is no axis of an input, such as a decoder's "logit_rows". It keeps its
  /// value from run to run, and starts at its maximum.
  Status set_dimension(std::string_view name, int64_t value);

  /// A run that fails, as when a decoder's cache is full, leaves the state as it was.
  Status run(Observer* observer = nullptr);
  /// Makes one run fail with Code::Cancelled before its next operator: the run in progress, or else
  /// the next. Any thread, a signal handler or an Observer may call it.
  void cancel();
  /// Withdraws a cancel() that has stopped no run yet.
  void clear_cancel();

  /// Valid from a successful run until the next one starts or an input changes. An index past the
  /// count gives an empty tensor, and so does any index unless the last run succeeded.
  TensorView output(size_t index) const;
  Result<TensorView> find_output(std::string_view name) const;

  /// Returns the state that the model carries from run to run to zeros, and empties its cache.
  void reset_state();
  /// Starts the model's random numbers afresh, as in a new session with this seed. Otherwise each
  /// run draws new ones.
  void set_seed(uint64_t seed);
  /// How many tokens the cache holds, up to Model::context().
  size_t position() const;
  /// Forgets the tokens from `position` on, which must not be past position().
  Status rewind(size_t position);

  /// A view of the model, valid as long as that lives.
  Model model() const;
  std::string_view isa() const;
  size_t threads() const;

 private:
  class Impl;
  explicit Session(Impl* impl) : impl_(impl) {}

  Impl* impl_;
};

}  // namespace rt
