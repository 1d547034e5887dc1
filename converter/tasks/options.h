#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace rt::converter {

/// Keys of runtime/tasks/image/task.h, with their values.
using TaskEntries = std::map<std::string, std::string>;

/// The task of a model whose outputs are not to be decoded.
inline constexpr char kNoTask[] = "none";

/// What the user says about the meaning of a model's outputs.
struct TaskOptions {
  /// --task, or nothing.
  TaskEntries stated;
  /// --labels
  std::vector<std::string> labels;
  /// --ignore-metadata
  bool ignore_metadata = false;
};

/// Reads a task or a layout, and then any ",KEY=VALUE". Throws Error.
TaskEntries parse_task_flag(std::string_view text);

/// The reverse, for entries that have a task.
std::string task_flag(const TaskEntries& entries);

}  // namespace rt::converter
