#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "converter/samples/samples.h"

namespace rt::converter {

/// The samples in .npz files that have an array for each input. An array is cut along axis 0, but
/// with `whole`, one that fits the input is a single sample. `image` is as for open_samples().
std::unique_ptr<Samples> open_npz_samples(std::vector<std::filesystem::path> files,
                                          const Graph& graph, bool whole, const ImageInput* image);

}  // namespace rt::converter
