// Gathers what a file says about an image model: its preprocessing, its task and its labels. The
// flags come first, then the model's own metadata, then the hub files beside it.
#pragma once

#include <filesystem>
#include <optional>

#include "converter/tasks/description.h"
#include "converter/tasks/options.h"

namespace rt::converter {

class ImageModel {
 public:
  /// For a graph as it was imported, which need not take images. Refuses flags that do not suit it.
  /// A description that cannot be used gets a warning.
  ImageModel(const std::filesystem::path& model, const Graph& source, const ImageOptions& flags,
             TaskOptions options);

  /// Null unless the preprocessing is known.
  const ImageInput* input() const { return prepared_ ? &*input_ : nullptr; }

  /// Writes the metadata of the graph, which has been optimized since. Gives lines for the summary
  /// that say what was stored, and where it came from.
  std::vector<std::string> store(Graph& graph) const;

 private:
  /// Adds the described preprocessing to the flags.
  void prepare(const Graph& source, const ImageOptions& flags);

  TaskOptions options_;
  Description description_;
  std::optional<ImageInput> input_;
  bool prepared_ = false;
  /// Where the preprocessing came from, if not all from the flags.
  std::string origin_;
};

}  // namespace rt::converter
