#include "converter/convert.h"

#include "converter/frontends/frontend.h"
#include "converter/images/camera.h"
#include "converter/passes/passes.h"
#include "converter/quantize/keep_float.h"
#include "converter/quantize/quantize.h"
#include "converter/writer/states.h"

namespace rt::converter {

Conversion convert(const std::filesystem::path& model, const Options& options,
                   const ImageOptions& images) {
  std::set<std::filesystem::path> files;
  std::unique_ptr<Graph> graph = import_model(model, options.inputs, &files);
  Options resolved = options;
  resolved.quantize.keep_float = names_to_keep(*graph, options.quantize.keep_float);
  std::optional<ImageInput> image;
  if (images != ImageOptions{}) {
    image.emplace(*graph, images);
    graph->metadata.merge(image->metadata());
  }
  if (images.camera) add_camera_input(graph, *image);
  optimize(graph);
  if (images.camera) fold_camera_input(graph, *image);
  Outcome outcome = quantize_graph(graph, resolved, image ? &*image : nullptr);
  copy_results_of_states(*graph);
  for (const auto& [key, value] : options.metadata) graph->metadata[key] = value;
  return {std::move(graph), std::move(outcome), std::move(files)};
}

}  // namespace rt::converter
