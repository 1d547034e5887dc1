#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "rt/status.h"
#include "rt/tensor.h"

namespace rt {

/// An input or output. Its texts point into the model, where a zero follows each.
struct PortInfo {
  std::string_view name;
  DType dtype = DType::Float32;
  /// The shapes when every dimension is at its minimum, and at its maximum.
  Shape min_shape, max_shape;
  /// For each axis, the name of the dimension that it is, if it is one.
  std::array<std::string_view, kMaxRank> dimensions;
  /// A stored q stands for (q - zero_point) * scale. The scale is 0 if the port is not quantized.
  float scale = 0;
  int zero_point = 0;
  /// Of a float input, the least and greatest value that calibration saw; both 0 without any.
  float calibrated_min = 0, calibrated_max = 0;
};

/// A step of the graph. Its text points into the model.
struct OperatorInfo {
  /// Such as "Conv".
  std::string_view type;
  /// Of the node in the source model.
  std::string_view name;
  /// "int8" wherever the arithmetic or the data is 8-bit, otherwise a name such as "float32".
  std::string_view precision;
  /// When every dimension is at its maximum.
  Shape output_shape;
  uint64_t multiply_adds = 0;
  /// Such as "winograd": what this CPU runs at those shapes. Empty where there is no choice.
  std::string_view kernel;
};

/// How far to trust a file. A model that is over a limit is refused with Code::OverLimit: when it
/// is opened if that shows already, and else by the session. A limit of 0 is none.
struct ModelOptions {
  /// Whether opening does Model::check_hash(). Without it no weight is read, and a damaged one
  /// gives wrong results in silence.
  bool check_hash = true;
  /// On Session::memory_bytes(), for each session.
  uint64_t max_memory_bytes = 0;
  /// On each run, counted as in Model::work().
  uint64_t max_work = 0;
  /// The graph that the model describes, and that its sessions start with. By default the first.
  std::string_view graph;
};

/// A verified, immutable view of an .rtm file. Any number of threads and sessions may share one.
/// It must outlive its sessions, but may be moved while they exist.
class Model {
 public:
  /// Maps the file, and copies no weight. To check the hash of a large file it may start up to
  /// three threads, which have ended when it returns.
  static Result<Model> open(const char* path, const ModelOptions& options = {});
  /// Uses bytes that the caller keeps alive and unchanged. They must be aligned to 16 bytes, and
  /// run fastest when aligned to 64. It neither allocates nor starts a thread.
  static Result<Model> view(std::span<const std::byte> bytes, const ModelOptions& options = {});

  Model(Model&& other) noexcept;
  Model& operator=(Model&& other) noexcept;
  ~Model();

  /// Reads the whole file, and fails if any byte has changed since it was written.
  Status check_hash() const;

  /// A file may hold several graphs over the same weights, as for the signatures of a TFLite model.
  /// An index past the count gives an empty name.
  size_t graph_count() const;
  std::string_view graph_name(size_t index) const;
  /// Of the graph that the calls below are about.
  size_t graph_index() const { return graph_; }

  size_t input_count() const;
  size_t output_count() const;
  size_t operator_count() const;
  /// An index past the count gives an empty description.
  PortInfo input(size_t index) const;
  PortInfo output(size_t index) const;
  OperatorInfo operator_info(size_t index) const;
  /// The error lists the names that exist.
  Result<size_t> find_input(std::string_view name) const;
  Result<size_t> find_output(std::string_view name) const;

  /// How many tokens the cache of a decoder holds at most; 0 for a model without a cache.
  size_t context() const;

  /// Text that travels with the model, such as "tokenizer.json".
  std::optional<std::string_view> metadata(std::string_view key) const;
  /// The keys that exist. An index past the count gives an empty one.
  size_t metadata_count() const;
  std::string_view metadata_key(size_t index) const;
  /// The names of a classifier's classes, which are the lines of the metadata "labels". An index
  /// past the count gives an empty one. Both take time in proportion to that text.
  size_t label_count() const;
  std::string_view label(size_t index) const;

  /// What the tensors take. Session::memory_bytes() adds scratch and bookkeeping.
  uint64_t arena_bytes() const;
  /// The most bytes of tensors that are live at once.
  uint64_t arena_lower_bound_bytes() const;
  /// The multiply-adds of a run, plus the elements that its operators read and write, when every
  /// dimension is at its maximum, any cache is full and each loop takes all its trips. Time grows
  /// no faster than this, but for the logarithm in a sort. It stops counting at INT64_MAX.
  uint64_t work() const;
  std::span<const std::byte> bytes() const { return bytes_; }

 private:
  friend class Session;
  using Release = void (*)(std::span<const std::byte>);
  Model(std::span<const std::byte> bytes, const ModelOptions& options, size_t graph = 0)
      : bytes_(bytes), options_(options), graph_(graph) {}
  Status choose_graph();

  std::span<const std::byte> bytes_;
  ModelOptions options_;
  size_t graph_;
  Release release_ = nullptr;
};

}  // namespace rt
