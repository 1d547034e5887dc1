#include "converter/samples/text_samples.h"

#include <algorithm>
#include <iterator>
#include <string>

#include "converter/error.h"
#include "converter/samples/text_feed.h"
#include "converter/warning.h"
#include "runtime/files/download.h"
#include "runtime/files/text_file.h"

namespace rt::converter {
namespace {

namespace fs = std::filesystem;

/// More would lengthen the conversion, and hardly change the statistics.
constexpr size_t kMostSamples = 512;
/// A longer text is tokenized in parts, so that only those which are chosen need to be.
constexpr size_t kPartBytes = 16384;

/// Keeps up to kMostSamples, spread evenly. Gives whether any were dropped.
template <class T>
bool thin_out(std::vector<T>& all) {
  if (all.size() <= kMostSamples) return false;
  std::vector<T> kept;
  kept.reserve(kMostSamples);
  for (uint64_t i = 0; i < kMostSamples; ++i) {
    kept.push_back(std::move(all[i * all.size() / kMostSamples]));
  }
  all = std::move(kept);
  return true;
}

/// Cuts after a line if there is one, else after a word, and else between two characters.
void append_parts(std::string_view text, std::vector<std::string_view>& parts) {
  while (text.size() > kPartBytes) {
    const std::string_view most = text.substr(0, kPartBytes);
    size_t end = most.rfind('\n');
    if (end == most.npos || end < kPartBytes / 2) end = most.rfind(' ');
    if (end == most.npos || end < kPartBytes / 2) end = kPartBytes;
    while ((text[end] & 0xC0) == 0x80) --end;
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end);
  }
  parts.push_back(text);
}

std::string read_plain_text(const fs::path& file) {
  for (const char* extension : {".json", ".jsonl", ".csv", ".parquet"}) {
    if (file.extension() != extension) continue;
    fail(
        "--calibration reads plain text, and '{}' is a table; save its texts in a .txt file, one a "
        "line",
        file.string());
  }
  std::string text = io::read_text(file);
  io::refuse_failed_download(text, file.string());
  return text;
}

class TextSamples final : public Samples {
 public:
  TextSamples(const std::vector<fs::path>& files, const Graph& graph) : feed_(graph) {
    std::vector<std::string> texts(files.size());
    std::ranges::transform(files, texts.begin(), read_plain_text);
    std::vector<std::string_view> parts;
    for (const std::string& text : texts) {
      const std::vector<std::string_view> lines = io::filled_lines(text);
      if (feed_.decodes() && !lines.empty()) {
        const size_t end = text.find_last_not_of(" \t\n") + 1;
        const auto start = static_cast<size_t>(lines.front().data() - text.data());
        append_parts(std::string_view(text).substr(start, end - start), parts);
        continue;
      }
      for (const std::string_view line : lines) append_parts(line, parts);
    }
    const bool many_parts = thin_out(parts);
    for (const std::string_view part : parts) {
      std::ranges::move(feed_.encode(part), std::back_inserter(encodings_));
    }
    if (thin_out(encodings_) || many_parts) {
      warn("the calibration text is long, so {} samples from all over it are used", size());
    }
    if (encodings_.empty()) {
      fail("'{}' holds no text; put typical inputs there, one a line", files.front().string());
    }
  }

  size_t size() const override { return encodings_.size(); }
  void for_each(const std::function<void(const Sample&)>& visit) const override {
    for (const Encoding& encoding : encodings_) visit(feed_.sample(encoding));
  }

 private:
  TextFeed feed_;
  std::vector<Encoding> encodings_;
};

}  // namespace

std::unique_ptr<Samples> open_text_samples(const std::vector<fs::path>& files, const Graph& graph) {
  if (!has_tokenizer(graph)) {
    fail("'{}' is text, but the model has no tokenizer; add --tokenizer, or use an .npz",
         files.front().string());
  }
  return std::make_unique<TextSamples>(files, graph);
}

}  // namespace rt::converter
