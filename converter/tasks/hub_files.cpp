// Nothing ties a file to the model beside it, so all that the two both state is compared.
#include <fmt/format.h>

#include <algorithm>

#include "converter/error.h"
#include "converter/frontends/hub/folder.h"
#include "converter/ir/traits.h"
#include "converter/labels/labels.h"
#include "converter/tasks/options.h"
#include "converter/tasks/preprocessor.h"
#include "converter/tasks/timm.h"
#include "converter/warning.h"

namespace rt::converter {
namespace {

namespace fs = std::filesystem;

constexpr char kConfig[] = "config.json";
constexpr char kPreprocessor[] = "preprocessor_config.json";

/// A repository on the hub keeps its exports in a subfolder.
fs::path folder_of(const fs::path& model) {
  fs::path folder = model.parent_path();
  const bool has_own = hub::is_listed(folder / kConfig) || hub::is_listed(folder / kPreprocessor);
  if (has_own || fs::absolute(model).lexically_normal().parent_path().filename() != "onnx") {
    return folder;
  }
  return folder.filename() == "onnx" ? folder.parent_path() : folder / "..";
}

class Comparison {
 public:
  Comparison(const Graph& graph, const ImageInput& input, const fs::path& folder)
      : graph_(graph), input_(input), folder_(folder) {}

  /// An output of class ids does not show their number.
  void classes(size_t count, bool may_add_background) {
    const auto wanted = static_cast<int64_t>(count);
    const auto has_them = [&](const Port& port) {
      return std::ranges::any_of(port.value.shape(), [&](Size size) {
        return at_largest(size) == wanted || (may_add_background && at_largest(size) == wanted + 1);
      });
    };
    const auto has_ids = [](const Port& port) {
      return !is_float(port.value.dtype()) && port.scale == 0;
    };
    if (std::ranges::any_of(graph_.outputs, has_them)) {
      tied_ = true;
    } else if (std::ranges::none_of(graph_.outputs, has_ids)) {
      refuse(kConfig, fmt::format("it has {} classes, and no output has as many", count));
    }
  }

  /// The layers of a classifier's head have one row for each image, or else it is the last alone.
  void width(const Json& stated, bool of_head) {
    if (!stated.is_integer()) return;
    const int64_t channels = stated.integer();
    std::vector<const Node*> layers = graph_.nodes();
    std::erase_if(layers,
                  [](const Node* node) { return !is_product(node->op) && node->op != Op::MatMul; });
    for (const Node* layer : layers) {
      const Value y = layer->outputs[0];
      const bool pooled = y.shape().elements() == y.size(0) * y.size(-1) &&
                          at_largest(y.size(0)) <= at_largest(input_.type().shape[0]);
      if (of_head && !pooled && layer != layers.back()) continue;
      if (at_largest(layer->inputs[0].size(-1)) == channels ||
          (!of_head && at_largest(y.size(-1)) == channels)) {
        tied_ = true;
        return;
      }
    }
    refuse(kConfig, fmt::format("it has {} features, and no layer {}has as many", channels,
                                of_head ? "of the head " : ""));
  }

  void size(const char* file, Sides stated) const {
    const Sizes& shape = input_.type().shape;
    const size_t y = input_.steps().height_axis(shape.rank());
    const auto allows = [&](size_t axis, int64_t side) {
      return range_of(shape[axis]).min <= side && side <= range_of(shape[axis]).max;
    };
    if (allows(y, stated.height) && allows(y + 1, stated.width)) return;
    refuse(file, fmt::format("it is for images of {}x{}, and the input is {}", stated.height,
                             stated.width, to_string(shape)));
  }

  /// Whether something more than the size of the input has agreed.
  bool tied() const { return tied_; }

 private:
  [[noreturn]] void refuse(const char* file, const std::string& cause) const {
    fail("{} seems to belong to another model: {}", (folder_ / file).string(), cause);
  }

  const Graph& graph_;
  const ImageInput& input_;
  const fs::path& folder_;
  bool tied_ = false;
};

Description from_timm(const Json& config, const ImageInput& input, Comparison& compare) {
  Description found = timm::describe(config, sides_of(input));
  const Json cfg = timm::pretrained_cfg(config);
  if (found.classes != 0) compare.classes(found.classes, false);
  compare.width(config["num_features"], found.classes != 0);
  if (const auto size = cfg["input_size"].items();
      size.size() == 3 && cfg["fixed_input_size"].flag(false)) {
    compare.size(kConfig, {size[1].count(), size[2].count()});
  }
  return found;
}

/// Empty unless the model's class has a head that says.
std::string task_of(const Json& config) {
  const std::vector<Json> classes = config["architectures"].items();
  const std::string name = classes.empty() ? "" : classes[0].text();
  const auto has = [&](std::string_view head) { return name.find(head) != std::string::npos; };
  if (config["problem_type"].text("") == "regression" || has("ForDepthEstimation") ||
      has("ForImageSuperResolution") || has("ForPoseEstimation")) {
    return kNoTask;
  }
  if (has("ForImageClassification")) return "classify";
  if (has("ForObjectDetection")) return "detect";
  return has("ForSemanticSegmentation") ? "segment" : "";
}

void read_classes(const Json& config, Description& found, Comparison& compare) {
  found.task = task_of(config);
  found.multi_label = config["problem_type"].text("") == "multi_label_classification";
  // A backbone keeps the labels of the head that it was trained with.
  const bool has_head =
      config["architectures"] ? !found.task.empty() && found.task != kNoTask : true;
  if (!config["id2label"] || !has_head) return;
  found.labels = labels_in_document(config["id2label"].dump(), "id2label");
  found.classes = found.labels.size();
  compare.classes(found.classes, found.task == "detect" || found.task.empty());
  const auto is_placeholder = [](const std::string& name) { return name.starts_with("LABEL_"); };
  if (std::ranges::all_of(found.labels, is_placeholder)) found.labels.clear();
}

Description from_transformers(const Json& config, const Json& processor, Comparison& compare) {
  Description found;
  read_classes(config, found, compare);
  const std::vector<Json> stages = config["hidden_sizes"].items();
  compare.width(stages.empty() ? config["hidden_size"] : stages.back(), false);
  if (!processor) return found;
  const std::optional<Sides> size = read_image_processor(processor, found);
  // A model that is known to be this one may have been exported at another size.
  if (size && !(compare.tied() && found.images.resize == Fit::Stretch)) {
    compare.size(kPreprocessor, *size);
  }
  return found;
}

}  // namespace

std::optional<Description> read_hub_files(const fs::path& model, const Graph& graph,
                                          const ImageInput& input) {
  const hub::Folder folder(folder_of(model));
  const Json nothing = Json::parse("null", "");
  const auto object_in = [&](const char* name) {
    const Json json = folder.optional_json(name);
    return json.is_object() ? json : nothing;
  };
  Json config = object_in(kConfig);
  Json processor = object_in(kPreprocessor);
  if (!is_image_processor(processor)) processor = nothing;
  const bool is_timm = timm::is_config(config);
  if (!is_timm && config.has("vocab_size") && !config.has("image_size")) config = nothing;
  if (!is_timm && !processor && !config.has("id2label")) return std::nullopt;

  Comparison compare(graph, input, folder.path());
  Description found =
      is_timm ? from_timm(config, input, compare) : from_transformers(config, processor, compare);
  found.images_source = (folder.path() / (is_timm ? kConfig : kPreprocessor)).string();
  found.labels_source = (folder.path() / kConfig).string();
  if (!compare.tied() && graph.inputs[input.index()].name != "pixel_values") {
    warn("nothing shows that {} belongs to this model; if it does not, add --ignore-metadata",
         processor || is_timm ? found.images_source : found.labels_source);
  }
  return found;
}

}  // namespace rt::converter
