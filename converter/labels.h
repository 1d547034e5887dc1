// --labels
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "converter/ir/graph.h"

namespace rt::converter {

/// The lines of a text file, without spaces at their ends, or blank lines after the last.
std::vector<std::string> read_labels(const std::filesystem::path& file);

/// Stores them as Model::label() reads them. A blank line is a class without a name, unless only
/// the number of the other lines fits an axis of an output. Warns of such classes, and of a number
/// that fits no axis.
void add_labels(std::vector<std::string> lines, Graph& graph);

}  // namespace rt::converter
