#include "converter/tasks/image_model.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "converter/error.h"
#include "converter/labels/labels.h"
#include "converter/tasks/task.h"
#include "converter/warning.h"

namespace rt::converter {
namespace {

std::optional<ImageInput> find_input(const Graph& graph) {
  // An int8 input takes images only as a camera input.
  for (const bool camera : {false, true}) {
    try {
      ImageInput input(graph, {.camera = camera});
      if (!camera || input.type().dtype == DType::Int8) return input;
    } catch (const Error&) {
      continue;
    }
  }
  return std::nullopt;
}

/// Whether quantizing the normalized pixels gives the pixels back, or for int8 the pixels less 128.
bool takes_pixels(const Port& port, const ImageOptions& images) {
  if (port.scale == 0) return true;
  const int zero = port.zero_point + (port.value.dtype() == DType::Int8 ? 128 : 0);
  const auto has_zero = [&](float mean) { return std::abs(255.0 * mean - zero) < 2; };
  const auto has_step = [&](float deviation) {
    return std::abs(255.0 * deviation * port.scale - 1) < 0.02;
  };
  return std::ranges::all_of(images.mean, has_zero) &&
         std::ranges::all_of(images.deviation, has_step);
}

/// Puts described numbers in the form that the flags have for this input.
void adapt(ImageOptions& images, const Port& port, int channels, bool camera) {
  for (std::vector<float>* numbers : {&images.mean, &images.deviation}) {
    const auto is_valid = [&](float x) {
      return std::isfinite(x) && (x > 0 || numbers == &images.mean);
    };
    if (!std::ranges::all_of(*numbers, is_valid)) fail("its mean or deviation is out of range");
    if (numbers->empty()) continue;
    if (std::ranges::min(*numbers) == std::ranges::max(*numbers)) numbers->resize(1);
    if (numbers->size() != 1 && std::ssize(*numbers) != channels) {
      fail("it has {} channels, and input '{}' has {}", numbers->size(), port.name, channels);
    }
  }
  if (is_float(port.value.dtype())) return;
  if (takes_pixels(port, images)) {
    images.mean.clear();
    images.deviation.clear();
  } else if (!camera) {
    fail("input '{}' is quantized, and needs --camera-input to be normalized", port.name);
  }
}

bool normalizes(const ImageOptions& images) {
  return !images.mean.empty() || !images.deviation.empty();
}

bool is_task_key(const std::string& key) {
  return key == image::kTaskKey || key.starts_with("task.");
}

/// In the words of --task, so that a mistake can be corrected there.
std::string describe(const Task& task, const Graph& graph) {
  TaskEntries entries = task.entries;
  const std::string layout = entries.extract(image::kTaskLayoutKey).mapped();
  if (graph.outputs.size() == 1) {
    for (const char* key : image::kOutputKeys) entries.erase(key);
  }
  const std::string name = std::exchange(entries.at(image::kTaskKey), layout);
  return fmt::format("task: {}, as with --task {}", name, task_flag(entries));
}

/// Labels need not name a background class, which the outputs count.
std::optional<size_t> classes_to_name(const Task& task, size_t labels) {
  if (task.entries.empty()) return std::nullopt;
  const auto background = task.entries.find(image::kBackgroundKey);
  const bool has_background = background != task.entries.end()
                                  ? background->second != "none"
                                  : task.entries.at(image::kTaskLayoutKey) == "foreground";
  return has_background && labels + 1 == task.classes ? labels : task.classes;
}

}  // namespace

ImageModel::ImageModel(const std::filesystem::path& model, const Graph& source,
                       const ImageOptions& flags, TaskOptions options)
    : options_(std::move(options)), input_(find_input(source)) {
  if (!input_ && !options_.stated.empty() && options_.stated.at(image::kTaskKey) != kNoTask) {
    fail(
        "--task is for a model with one image input (NCHW or NHWC, with 1 or 3 channels), which "
        "this one lacks; leave out --task");
  }
  if (input_ && !options_.ignore_metadata) {
    try {
      std::optional<Description> found = read_own_metadata(model, source, *input_);
      if (!found) found = read_hub_files(model, source, *input_);
      if (found) description_ = std::move(*found);
    } catch (const std::runtime_error& error) {
      warn(
          "no preprocessing or labels are taken from the model's metadata or the files beside it; "
          "give them as flags, and add --ignore-metadata to silence this. {}",
          error.what());
    }
  }
  // A model may come with the very keys that the flags would give.
  if (description_.images != ImageOptions{} && !source.metadata.contains(image::kInputKey)) {
    try {
      prepare(source, flags);
    } catch (const Error& error) {
      warn("the preprocessing in {} is not used: {}", description_.images_source, error.what());
    }
  }
  if (!prepared_ && flags != ImageOptions{}) {
    input_.emplace(source, flags);
    prepared_ = true;
  }
}

void ImageModel::prepare(const Graph& source, const ImageOptions& flags) {
  ImageOptions told = description_.images;
  ImageOptions merged = flags;
  std::vector<std::string_view> taken;
  if (flags.resize == Fit::Default && told.resize != Fit::Default) {
    merged.resize = told.resize;
    merged.short_side = told.short_side;
    taken.emplace_back(description_.approximate ? "--resize (the nearest there is)" : "--resize");
  }
  // A mean makes sense only with its deviation, so a flag for either replaces both.
  if (!normalizes(flags)) {
    adapt(told, source.inputs[input_->index()], input_->channels(), flags.camera);
    if (flags.bgr && !told.bgr) {
      std::ranges::reverse(told.mean);
      std::ranges::reverse(told.deviation);
    }
    merged.mean = told.mean;
    merged.deviation = told.deviation;
    merged.bgr = flags.bgr || told.bgr;
    if (normalizes(told)) taken.insert(taken.end(), {"--mean", "--std"});
    if (told.bgr) taken.emplace_back("--bgr");
  } else {
    const auto differs = [](const std::vector<float>& numbers, float usual) {
      return std::ranges::any_of(numbers, [&](float x) { return x != usual; });
    };
    if ((flags.mean.empty() && differs(told.mean, 0)) ||
        (flags.deviation.empty() && differs(told.deviation, 1)) || (told.bgr && !flags.bgr)) {
      warn("--mean or --std replaces all of the normalization in {}, which is --mean {} --std {}{}",
           description_.images_source, fmt::join(told.mean, ","), fmt::join(told.deviation, ","),
           told.bgr ? " --bgr" : "");
    }
  }
  if (taken.empty()) return;
  input_ = ImageInput(source, merged);
  prepared_ = true;
  const bool all = flags == ImageOptions{.camera = flags.camera} && !description_.approximate;
  origin_ =
      all ? "from " + description_.images_source
          : fmt::format("with {} from {}", fmt::join(taken, ", "), description_.images_source);
}

std::vector<std::string> ImageModel::store(Graph& graph) const {
  std::vector<std::string> lines;
  if (prepared_) {
    for (const auto& [key, value] : input_->metadata()) graph.metadata[key] = value;
    if (!origin_.empty()) {
      lines.push_back(fmt::format("preprocessing: {}, {}", input_->flags(), origin_));
    }
  }
  const bool takes_labels = options_.labels.empty() && !graph.metadata.contains("labels");
  const std::vector<std::string>& labels = takes_labels ? description_.labels : options_.labels;
  Task task;
  if (input_) {
    Evidence evidence(graph, *input_, description_,
                      labels.empty() ? description_.classes : labels.size());
    task = find_task(evidence, options_.stated);
    // Ultralytics, for one, has a key of this name, whose values mean something else.
    if (const auto own = graph.metadata.find(image::kTaskKey); own != graph.metadata.end()) {
      graph.metadata.emplace("source.task", own->second);
    }
    std::erase_if(graph.metadata, [](const auto& entry) { return is_task_key(entry.first); });
    graph.metadata.insert(task.entries.begin(), task.entries.end());
  }
  if (!task.entries.empty()) lines.push_back(describe(task, graph));
  if (!task.possible.empty()) {
    lines.push_back(fmt::format("task: none, as the outputs leave it open; see --task {}",
                                fmt::join(task.possible, " or --task ")));
  }
  if (!labels.empty()) {
    // The number of described labels is the maker's word, and no slip of the user's.
    add_labels(labels, graph,
               takes_labels && task.entries.empty() ? labels.size()
                                                    : classes_to_name(task, labels.size()));
    if (takes_labels) {
      lines.push_back(
          fmt::format("labels: {}, from {}", labels.size(), description_.labels_source));
    }
  }
  if (!task.entries.empty() && input_->channels() == 3 &&
      !graph.metadata.contains(image::kInputKey)) {
    lines.emplace_back("preprocessing: unknown; to run on photos, give --resize, --mean and --std");
  }
  return lines;
}

}  // namespace rt::converter
