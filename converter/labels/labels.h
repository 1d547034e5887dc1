// --labels
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "converter/ir/graph.h"

namespace rt::converter {

/// The names in a list of lines, a table, or a JSON or YAML document, in the order of their
/// classes. A blank line, or an index that the file leaves out, gives an empty name.
std::vector<std::string> read_labels(const std::filesystem::path& file);

/// Stores them as Model::label() reads them. An empty name is a class without one, unless only
/// the number of the other names fits an axis of an output. Warns of such classes, and of a number
/// that fits no axis.
void add_labels(std::vector<std::string> names, Graph& graph);

}  // namespace rt::converter
