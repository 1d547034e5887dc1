// --labels
#pragma once

#include <filesystem>
#include <string>

#include "rt/model.h"

namespace rt::converter {

/// The lines of a text file, as Model::label() reads them: without a byte-order mark, spaces at
/// their ends, or blank lines after the last.
std::string read_labels(const std::filesystem::path& file);

/// Warns if the model has labels, but no output with an axis of their number.
void check_labels(const Model& model);

}  // namespace rt::converter
