// --labels
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "converter/ir/graph.h"

namespace rt::converter {

/// The names in a list of lines, a table, or a JSON or YAML document, in the order of their
/// classes. A blank line, or an index that the file leaves out, gives an empty name.
std::vector<std::string> read_labels(const std::filesystem::path& file);

/// The same for JSON or YAML, which messages call `source`.
std::vector<std::string> labels_in_document(const std::string& text, const std::string& source);
/// The same for plain or numbered lines.
std::vector<std::string> labels_in_lines(const std::string& text, const std::string& source);

/// Stores them as Model::label() reads them. An empty name is a class without one, unless only
/// the number of the other names fits an axis of an output. Warns of such classes, and of a number
/// that fits no axis. The `classes` of the model's task count as an axis; 0 fits any number.
void add_labels(std::vector<std::string> names, Graph& graph, std::optional<size_t> classes);

}  // namespace rt::converter
