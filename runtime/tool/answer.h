// What a model with a task says about one photo. Failures throw std::runtime_error.
#pragma once

#include <string>
#include <vector>

#include "rt/image.h"
#include "runtime/tool/commands.h"

namespace rt::tool {

/// The pixels of a mask that have one class.
struct Region {
  int class_index = 0;
  std::string_view label;
  size_t pixels = 0;
};

/// Only the members for its task are filled. The labels point into the model.
struct Answer {
  Task task = Task::None;
  int width = 0, height = 0;
  std::vector<Prediction> classes;
  std::vector<Detection> boxes;
  std::vector<uint16_t> mask;
  /// The largest first.
  std::vector<Region> regions;
};

/// From the session's last run.
Answer read_answer(const Session& session, Task task, const Placement& placement,
                   const Options& options);

void print_answer(const std::string& photo, const Answer& answer);

/// Each gives an object on one line.
std::string answer_as_json(const std::string& photo, const Answer& answer);
std::string failure_as_json(const std::string& photo, const std::string& message);

}  // namespace rt::tool
