#include "converter/convert.h"

#include "converter/error.h"
#include "converter/frontends/frontend.h"
#include "converter/images/camera.h"
#include "converter/lower/encoder_decoder.h"
#include "converter/passes/constant_channels.h"
#include "converter/passes/passes.h"
#include "converter/quantize/cost.h"
#include "converter/quantize/keep_float.h"
#include "converter/quantize/layers.h"
#include "converter/quantize/quantize.h"
#include "converter/tasks/image_model.h"
#include "converter/text/metadata.h"
#include "converter/warning.h"
#include "converter/writer/memory_plan.h"
#include "converter/writer/states.h"
#include "converter/writer/writer.h"

namespace rt::converter {
namespace {

uint64_t multiply_adds_of_layers(const Graph& graph) {
  uint64_t total = 0;
  for (const Node* layer : layers_of(graph)) total += multiply_adds(*layer);
  return total;
}

/// Float layers take part only on their way to int8, which gives up rounding and infinities anyway.
Removed remove_channels(std::unique_ptr<Graph>& graph, const QuantizeOptions& options) {
  const uint64_t before = multiply_adds_of_layers(*graph);
  const bool floats = will_quantize(*graph, options.mode);
  const size_t channels = remove_constant_channels(graph, find_target(options.target), floats);
  return {channels, before - multiply_adds_of_layers(*graph)};
}

Conversion convert_graph(const std::filesystem::path& model, const Options& options,
                         const ImageOptions& images, const TaskOptions& task,
                         std::vector<std::string>& siblings) {
  std::set<std::filesystem::path> files;
  std::unique_ptr<Graph> graph = import_model(model, options.inputs, &files);
  siblings = graph->siblings;
  add_text_metadata(model, options.metadata, *graph);
  Options resolved = options;
  resolved.quantize.keep_float = names_to_keep(*graph, options.quantize.keep_float);
  const ImageModel image_model(model, *graph, images, task);
  const ImageInput* image = image_model.input();
  if (images.camera) add_camera_input(graph, *image);
  optimize(graph);
  if (images.camera) fold_camera_input(graph, *image);
  std::vector<std::string> notes = image_model.store(*graph);
  const Removed removed = remove_channels(graph, options.quantize);
  Outcome outcome = quantize_graph(graph, resolved, image);
  rewrite(graph, transpose_before_upsampling);
  copy_results_of_states(*graph);
  return {std::move(graph), std::move(outcome), std::move(files), removed, std::move(notes)};
}

/// Calibration data, and the flags that name layers or outputs, are about the default signature.
Options options_for(const std::string& signature, Options options) {
  options.inputs.signature = signature;
  options.metadata.clear();
  QuantizeOptions& quantize = options.quantize;
  if (quantize.mode == QuantizeMode::Static) quantize.mode = QuantizeMode::Auto;
  quantize.calibration.clear();
  quantize.keep_float.clear();
  quantize.output_kinds.clear();
  quantize.explain = false;
  return options;
}

}  // namespace

std::vector<const Graph*> Conversion::graphs() const {
  std::vector<const Graph*> all = {graph.get()};
  for (const Conversion& sibling : siblings) all.push_back(sibling.graph.get());
  return all;
}

Conversion convert(const std::filesystem::path& model, const Options& options,
                   const ImageOptions& images, const TaskOptions& task) {
  refuse_timm_folder(model);
  std::vector<std::string> names;
  Conversion conversion = convert_graph(model, options, images, task, names);
  if (lower::is_encoder_decoder(*conversion.graph)) {
    conversion.siblings.push_back({.graph = lower::encoder_of(*conversion.graph)});
    conversion.graph = lower::decoder_of(*conversion.graph);
    return conversion;
  }
  if (!options.inputs.signature.empty()) return conversion;
  if (names.size() >= schema::kMaxGraphs) {
    fail("the model has more than {} signatures; keep one with --signature", schema::kMaxGraphs);
  }
  // A file has only the metadata of its first graph.
  const TaskOptions no_task = {.stated = parse_task_flag(kNoTask), .ignore_metadata = true};
  for (const std::string& name : std::vector(names)) {
    try {
      Conversion sibling = convert_graph(model, options_for(name, options), {}, no_task, names);
      const ModelFile verified(*sibling.graph);
      std::vector<const Graph*> together = conversion.graphs();
      together.push_back(sibling.graph.get());
      share_states(together);
      conversion.siblings.push_back(std::move(sibling));
    } catch (const Error& error) {
      // A signature for training, say, should not stand in the way of the one for inference.
      warn("signature '{}' is left out: {}", name, error.what());
      conversion.left_out.push_back(name);
    }
  }
  return conversion;
}

}  // namespace rt::converter
