#include "converter/labels/labels.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "converter/error.h"
#include "converter/labels/formats.h"
#include "converter/warning.h"
#include "runtime/files/download.h"
#include "runtime/files/text_file.h"

namespace rt::converter {
namespace {

/// The classes before an index take memory, whether or not the file names them.
constexpr int64_t kLargestIndex = 1 << 22;

std::vector<labels::Label> parse(const std::string& text, const std::filesystem::path& file) {
  if (labels::trimmed(text).empty()) return {};
  std::string type = file.extension().string();
  for (char& c : type) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (type == ".json" || type == ".yaml" || type == ".yml" || labels::looks_like_document(text)) {
    return labels::from_document(text, file.string());
  }
  if (type == ".csv" || type == ".tsv" || labels::looks_like_table(text)) {
    return labels::from_table(text, file.string());
  }
  return labels::from_lines(text, file.string());
}

bool has_output_axis(const Graph& graph, size_t count) {
  return std::ranges::any_of(graph.outputs, [&](const Port& port) {
    return std::ranges::any_of(port.value.shape(), [&](Size size) {
      return range_of(size).max == static_cast<int64_t>(count);
    });
  });
}

std::vector<std::string> in_order(const std::vector<labels::Label>& found,
                                  const std::string& source) {
  std::vector<std::string> names;
  for (const auto& [index, given] : found) {
    const std::string_view name = labels::trimmed(given);
    if (name.empty()) continue;
    if (index < 0 || index > kLargestIndex) {
      fail("'{}' gives '{}' the index {}; number the classes as the model does, from 0", source,
           name, index);
    }
    if (name.find_first_of(std::string_view("\n\r\0", 3)) != std::string_view::npos) {
      fail("label {} of '{}' holds a line break or a zero byte; remove that", index, source);
    }
    if (index >= std::ssize(names)) names.resize(index + 1);
    if (!names[index].empty()) {
      fail("'{}' gives the index {} to both '{}' and '{}'; give each class its own", source, index,
           names[index], name);
    }
    names[index] = name;
  }
  if (names.empty()) fail("'{}' holds no labels; write one on each line", source);
  return names;
}

}  // namespace

std::vector<std::string> read_labels(const std::filesystem::path& file) {
  const std::string text = io::read_text(file);
  io::refuse_failed_download(text, file.string());
  return in_order(parse(text, file), file.string());
}

std::vector<std::string> labels_in_document(const std::string& text, const std::string& source) {
  return in_order(labels::from_document(text, source), source);
}

std::vector<std::string> labels_in_lines(const std::string& text, const std::string& source) {
  return in_order(labels::from_lines(text, source), source);
}

void add_labels(std::vector<std::string> names, Graph& graph, std::optional<size_t> classes) {
  const auto fits = [&](size_t count) {
    return classes == count || classes == size_t{0} || has_output_axis(graph, count);
  };
  const auto blanks = static_cast<size_t>(std::ranges::count(names, ""));
  if (!fits(names.size()) && fits(names.size() - blanks)) std::erase(names, "");
  if (const auto blank = std::ranges::find(names, ""); blank != names.end()) {
    warn(
        "blank lines among the labels, and indices that they leave out, count as classes without a "
        "name; the first is line {}, or index {}",
        blank - names.begin() + 1, blank - names.begin());
  }
  if (!fits(names.size())) {
    std::vector<std::string> outputs;
    outputs.reserve(graph.outputs.size());
    for (const Port& port : graph.outputs) {
      outputs.push_back(fmt::format("'{}' {}", port.name, to_string(port.value.shape())));
    }
    warn("the {} labels fit no axis of {}; check for a missing or extra line, such as a background",
         names.size(), fmt::join(outputs, " or "));
  }
  graph.metadata["labels"] = fmt::to_string(fmt::join(names, "\n"));
}

}  // namespace rt::converter
