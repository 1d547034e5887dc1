#include "runtime/tasks/image/outputs.h"

#include <algorithm>

#include "kernels/drivers/half.h"
#include "runtime/core/base/error.h"
#include "runtime/tasks/image/resize.h"

namespace rt::image {
namespace {

class ModelMetadata final : public MetadataSource {
 public:
  explicit ModelMetadata(const Model& model) : model_(model) {}
  std::optional<std::string_view> find(const char* key) const override {
    return model_.metadata(key);
  }

 private:
  const Model& model_;
};

/// The key `task` alone may be the source model's own, as in an export from Ultralytics.
bool has_task(const Model& model) {
  return model.metadata(kTaskKey) && model.metadata(kTaskLayoutKey);
}

/// A model's task, checked against the largest shapes of its outputs.
struct ModelTask {
  TaskSpec spec;
  TaskSizes sizes;
  /// The indices of the outputs, by Role.
  std::array<std::optional<size_t>, 4> ports;
};

Status damaged(const Status& cause) {
  return error(Code::InvalidModel, "the model's task does not fit it: {}; convert it again",
               {std::string_view(cause.message())});
}

Result<ModelTask> read_task(const Model& model) {
  RT_REQUIRE(model.graph_index() == 0, "only the first graph of a file has a task");
  RT_REQUIRE(has_task(model),
             "the model does not say what its outputs mean; convert it with --task");
  const Result<TaskSpec> spec = parse_task(ModelMetadata(model));
  RT_TRY(spec.status());
  ModelTask task = {.spec = *spec};
  RoleShapes shapes;
  for (size_t i = 0; i < shapes.size(); ++i) {
    const auto role = static_cast<Role>(i);
    if (!has_role(spec->layout, role)) continue;
    if (!spec->output(role).empty()) {
      const Result<size_t> index = model.find_output(spec->output(role));
      if (!index.ok()) return damaged(index.status());
      task.ports[i] = *index;
    } else if (role == main_role(spec->layout) && model.output_count() == 1) {
      task.ports[i] = 0;
    }
    if (task.ports[i]) shapes[i] = model.output(*task.ports[i]).max_shape;
  }
  const Result<TaskSizes> sizes = check_task(*spec, shapes);
  if (!sizes.ok()) return damaged(sizes.status());
  task.sizes = *sizes;
  return task;
}

Task task_of(OutputLayout layout) {
  if (layout == OutputLayout::Classes) return Task::Classify;
  return main_role(layout) == Role::Boxes ? Task::Detect : Task::Segment;
}

template <class T>
float element(const void* data, size_t index) {
  return static_cast<float>(static_cast<const T*>(data)[index]);
}

float half_element(kernels::Element type, const void* data, size_t index) {
  return static_cast<float>(kernels::Half(type).decode(static_cast<const uint16_t*>(data)[index]));
}

}  // namespace

float Values::stored(size_t index) const {
  switch (dtype_) {
    case DType::Float32: return element<float>(data_, index);
    case DType::Bool:
    case DType::UInt8: return element<uint8_t>(data_, index);
    case DType::Int8: return element<int8_t>(data_, index);
    case DType::Int16: return element<int16_t>(data_, index);
    case DType::UInt16: return element<uint16_t>(data_, index);
    case DType::Int32: return element<int32_t>(data_, index);
    case DType::UInt32: return element<uint32_t>(data_, index);
    case DType::Int64: return element<int64_t>(data_, index);
    case DType::UInt64: return element<uint64_t>(data_, index);
    case DType::Float16: return half_element(kernels::Element::Float16, data_, index);
    case DType::BFloat16: return half_element(kernels::Element::BFloat16, data_, index);
    case DType::Float64: return element<double>(data_, index);
  }
  return NAN;
}

Labels::Labels(const Model& model, const TaskSpec& spec, const TaskSizes& sizes) {
  const int64_t unnamed = sizes.classes - static_cast<int64_t>(model.label_count());
  const Background background =
      spec.layout == OutputLayout::Foreground ? Background::First : spec.background;
  const bool lacks_background = unnamed == 1 && background != Background::None;
  if (sizes.classes != 0 && unnamed != 0 && !lacks_background) return;
  text_ = rest_ = model.metadata("labels").value_or("");
  first_ = lacks_background && background == Background::First ? 1 : 0;
}

std::string_view Labels::of(int class_index) {
  if (class_index < first_) return {};
  const int line = class_index - first_;
  if (line < line_) {
    rest_ = text_;
    line_ = 0;
  }
  const auto length = [&] { return std::min(rest_.find('\n'), rest_.size()); };
  for (; line_ < line && !rest_.empty(); ++line_) {
    rest_.remove_prefix(std::min(length() + 1, rest_.size()));
  }
  return {rest_.begin(), rest_.begin() + length()};
}

Result<TaskOutputs> read_outputs(const Session& session, Task task) {
  const Model model = session.model();
  const Result<ModelTask> stored = read_task(model);
  RT_TRY(stored.status());
  const TaskSpec& spec = stored->spec;
  RT_REQUIRE(task_of(spec.layout) == task, "the model's task is to {}; use the call for that",
             task_name(spec.layout));
  RoleShapes shapes;
  std::array<Values, 4> values;
  for (size_t i = 0; i < shapes.size(); ++i) {
    if (!stored->ports[i]) continue;
    const TensorView tensor = session.output(*stored->ports[i]);
    shapes[i] = tensor.shape;
    values[i] = Values(tensor, model.output(*stored->ports[i]));
  }
  RT_REQUIRE(*shapes[static_cast<size_t>(main_role(spec.layout))] != Shape{0},
             "the session has no outputs; run it first");
  const Result<TaskSizes> sizes = check_task(spec, shapes);
  RT_TRY(sizes.status());
  return TaskOutputs{spec, *sizes, values[0], values[1], values[2], values[3]};
}

Status check_placement(const Placement& at) {
  const auto [least, most] = std::minmax({at.width, at.height, at.frame_width, at.frame_height});
  RT_REQUIRE(least >= 1 && most <= kMaxSide && at.scale_x > 0 && at.scale_y > 0 &&
                 std::isfinite(at.scale_x + at.scale_y + at.offset_x + at.offset_y),
             "the placement describes no frame; pass the one that setting the image gave");
  return {};
}

Status not_a_number() {
  return error(Code::InvalidArgument,
               "the outputs hold NaN or infinity, so there is no answer; check the model's inputs "
               "and its preprocessing");
}

Probabilities::Probabilities(const Values& scores, size_t first, size_t step, size_t count,
                             ScoreFunction function)
    : scores_(scores), first_(first), step_(step), function_(function) {
  if (function != ScoreFunction::Softmax) return;
  for (size_t i = 0; i < count; ++i) greatest_ = std::max(greatest_, score(i));
  double sum = 0;
  for (size_t i = 0; i < count; ++i) sum += static_cast<double>(exponential(score(i) - greatest_));
  sum_ = static_cast<float>(sum);
}

}  // namespace rt::image

namespace rt {

Result<Task> task_of(const Model& model) {
  if (model.graph_index() != 0 || !image::has_task(model)) return Task::None;
  const Result<image::ModelTask> task = image::read_task(model);
  RT_TRY(task.status());
  return image::task_of(task->spec.layout);
}

std::string_view class_label(const Model& model, int class_index) {
  const Result<image::ModelTask> task = image::read_task(model);
  return task.ok() ? image::Labels(model, task->spec, task->sizes).of(class_index) : "";
}

}  // namespace rt
