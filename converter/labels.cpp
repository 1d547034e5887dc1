#include "converter/labels.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "converter/error.h"
#include "converter/warning.h"
#include "runtime/io/download.h"
#include "runtime/io/text_file.h"

namespace rt::converter {
namespace {

bool has_output_axis(const Graph& graph, size_t count) {
  return std::ranges::any_of(graph.outputs, [&](const Port& port) {
    return std::ranges::any_of(port.value.shape(), [&](Size size) {
      return range_of(size).max == static_cast<int64_t>(count);
    });
  });
}

}  // namespace

std::vector<std::string> read_labels(const std::filesystem::path& file) {
  std::istringstream text(io::read_text(file));
  io::refuse_stand_in(text.view(), file.string());
  std::vector<std::string> lines;
  for (std::string line; std::getline(text, line);) {
    lines.push_back(line.substr(0, line.find_last_not_of(" \t") + 1));
  }
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  if (lines.empty()) fail("'{}' holds no labels; write one on each line", file.string());
  return lines;
}

void add_labels(std::vector<std::string> lines, Graph& graph) {
  const auto blanks = static_cast<size_t>(std::ranges::count(lines, ""));
  if (!has_output_axis(graph, lines.size()) && has_output_axis(graph, lines.size() - blanks)) {
    std::erase(lines, "");
  }
  if (const auto blank = std::ranges::find(lines, ""); blank != lines.end()) {
    warn("blank lines among the labels count as classes without a name; the first is line {}",
         blank - lines.begin() + 1);
  }
  if (!has_output_axis(graph, lines.size())) {
    std::vector<std::string> outputs;
    outputs.reserve(graph.outputs.size());
    for (const Port& port : graph.outputs) {
      outputs.push_back(fmt::format("'{}' {}", port.name, to_string(port.value.shape())));
    }
    warn("the {} labels fit no axis of {}; check for a missing or extra line, such as a background",
         lines.size(), fmt::join(outputs, " or "));
  }
  graph.metadata["labels"] = fmt::to_string(fmt::join(lines, "\n"));
}

}  // namespace rt::converter
