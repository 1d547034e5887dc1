#include "converter/tasks/task.h"

#include <fmt/format.h>

#include <algorithm>

#include "converter/error.h"

namespace rt::converter {
namespace {

struct Reading {
  TaskEntries entries;
  Certainty certainty;
};
using Readings = std::vector<Reading>;

class Source final : public image::MetadataSource {
 public:
  explicit Source(const TaskEntries& entries) : entries_(entries) {}
  std::optional<std::string_view> find(const char* key) const override {
    const auto entry = entries_.find(key);
    if (entry == entries_.end()) return std::nullopt;
    return entry->second;
  }

 private:
  const TaskEntries& entries_;
};

TaskEntries entries_of(const image::TaskSpec& spec) {
  TaskEntries entries;
  image::write_task(
      spec, [&](std::string_view key, std::string_view value) { entries.emplace(key, value); });
  return entries;
}

std::string list_outputs(const Graph& graph) {
  std::vector<std::string> outputs;
  outputs.reserve(graph.outputs.size());
  for (const Port& port : graph.outputs) {
    outputs.push_back(fmt::format("'{}' {}", port.name, to_string(port.value.shape())));
  }
  return fmt::to_string(fmt::join(outputs, ", "));
}

/// Fills in what the entries leave out. Throws unless the runtime can decode the outputs so.
Task checked(const TaskEntries& entries, const Graph& graph) {
  image::TaskSpec spec = unwrap(image::parse_task(Source(entries)));
  std::string_view& main = spec.output(image::main_role(spec.layout));
  if (main.empty() && graph.outputs.size() == 1) main = graph.outputs[0].name;
  image::RoleShapes shapes;
  for (size_t role = 0; role < shapes.size(); ++role) {
    if (spec.outputs[role].empty()) continue;
    if (!image::has_role(spec.layout, static_cast<image::Role>(role))) {
      fail("the layout '{}' has no use for '{}'", entries.at(image::kTaskLayoutKey),
           image::kOutputKeys[role]);
    }
    const auto port = std::ranges::find(graph.outputs, spec.outputs[role], &Port::name);
    if (port == graph.outputs.end()) fail("the model has no output '{}'", spec.outputs[role]);
    shapes[role] = largest_shape(*port);
  }
  const image::TaskSizes sizes = unwrap(image::check_task(spec, shapes));
  return {entries_of(spec), static_cast<size_t>(sizes.classes)};
}

Readings readings_of(Evidence& evidence, const std::string& task, bool stated) {
  // More outputs are the raw heads of layers, and would make too many pairs.
  constexpr size_t kMostOutputs = 16;
  if (evidence.graph.outputs.size() > kMostOutputs) return {};
  std::vector<Candidate> found;
  if (task == "classify") found = find_classifiers(evidence, stated);
  if (task == "segment") found = find_segmenters(evidence, stated);
  if (task == "detect") {
    found = find_yolo_detectors(evidence);
    std::ranges::copy(find_box_detectors(evidence), std::back_inserter(found));
  }
  Readings readings;
  readings.reserve(found.size());
  for (const auto& [spec, certainty] : found) readings.push_back({entries_of(spec), certainty});
  return readings;
}

/// Keeps the most certain. Of masks that are alike, the first is the result, and the others are the
/// auxiliary ones of training.
void keep_best(Readings& readings) {
  if (readings.empty()) return;
  const Certainty best = std::ranges::max(readings, {}, &Reading::certainty).certainty;
  std::erase_if(readings, [&](const Reading& reading) { return reading.certainty != best; });
  const TaskEntries& first = readings[0].entries;
  const auto is_alike = [&](const Reading& reading) {
    return reading.entries.at(image::kTaskLayoutKey) == first.at(image::kTaskLayoutKey);
  };
  if (first.at(image::kTaskKey) == "segment" && std::ranges::all_of(readings, is_alike)) {
    readings.resize(1);
  }
}

bool has_entry(const Reading& reading, const TaskEntries::value_type& entry) {
  const auto own = reading.entries.find(entry.first);
  return own != reading.entries.end() && own->second == entry.second;
}

/// For each reading, the flag that tells it from the others.
std::string list_flags(const Readings& readings) {
  std::vector<std::string> flags;
  for (const Reading& reading : readings) {
    TaskEntries own = reading.entries;
    std::erase_if(own, [&](const auto& entry) {
      return entry.first != image::kTaskKey &&
             std::ranges::all_of(readings, [&](const Reading& r) { return has_entry(r, entry); });
    });
    flags.push_back("--task " + task_flag(own));
  }
  return fmt::to_string(fmt::join(flags, " or "));
}

Task stated_task(Evidence& evidence, const TaskEntries& stated) {
  const std::string& task = stated.at(image::kTaskKey);
  Readings readings = readings_of(evidence, task, true);
  const bool has_layout = stated.contains(image::kTaskLayoutKey);
  const auto narrow = [&](const TaskEntries::value_type& entry, bool always) {
    const auto differs = [&](const Reading& reading) { return !has_entry(reading, entry); };
    if (always || !std::ranges::all_of(readings, differs)) std::erase_if(readings, differs);
  };
  if (has_layout) narrow(*stated.find(image::kTaskLayoutKey), true);
  bool has_output = false;
  for (const char* key : image::kOutputKeys) {
    if (!stated.contains(key)) continue;
    narrow(*stated.find(key), false);
    has_output = true;
  }
  // The other settings correct a reading, and choose one only among those that are plausible.
  const auto is_unlikely = [](const Reading& r) { return r.certainty == Certainty::Unlikely; };
  if (!has_layout && (task == "detect" || !has_output)) std::erase_if(readings, is_unlikely);
  for (const auto& entry : stated) narrow(entry, false);
  keep_best(readings);
  if (readings.size() > 1) fail("it fits in several ways; choose {}", list_flags(readings));
  if (readings.empty() && !has_layout) {
    fail("no output looks like {}; if one is, state its layout and name, as in --task {}",
         task == "detect" ? "decoded boxes with their scores" : "the scores of classes",
         task == "detect"    ? "yolov8,output.boxes=NAME"
         : task == "segment" ? "chw,output.scores=NAME"
                             : "classes,output.scores=NAME");
  }
  TaskEntries entries = stated;
  if (!readings.empty()) entries.merge(readings[0].entries);
  return checked(entries, evidence.graph);
}

Task recognized_task(Evidence& evidence) {
  const std::string& told = evidence.description.task;
  Task none;
  // A detector may also have masks, and a segmenter a class for the whole image.
  for (const std::string task : {"detect", "segment", "classify"}) {
    if (!told.empty() && told != task) continue;
    Readings readings = readings_of(evidence, task, !told.empty());
    keep_best(readings);
    if (readings.empty() || readings[0].certainty == Certainty::Unlikely) continue;
    const bool sure = readings[0].certainty == Certainty::Sure;
    if (readings.size() == 1 && (sure || (!told.empty() && task != "detect"))) {
      try {
        return checked(readings[0].entries, evidence.graph);
      } catch (const Error&) {
        continue;
      }
    }
    none.possible.push_back(task);
    if (sure) break;
  }
  return none;
}

}  // namespace

Task find_task(Evidence& evidence, const TaskEntries& stated) {
  if (stated.empty()) return recognized_task(evidence);
  if (stated.at(image::kTaskKey) == kNoTask) return {};
  try {
    return stated_task(evidence, stated);
  } catch (const Error& error) {
    fail("--task {}: {}. The model's outputs are {}", task_flag(stated), error.what(),
         list_outputs(evidence.graph));
  }
}

}  // namespace rt::converter
