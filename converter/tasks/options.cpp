#include "converter/tasks/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "converter/error.h"
#include "converter/labels/formats.h"
#include "runtime/tasks/image/task.h"

namespace rt::converter {
namespace {

/// The flag leaves it out of the keys.
constexpr std::string_view kPrefix = "task.";

using Choices = std::span<const std::string_view>;

/// A key without choices takes a number or the name of an output.
std::map<std::string_view, Choices> settings() {
  std::map<std::string_view, Choices> all = {{image::kTaskLayoutKey, image::kLayoutNames},
                                             {image::kScoreFunctionKey, image::kScoreFunctionNames},
                                             {image::kBoxFormatKey, image::kBoxFormatNames},
                                             {image::kCoordinatesKey, image::kCoordinatesNames},
                                             {image::kBackgroundKey, image::kBackgroundNames},
                                             {image::kSuppressKey, image::kSuppressNames},
                                             {image::kClassCountKey, {}}};
  for (const char* key : image::kOutputKeys) all[key] = {};
  return all;
}

/// Empty unless the name is that of a layout.
std::string_view task_of_layout(std::string_view name) {
  const auto index = std::ranges::find(image::kLayoutNames, name) - image::kLayoutNames.begin();
  if (index == std::ssize(image::kLayoutNames)) return {};
  return image::task_name(static_cast<image::OutputLayout>(index));
}

void add_setting(std::string_view text, TaskEntries& entries) {
  const auto known = settings();
  const size_t equals = text.find('=');
  const std::string_view name = text.substr(0, equals);
  const std::string key = fmt::format("{}{}", kPrefix, name);
  if (equals == std::string_view::npos || equals + 1 == text.size() || !known.contains(key)) {
    std::vector<std::string_view> names;
    names.reserve(known.size());
    for (const auto& setting : known) names.push_back(setting.first.substr(kPrefix.size()));
    fail("'{}' is no setting; write KEY=VALUE, with one of the keys {}", text,
         fmt::join(names, ", "));
  }
  const std::string_view value = text.substr(equals + 1);
  const Choices choices = known.at(key);
  if (!choices.empty() && std::ranges::find(choices, value) == choices.end()) {
    fail("{} must be one of {}", name, fmt::join(choices, ", "));
  }
  if (key == image::kClassCountKey) {
    const int64_t count = labels::as_integer(value).value_or(0);
    if (count < 1 || count > INT32_MAX) fail("{} must be a positive whole number", name);
  }
  if (!entries.emplace(key, value).second) fail("{} is given twice; keep one", name);
}

}  // namespace

TaskEntries parse_task_flag(std::string_view text) {
  const std::string_view first = text.substr(0, text.find(','));
  TaskEntries entries = {{image::kTaskKey, std::string(first)}};
  if (const std::string_view task = task_of_layout(first); !task.empty()) {
    entries = {{image::kTaskKey, std::string(task)}, {image::kTaskLayoutKey, std::string(first)}};
  } else if (first != "classify" && first != "detect" && first != "segment" && first != kNoTask) {
    fail("write classify, detect, segment or none, or one of the layouts {}",
         fmt::join(image::kLayoutNames, ", "));
  }
  for (text.remove_prefix(first.size()); !text.empty();) {
    if (first == kNoTask) fail("none takes no settings");
    const std::string_view setting = text.substr(1, text.find(',', 1) - 1);
    add_setting(setting, entries);
    text.remove_prefix(setting.size() + 1);
  }
  if (const auto layout = entries.find(image::kTaskLayoutKey); layout != entries.end()) {
    const std::string_view task = task_of_layout(layout->second);
    if (task != entries[image::kTaskKey]) fail("the layout {} belongs to {}", layout->second, task);
  }
  return entries;
}

std::string task_flag(const TaskEntries& entries) {
  std::string text = entries.at(image::kTaskKey);
  for (const auto& [key, value] : entries) {
    if (key.starts_with(kPrefix)) text += fmt::format(",{}={}", key.substr(kPrefix.size()), value);
  }
  return text;
}

}  // namespace rt::converter
