#include "converter/labels.h"

#include <fmt/format.h>

#include <algorithm>

#include "converter/error.h"
#include "converter/warning.h"
#include "runtime/io/file.h"

namespace rt::converter {

std::string read_labels(const std::filesystem::path& file) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  const std::vector<std::byte> bytes = io::read_file(file);
  std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (text.find('\0') != std::string_view::npos) {
    fail("the labels in '{}' are not UTF-8 text; save them as that, one a line", file.string());
  }
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
  if (text.empty()) fail("'{}' holds no labels; write one on each line", file.string());

  std::string labels;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i).starts_with("\r\n")) continue;
    const bool ends_line = text[i] == '\n' || text[i] == '\r';
    if (ends_line) labels.erase(labels.find_last_not_of(" \t") + 1);
    labels += ends_line ? '\n' : text[i];
  }
  return labels;
}

void check_labels(const Model& model) {
  const auto count = static_cast<int64_t>(model.label_count());
  if (count == 0) return;
  std::vector<std::string> outputs;
  for (size_t i = 0; i < model.output_count(); ++i) {
    const PortInfo port = model.output(i);
    if (std::ranges::count(port.max_shape, count) != 0) return;
    outputs.push_back(fmt::format("'{}' [{}]", port.name, fmt::join(port.max_shape, ", ")));
  }
  warn("the {} labels fit no axis of {}; check for a missing or extra line, such as a background",
       count, fmt::join(outputs, " or "));
}

}  // namespace rt::converter
