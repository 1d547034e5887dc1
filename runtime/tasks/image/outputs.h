// A session's outputs, as its task describes them.
#pragma once

#include <cmath>

#include "rt/image.h"
#include "runtime/tasks/image/exponential.h"
#include "runtime/tasks/image/task.h"

namespace rt::image {

/// The real numbers that a tensor of any type stands for.
class Values {
 public:
  Values() = default;
  Values(const TensorView& tensor, const PortInfo& port)
      : data_(tensor.data),
        size_(tensor.elements()),
        dtype_(tensor.dtype),
        scale_(port.scale != 0 ? port.scale : 1),
        zero_point_(port.scale != 0 ? static_cast<float>(port.zero_point) : 0) {}

  size_t size() const { return size_; }
  float operator[](size_t index) const {
    if (dtype_ == DType::Float32) return static_cast<const float*>(data_)[index];
    return (stored(index) - zero_point_) * scale_;
  }

 private:
  float stored(size_t index) const;

  const void* data_ = nullptr;
  size_t size_ = 0;
  DType dtype_ = DType::Float32;
  float scale_ = 1, zero_point_ = 0;
};

/// The names of the classes. Asking for them in ascending order reads the text only once.
class Labels {
 public:
  Labels(const Model& model, const TaskSpec& spec, const TaskSizes& sizes);
  std::string_view of(int class_index);

 private:
  std::string_view text_;
  /// The class of the first line.
  int first_ = 0;
  /// The lines from the one of this number on.
  std::string_view rest_;
  int line_ = 0;
};

struct TaskOutputs {
  TaskSpec spec;
  /// The outputs hold at least the elements that these sizes imply.
  TaskSizes sizes;
  /// Those that are absent are empty.
  Values scores, boxes, classes, count;
};

/// Fails unless the model has this task and the last run succeeded.
Result<TaskOutputs> read_outputs(const Session& session, Task task);

/// Fails for one that set_image() cannot have given.
Status check_placement(const Placement& at);

/// The error for outputs from which no answer follows.
Status not_a_number();

/// The scores of the classes for one image or box, which lie `step` apart.
class Probabilities {
 public:
  Probabilities(const Values& scores, size_t first, size_t step, size_t count,
                ScoreFunction function);

  /// Before the function, which keeps their order.
  float score(size_t index) const { return scores_[first_ + index * step_]; }
  float of_score(float score) const {
    if (function_ == ScoreFunction::None) return score;
    if (function_ == ScoreFunction::Sigmoid) return 1 / (1 + exponential(-score));
    return exponential(score - greatest_) / sum_;
  }

 private:
  const Values& scores_;
  size_t first_, step_;
  ScoreFunction function_;
  float greatest_ = -INFINITY, sum_ = 0;
};

}  // namespace rt::image
