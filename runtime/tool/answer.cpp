#include "runtime/tool/answer.h"

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "runtime/tool/describe.h"
#include "runtime/tool/json.h"
#include "runtime/tool/load.h"

namespace rt::tool {
namespace {

constexpr size_t kDefaultClasses = 5;
constexpr size_t kDefaultBoxes = 300;

std::vector<Region> regions_of(const Model& model, const std::vector<uint16_t>& mask) {
  std::vector<size_t> pixels(size_t{kNoClass} + 1);
  for (const uint16_t index : mask) ++pixels[index];
  std::vector<Region> regions;
  for (int index = 0; index < kNoClass; ++index) {
    if (pixels[index] != 0) regions.push_back({index, class_label(model, index), pixels[index]});
  }
  std::ranges::stable_sort(regions, std::greater(), &Region::pixels);
  return regions;
}

std::string label_column(std::string_view label) {
  return label.empty() ? "" : "  " + printable(label);
}

/// Widened as it is, 0.9F would be printed as 0.8999999761581421.
double rounded(float value, double steps) {
  return std::round(static_cast<double>(value) * steps) / steps;
}

template <class Entry>
Json class_json(const Entry& entry) {
  return {{"class", entry.class_index}, {"label", entry.label}};
}

template <class Entry>
Json scored_json(const Entry& entry) {
  Json json = class_json(entry);
  json["probability"] = rounded(entry.probability, 1e7);
  return json;
}

Json run_lengths(const std::vector<uint16_t>& mask) {
  std::vector<uint16_t> classes;
  std::vector<size_t> lengths;
  for (const uint16_t index : mask) {
    if (classes.empty() || classes.back() != index) {
      classes.push_back(index);
      lengths.push_back(0);
    }
    ++lengths.back();
  }
  return {{"classes", classes}, {"lengths", lengths}};
}

std::string on_one_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

Answer read_answer(const Session& session, Task task, const Placement& placement,
                   const Options& options) {
  Answer answer = {.task = task, .width = placement.frame_width, .height = placement.frame_height};
  if (task == Task::Classify) {
    answer.classes.resize(options.top.value_or(kDefaultClasses));
    answer.classes.resize(value_of(top_classes(session, answer.classes)).size());
  } else if (task == Task::Detect) {
    DetectOptions chosen = {.threshold = options.threshold};
    if (options.iou) chosen.iou = *options.iou;
    answer.boxes.resize(options.top.value_or(kDefaultBoxes));
    answer.boxes.resize(value_of(detect(session, placement, answer.boxes, chosen)).size());
  } else {
    answer.mask.resize(static_cast<size_t>(answer.width) * static_cast<size_t>(answer.height));
    check(segment(session, placement, answer.mask));
    answer.regions = regions_of(session.model(), answer.mask);
  }
  return answer;
}

void print_answer(const std::string& photo, const Answer& answer) {
  std::printf("%s: %d x %d", printable(photo).c_str(), answer.width, answer.height);
  if (answer.task == Task::Detect) {
    std::printf(", %zu %s", answer.boxes.size(), answer.boxes.size() == 1 ? "box" : "boxes");
  }
  std::puts(answer.boxes.empty() ? "" : " (probability, class, left, top, right, bottom)");
  for (const Prediction& entry : answer.classes) {
    std::printf("  %9.4f  %5d%s\n", static_cast<double>(entry.probability), entry.class_index,
                label_column(entry.label).c_str());
  }
  for (const Detection& box : answer.boxes) {
    std::printf("  %9.4f  %5d  %5ld %5ld %5ld %5ld%s\n", static_cast<double>(box.probability),
                box.class_index, std::lround(box.left), std::lround(box.top),
                std::lround(box.right), std::lround(box.bottom), label_column(box.label).c_str());
  }
  const auto percent = [&](size_t pixels) {
    return 100.0 * static_cast<double>(pixels) / static_cast<double>(answer.mask.size());
  };
  size_t unseen = answer.mask.size();
  for (const Region& region : answer.regions) {
    std::printf("  %8.2f%%  %5d%s\n", percent(region.pixels), region.class_index,
                label_column(region.label).c_str());
    unseen -= region.pixels;
  }
  if (unseen != 0)
    std::printf("  %8.2f%%      -  (cropped off, or of no class)\n", percent(unseen));
}

std::string answer_as_json(const std::string& photo, const Answer& answer) {
  Json json = {{"photo", photo}, {"width", answer.width}, {"height", answer.height}};
  Json entries = Json::array();
  for (const Prediction& entry : answer.classes) entries.push_back(scored_json(entry));
  for (const Detection& box : answer.boxes) {
    entries.emplace_back(scored_json(box))["box"] = {rounded(box.left, 100), rounded(box.top, 100),
                                                     rounded(box.right, 100),
                                                     rounded(box.bottom, 100)};
  }
  for (const Region& region : answer.regions) {
    entries.emplace_back(class_json(region))["pixels"] = region.pixels;
  }
  const bool masked = answer.task == Task::Segment;
  json[masked ? "regions" : answer.task == Task::Detect ? "boxes" : "classes"] = std::move(entries);
  if (masked) json["mask"] = run_lengths(answer.mask);
  return on_one_line(json);
}

std::string failure_as_json(const std::string& photo, const std::string& message) {
  return on_one_line({{"photo", photo}, {"error", message}});
}

}  // namespace rt::tool
