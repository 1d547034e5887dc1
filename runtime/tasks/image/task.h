// What the outputs of an image model mean. `convert` stores this in metadata; docs/images.md has
// the keys.
#pragma once

#include <array>
#include <charconv>
#include <optional>
#include <string_view>

#include "rt/status.h"
#include "rt/tensor.h"

namespace rt::image {

/// How the outputs are arranged, for N candidates of C classes. Any output may have further axes
/// before those shown. They are the batch, of which only the first image is read.
enum class OutputLayout {
  /// Classify: scores [C]. Axes of size 1 may follow.
  Classes,

  /// Detect: boxes [N, 5 + C], as a box, its objectness and its classes' scores.
  YoloV5,
  /// Boxes [4 + C, N], as a box and its classes' scores.
  YoloV8,
  /// The same as [N, 4 + C].
  YoloV8Rows,
  /// Boxes [N, 6], as a box, its score and its class.
  YoloEndToEnd,
  /// Boxes [N, 4] and scores [N, C].
  Ssd,
  /// Boxes [N, 4], scores [N], classes [N], and optionally the count [1] of rows that are in use.
  SsdPostprocessed,
  /// Boxes [N, 4] and scores [N, C], which need no suppression.
  Detr,

  /// Segment: scores [C, H, W], with C of 2 or more.
  ClassPlanes,
  /// Scores [H, W, C].
  ClassPixels,
  /// Classes [H, W] or [H, W, 1].
  ClassIds,
  /// Scores [H, W] or [H, W, 1] of class 1. The other pixels have class 0.
  Foreground,
};

/// What turns the scores into probabilities.
enum class ScoreFunction { None, Softmax, Sigmoid };
/// The four numbers of a box.
enum class BoxFormat { Xyxy, Yxyx, CentreSize };
/// Pixels of the input, or fractions of its width and height.
enum class Coordinates { Pixels, Fractions };
/// The class of a detector that stands for no object.
enum class Background { None, First, Last };
/// What an output holds.
enum class Role { Scores, Boxes, Classes, Count };

inline constexpr char kTaskKey[] = "task";
inline constexpr char kTaskLayoutKey[] = "task.layout";
inline constexpr char kScoreFunctionKey[] = "task.activation";
inline constexpr char kBoxFormatKey[] = "task.box_format";
inline constexpr char kCoordinatesKey[] = "task.coordinates";
inline constexpr char kBackgroundKey[] = "task.background";
inline constexpr char kSuppressKey[] = "task.nms";
inline constexpr char kClassCountKey[] = "task.class_count";
/// By Role. Each names an output.
inline constexpr std::array<const char*, 4> kOutputKeys = {
    "task.output.scores", "task.output.boxes", "task.output.classes", "task.output.count"};

/// The values of the keys, in the order of the enumerations.
inline constexpr std::array<std::string_view, 12> kLayoutNames = {
    "classes", "yolov5", "yolov8", "yolov8-rows", "yolo-end-to-end", "ssd", "ssd-postprocessed",
    "detr",    "chw",    "hwc",    "ids",         "foreground"};
inline constexpr std::array<std::string_view, 3> kScoreFunctionNames = {"none", "softmax",
                                                                        "sigmoid"};
inline constexpr std::array<std::string_view, 3> kBoxFormatNames = {"xyxy", "yxyx", "cxcywh"};
inline constexpr std::array<std::string_view, 2> kCoordinatesNames = {"pixels", "fractions"};
inline constexpr std::array<std::string_view, 3> kBackgroundNames = {"none", "first", "last"};
inline constexpr std::array<std::string_view, 2> kSuppressNames = {"no", "yes"};

struct TaskSpec {
  OutputLayout layout = OutputLayout::Classes;
  ScoreFunction function = ScoreFunction::None;
  BoxFormat box_format = BoxFormat::Xyxy;
  Coordinates coordinates = Coordinates::Pixels;
  Background background = Background::None;
  /// Whether overlapping boxes of a class are left to non-maximum suppression.
  bool suppress = false;
  /// For YOLO layouts in which keypoints or mask coefficients follow the classes: C. Otherwise 0.
  int class_count = 0;
  /// The names of the outputs by Role, which something else owns. An empty one is not used. A
  /// layout of one output needs no name in a model of one output.
  std::array<std::string_view, 4> outputs;

  std::string_view& output(Role role) { return outputs[static_cast<size_t>(role)]; }
  std::string_view output(Role role) const { return outputs[static_cast<size_t>(role)]; }
};

/// What is usual for a layout, and holds for the keys that a file leaves out.
TaskSpec default_spec(OutputLayout layout);

/// "classify", "detect" or "segment".
std::string_view task_name(OutputLayout layout);

/// The role that every model of the layout has: Boxes to detect, Classes for ids, else Scores.
Role main_role(OutputLayout layout);
/// Whether the layout reads such an output. Only Role::Count may then be absent.
bool has_role(OutputLayout layout, Role role);

/// Gives the value of a key, if there is one.
class MetadataSource {
 public:
  virtual std::optional<std::string_view> find(const char* key) const = 0;

 protected:
  ~MetadataSource() = default;
};

/// The names of the result point into the source. An error names the key and its possible values.
Result<TaskSpec> parse_task(const MetadataSource& metadata);

/// The sizes that the outputs have in a layout. Those that it lacks are 0.
struct TaskSizes {
  /// With any background class. It is 0 where an output holds class ids.
  int64_t classes = 0;
  int64_t candidates = 0;
  /// The numbers that each candidate has in the output of boxes.
  int64_t columns = 0;
  /// Of a mask.
  int64_t height = 0, width = 0;
};

/// By Role; nothing for an output that is absent.
using RoleShapes = std::array<std::optional<Shape>, 4>;

/// Checks all that decoding relies on. Before a run, give it the outputs' largest shapes.
Result<TaskSizes> check_task(const TaskSpec& spec, const RoleShapes& shapes);

/// Calls `put(key, value)`, with two string views, for each key that parse_task() needs.
template <class Put>
void write_task(const TaskSpec& spec, Put put) {
  const auto choice = [&](std::string_view key, const auto& names, auto value) {
    put(key, names[static_cast<size_t>(value)]);
  };
  put(std::string_view(kTaskKey), task_name(spec.layout));
  choice(kTaskLayoutKey, kLayoutNames, spec.layout);
  choice(kScoreFunctionKey, kScoreFunctionNames, spec.function);
  if (main_role(spec.layout) == Role::Boxes) {
    choice(kBoxFormatKey, kBoxFormatNames, spec.box_format);
    choice(kCoordinatesKey, kCoordinatesNames, spec.coordinates);
    choice(kBackgroundKey, kBackgroundNames, spec.background);
    choice(kSuppressKey, kSuppressNames, spec.suppress);
  }
  if (spec.class_count != 0) {
    char digits[12];
    const char* end = std::to_chars(digits, digits + sizeof digits, spec.class_count).ptr;
    put(std::string_view(kClassCountKey), std::string_view(digits, end));
  }
  for (size_t role = 0; role < kOutputKeys.size(); ++role) {
    if (!spec.outputs[role].empty()) put(std::string_view(kOutputKeys[role]), spec.outputs[role]);
  }
}

}  // namespace rt::image
