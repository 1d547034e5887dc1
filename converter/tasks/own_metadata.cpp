#include <algorithm>
#include <cctype>

#include "converter/error.h"
#include "converter/frontends/json.h"
#include "converter/frontends/tflite/metadata.h"
#include "converter/labels/labels.h"
#include "converter/tasks/description.h"
#include "converter/tasks/options.h"

namespace rt::converter {
namespace {

using Entries = std::map<std::string, std::string>;

/// In lower case, since Python prints True where JSON has true.
std::string lowered(const Entries& entries, const std::string& key) {
  std::string text = entries.contains(key) ? entries.at(key) : "";
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

Detector detector_of(const Entries& entries) {
  const auto mentions = [&](const char* key, std::string_view text) {
    return lowered(entries, key).find(text) != std::string::npos;
  };
  if (mentions("head", "rtdetr") || mentions("description", "rt-detr") ||
      mentions("description", "rtdetr")) {
    return Detector::RtDetr;
  }
  const bool end_to_end = mentions("end2end", "true") || mentions("args", "'nms': true") ||
                          mentions("args", R"("nms":true)");
  return end_to_end ? Detector::YoloEndToEnd : Detector::Yolo;
}

/// The exporter of the YOLOv5 repository writes only `names` and `stride`.
std::optional<Description> from_ultralytics(const Entries& entries, const Graph& graph) {
  if (!entries.contains("names") || !(entries.contains("stride") || entries.contains("imgsz") ||
                                      lowered(entries, "author") == "ultralytics")) {
    return std::nullopt;
  }
  Description found;
  found.images_source = found.labels_source = "the model's Ultralytics metadata";
  found.labels = labels_in_document(entries.at("names"), "names");
  found.classes = found.labels.size();
  const std::string task = lowered(entries, "task");
  if (task.empty()) {
    // The classifiers of that repository are normalized in another way, which it does not state.
    if (graph.outputs.empty() || graph.outputs[0].value.rank() != 3) return found;
    found.task = "detect";
    found.detector = Detector::YoloV5;
  } else if (task == "detect" || task == "segment" || task == "pose") {
    // The masks of instances, and keypoints, come with boxes.
    found.task = "detect";
    found.detector = detector_of(entries);
  } else {
    found.task = task == "classify" ? "classify" : task == "semantic" ? "segment" : kNoTask;
  }
  found.images = {.resize = Fit::Letterbox, .mean = {0}, .deviation = {1}};
  if (task == "classify") found.images.resize = Fit::Crop;
  if (found.detector == Detector::RtDetr || task == "depth") found.images.resize = Fit::Stretch;
  return found;
}

/// As the ONNX exporter writes them: each value as text.
Entries entries_of(const Json& object) {
  Entries entries;
  for (const auto& [key, value] : object.members()) {
    entries[key] = value.is_text() ? value.text() : value.dump();
  }
  return entries;
}

Description from_tflite(const tflite::Metadata& metadata, const Graph& graph) {
  Description found;
  found.images_source = found.labels_source = "the model's TFLite metadata";
  // It does not say how to resize. Boxes and masks should cover the whole photo.
  const bool locates =
      std::ranges::any_of(graph.outputs, [](const Port& port) { return port.value.rank() > 2; });
  if (metadata.describes_image) found.images.resize = locates ? Fit::Stretch : Fit::Crop;
  for (const float mean : metadata.mean) found.images.mean.push_back(mean / 255);
  for (const float x : metadata.deviation) found.images.deviation.push_back(x / 255);
  if (!metadata.labels.empty()) found.labels = labels_in_lines(metadata.labels, "the label file");
  found.classes = found.labels.size();
  return found;
}

}  // namespace

std::optional<Description> read_own_metadata(const std::filesystem::path& model, const Graph& graph,
                                             const ImageInput& input) {
  if (std::optional<Description> found = from_ultralytics(graph.metadata, graph)) {
    // Its exports for TensorFlow, which are channels-last, divide the boxes by the input's size.
    found->pixels = input.steps().channels_first;
    return found;
  }
  if (const std::string packed = tflite::read_packed_file(model, "metadata.json");
      !packed.empty()) {
    const Entries entries = entries_of(Json::parse(packed, "its metadata.json"));
    if (std::optional<Description> found = from_ultralytics(entries, graph)) return found;
  }
  const std::optional<tflite::Metadata> metadata = tflite::read_metadata(model);
  return metadata ? std::optional(from_tflite(*metadata, graph)) : std::nullopt;
}

}  // namespace rt::converter
