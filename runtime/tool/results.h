#pragma once

#include <filesystem>
#include <functional>

#include "rt/model.h"
#include "rt/session.h"

namespace rt::tool {

/// Prints the type and shape of each output, and the best classes of one that is a row of scores.
void print_results(const Model& model, const Session& session);

/// Makes a folder and those above it. `flag` is the one that named it.
void make_folder(const std::filesystem::path& folder, const char* flag);

/// Writes `output(i)` to output_i.npy in the folder: all of them, or none.
void save_outputs(const std::filesystem::path& folder, size_t count,
                  const std::function<TensorView(size_t)>& output);

}  // namespace rt::tool
