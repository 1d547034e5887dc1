#pragma once

#include <filesystem>
#include <memory>
#include <set>

#include "converter/images/options.h"
#include "converter/ir/graph.h"
#include "converter/options.h"
#include "converter/quantize/outcome.h"
#include "converter/tasks/options.h"

namespace rt::converter {

/// What went with the channels that were constant or unused.
struct Removed {
  size_t channels = 0;
  uint64_t multiply_adds = 0;
};

struct Conversion {
  /// For a ModelFile to write.
  std::unique_ptr<Graph> graph;
  Outcome outcome;
  /// Those that held the weights.
  std::set<std::filesystem::path> files;
  Removed removed;
  /// Lines for the summary on the preprocessing, task and labels that were stored.
  std::vector<std::string> image_notes;
  /// The model's other signatures, each converted without data. Or the encoder of an
  /// encoder-decoder, whose layers are in this outcome.
  std::vector<Conversion> siblings;
  /// The names of those that could not be.
  std::vector<std::string> left_out;

  /// This one first.
  std::vector<const Graph*> graphs() const;
};

/// Reads, simplifies and quantizes a trained model. Refusals throw Error.
Conversion convert(const std::filesystem::path& model, const Options& options,
                   const ImageOptions& images = {}, const TaskOptions& task = {});

}  // namespace rt::converter
