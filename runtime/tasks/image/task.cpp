#include "runtime/tasks/image/task.h"

#include <algorithm>
#include <limits>
#include <span>

#include "runtime/core/base/error.h"

namespace rt::image {
namespace {

/// Leaves `value` as it is if the key is absent.
template <class Choice>
Status read_choice(const MetadataSource& metadata, const char* key,
                   std::span<const std::string_view> names, Choice& value) {
  const std::optional<std::string_view> text = metadata.find(key);
  if (!text) return {};
  const auto found = std::ranges::find(names, *text);
  if (found != names.end()) {
    value = static_cast<Choice>(found - names.begin());
    return {};
  }
  Message known;
  for (const std::string_view name : names) {
    if (!known.view().empty()) known.append(", ");
    known.append(name);
  }
  return error(Code::InvalidModel, "the metadata '{}' must be one of {}; convert the model again",
               {key, known.view()});
}

Status read_class_count(const MetadataSource& metadata, int& count) {
  const std::optional<std::string_view> text = metadata.find(kClassCountKey);
  if (!text) return {};
  const char* end = text->data() + text->size();
  if (std::from_chars(end - text->size(), end, count).ptr == end && count >= 1) return {};
  return error(Code::InvalidModel,
               "the metadata '{}' must be a positive number; convert the model again",
               {kClassCountKey});
}

/// The size of an axis that is counted from the last, which is 0. An axis that is lacking has -1.
int64_t from_end(const Shape& shape, size_t axis) {
  return axis < shape.rank() ? shape[shape.rank() - 1 - axis] : -1;
}

/// The same once the last axes of size 1 are dropped, as long as `rank` axes stay.
int64_t from_end_squeezed(const Shape& shape, size_t axis, size_t rank) {
  size_t dropped = 0;
  while (shape.rank() > rank + dropped && from_end(shape, dropped) == 1) ++dropped;
  return from_end(shape, dropped + axis);
}

/// The sizes, and whether the shapes have the form that the text gives.
struct Reading {
  TaskSizes sizes;
  bool fits;
  const char* form;
};

Reading read_yolo(const TaskSpec& spec, const Shape& boxes) {
  const bool planes = spec.layout == OutputLayout::YoloV8;
  const bool objectness = spec.layout == OutputLayout::YoloV5;
  const int64_t columns = from_end(boxes, planes ? 1 : 0);
  const int64_t room = columns - (objectness ? 5 : 4);
  const int64_t classes = spec.class_count != 0 ? spec.class_count : room;
  return {{.classes = classes, .candidates = from_end(boxes, planes ? 0 : 1), .columns = columns},
          boxes.rank() >= 2 && classes >= 1 && classes <= room,
          planes       ? "boxes [4 + C, N]"
          : objectness ? "boxes [N, 5 + C]"
                       : "boxes [N, 4 + C]"};
}

Reading read_shapes(const TaskSpec& spec, const RoleShapes& shapes) {
  const auto of = [&](Role role) -> const Shape& { return *shapes[static_cast<size_t>(role)]; };
  const Shape& main = of(main_role(spec.layout));
  const int64_t last = from_end(main, 0);
  const int64_t second = from_end(main, 1);
  const int64_t third = from_end(main, 2);
  switch (spec.layout) {
    case OutputLayout::Classes: {
      // The first axis of several is the batch, even before a single class.
      const int64_t classes = from_end_squeezed(main, 0, 2);
      const bool one_row = main.rank() < 2 || main.elements(1) == classes;
      return {{.classes = classes}, one_row && classes >= 1, "scores [C]"};
    }
    case OutputLayout::YoloV5:
    case OutputLayout::YoloV8:
    case OutputLayout::YoloV8Rows: return read_yolo(spec, main);
    case OutputLayout::YoloEndToEnd:
      return {{.candidates = second, .columns = last}, second >= 0 && last >= 6, "boxes [N, 6]"};
    case OutputLayout::Ssd:
    case OutputLayout::Detr: {
      const int64_t classes = from_end(of(Role::Scores), 0);
      return {{.classes = classes, .candidates = second, .columns = 4},
              second >= 0 && last == 4 && classes >= 1 && from_end(of(Role::Scores), 1) == second,
              "boxes [N, 4] and scores [N, C]"};
    }
    case OutputLayout::SsdPostprocessed: {
      const auto is_list = [&](const Shape& shape) {
        return from_end(shape, 0) == second ||
               (from_end(shape, 0) == 1 && from_end(shape, 1) == second);
      };
      return {{.candidates = second, .columns = 4},
              second >= 0 && last == 4 && is_list(of(Role::Scores)) && is_list(of(Role::Classes)),
              "boxes [N, 4], scores [N] and classes [N]"};
    }
    case OutputLayout::ClassPlanes:
      return {{.classes = third, .height = second, .width = last},
              third >= 2 && second >= 1 && last >= 1,
              "scores [C, H, W] of two or more classes"};
    case OutputLayout::ClassPixels:
      return {{.classes = last, .height = third, .width = second},
              last >= 2 && third >= 1 && second >= 1,
              "scores [H, W, C] of two or more classes"};
    case OutputLayout::ClassIds:
    case OutputLayout::Foreground: {
      const bool channel = last == 1 && main.rank() >= 3;
      const TaskSizes sizes = {.classes = spec.layout == OutputLayout::Foreground ? 2 : 0,
                               .height = channel ? third : second,
                               .width = channel ? second : last};
      // In [N, C, H, W] the axis before the height is no batch.
      const bool one_plane = channel || main.rank() < 4 || third == 1;
      return {sizes, one_plane && sizes.height >= 1 && sizes.width >= 1, "one plane [H, W]"};
    }
  }
  return {{}, false, ""};
}

}  // namespace

TaskSpec default_spec(OutputLayout layout) {
  TaskSpec spec;
  spec.layout = layout;
  switch (layout) {
    case OutputLayout::Classes: spec.function = ScoreFunction::Softmax; break;
    case OutputLayout::YoloV5:
    case OutputLayout::YoloV8:
    case OutputLayout::YoloV8Rows:
      spec.box_format = BoxFormat::CentreSize;
      spec.suppress = true;
      break;
    case OutputLayout::Ssd:
      spec.coordinates = Coordinates::Fractions;
      spec.background = Background::First;
      spec.suppress = true;
      break;
    case OutputLayout::SsdPostprocessed:
      spec.box_format = BoxFormat::Yxyx;
      spec.coordinates = Coordinates::Fractions;
      break;
    case OutputLayout::Detr:
      spec.function = ScoreFunction::Softmax;
      spec.box_format = BoxFormat::CentreSize;
      spec.coordinates = Coordinates::Fractions;
      spec.background = Background::Last;
      break;
    default: break;
  }
  return spec;
}

std::string_view task_name(OutputLayout layout) {
  if (layout == OutputLayout::Classes) return "classify";
  return layout <= OutputLayout::Detr ? "detect" : "segment";
}

Role main_role(OutputLayout layout) {
  if (layout == OutputLayout::ClassIds) return Role::Classes;
  return layout > OutputLayout::Classes && layout <= OutputLayout::Detr ? Role::Boxes
                                                                        : Role::Scores;
}

bool has_role(OutputLayout layout, Role role) {
  if (role == main_role(layout) || layout == OutputLayout::SsdPostprocessed) return true;
  return role == Role::Scores && (layout == OutputLayout::Ssd || layout == OutputLayout::Detr);
}

Result<TaskSpec> parse_task(const MetadataSource& metadata) {
  const std::optional<std::string_view> task = metadata.find(kTaskKey);
  RT_REQUIRE(task, "the model does not say what its outputs mean; convert it with --task");
  OutputLayout layout = OutputLayout::Classes;
  RT_TRY(read_choice(metadata, kTaskLayoutKey, kLayoutNames, layout));
  if (*task != task_name(layout)) {
    return error(
        Code::InvalidModel,
        "the metadata '{}' must be '{}' where '{}' is '{}'; convert the model again",
        {kTaskKey, task_name(layout), kTaskLayoutKey, kLayoutNames[static_cast<size_t>(layout)]});
  }
  TaskSpec spec = default_spec(layout);
  RT_TRY(read_choice(metadata, kScoreFunctionKey, kScoreFunctionNames, spec.function));
  // A sigmoid judges each class by itself, and needs none for the absence of the others.
  if (layout == OutputLayout::Detr && spec.function == ScoreFunction::Sigmoid) {
    spec.background = Background::None;
  }
  RT_TRY(read_choice(metadata, kBoxFormatKey, kBoxFormatNames, spec.box_format));
  RT_TRY(read_choice(metadata, kCoordinatesKey, kCoordinatesNames, spec.coordinates));
  RT_TRY(read_choice(metadata, kBackgroundKey, kBackgroundNames, spec.background));
  RT_TRY(read_choice(metadata, kSuppressKey, kSuppressNames, spec.suppress));
  RT_TRY(read_class_count(metadata, spec.class_count));
  for (size_t role = 0; role < kOutputKeys.size(); ++role) {
    spec.outputs[role] = metadata.find(kOutputKeys[role]).value_or("");
  }
  return spec;
}

Result<TaskSizes> check_task(const TaskSpec& spec, const RoleShapes& shapes) {
  const std::string_view layout = kLayoutNames[static_cast<size_t>(spec.layout)];
  Message found;
  for (size_t i = 0; i < shapes.size(); ++i) {
    const auto role = static_cast<Role>(i);
    if (!has_role(spec.layout, role)) continue;
    RT_REQUIRE(shapes[i] || role == Role::Count, "the layout '{}' needs an output as '{}'", layout,
               kOutputKeys[i]);
    if (!shapes[i]) continue;
    if (!found.view().empty()) found.append(", ");
    found.append(*shapes[i]);
  }
  const auto [sizes, fits, form] = read_shapes(spec, shapes);
  RT_REQUIRE(fits, "the layout '{}' needs {}, but the model gives {}", layout, form, found.view());
  constexpr int64_t kMost = std::numeric_limits<int32_t>::max();
  RT_REQUIRE(std::max({sizes.classes, sizes.candidates, sizes.height, sizes.width}) <= kMost,
             "the outputs {} are too large to decode", found.view());
  // What is left of a batch of no images has sizes, but no elements.
  for (size_t i = 0; i < shapes.size(); ++i) {
    if (!shapes[i] || !has_role(spec.layout, static_cast<Role>(i))) continue;
    const bool may_be_empty = sizes.columns != 0 && sizes.candidates == 0;
    RT_REQUIRE(may_be_empty || std::ranges::count(*shapes[i], 0) == 0,
               "an output of shape {} holds no image", *shapes[i]);
  }
  const bool several = sizes.classes >= 2 && spec.layout != OutputLayout::Foreground;
  RT_REQUIRE(spec.function != ScoreFunction::Softmax || several,
             "a softmax needs the scores of two or more classes, but the model gives {}",
             found.view());
  RT_REQUIRE(spec.background == Background::None || sizes.classes != 1,
             "the only class of the outputs {} cannot be the background", found.view());
  RT_REQUIRE(spec.background != Background::Last || sizes.classes != 0,
             "the layout '{}' has no last class to be the background", layout);
  return sizes;
}

}  // namespace rt::image
