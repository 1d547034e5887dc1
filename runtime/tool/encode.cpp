// The commands that take texts through an encoder: embed, classify and rerank.
#include <algorithm>
#include <array>
#include <charconv>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

#include "rt/encoder.h"
#include "runtime/files/path.h"
#include "runtime/files/printable.h"
#include "runtime/files/text_file.h"
#include "runtime/tool/commands.h"
#include "runtime/tool/json.h"
#include "runtime/tool/load.h"
#include "runtime/tool/one_text.h"

namespace rt::tool {

#ifdef RT_HAS_TEXT

namespace {

constexpr size_t kUsualTop = 5;

/// In the order of the command line.
std::vector<std::string> read_texts(const EncoderOptions& options) {
  std::vector<std::string> texts;
  for (const auto& [given, source] : options.texts) {
    if (source != TextSource::Lines) {
      texts.push_back(source == TextSource::File ? read_one_text(given) : given);
      continue;
    }
    const std::string text = io::read_text(io::path_of(given));
    const std::vector<std::string_view> lines = io::filled_lines(text);
    if (lines.empty())
      throw std::runtime_error("'" + given + "' is blank; put a text on each line");
    texts.insert(texts.end(), lines.begin(), lines.end());
  }
  return texts;
}

/// With the fewest digits that give the same float again.
std::string digits(float x) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), x).ptr};
}

/// The lost tokens may also be those of a `partner`, such as "the query".
void warn_if_truncated(const Encoder& encoder, size_t index, size_t truncated,
                       const std::string& partner = "") {
  if (truncated == 0) return;
  std::fprintf(stderr,
               "rt: warning: text %zu%s is too long: the model reads %zu tokens, so %zu are left "
               "out; split it to have all of it read\n",
               index + 1, (partner.empty() ? "" : " or " + partner).c_str(), encoder.max_tokens(),
               truncated);
}

/// Turns offsets in bytes into offsets in characters. It is quick if they come in order.
class CharacterCounter {
 public:
  explicit CharacterCounter(std::string_view text) : text_(text) {}

  size_t operator()(size_t offset) {
    if (offset < bytes_) bytes_ = characters_ = 0;
    for (; bytes_ < offset; ++bytes_) characters_ += (text_[bytes_] & 0xC0) != 0x80 ? 1 : 0;
    return characters_;
  }

 private:
  std::string_view text_;
  size_t bytes_ = 0, characters_ = 0;
};

Json json_of(const std::vector<TextLabel>& labels, const char* name, const char* index) {
  Json list = Json::array();
  for (const TextLabel& label : labels) {
    list.push_back({{name, label.name}, {index, label.index}, {"score", label.score}});
  }
  return list;
}

Json json_of(const std::vector<TextSpan>& spans, const std::string& text) {
  CharacterCounter characters(text);
  Json list = Json::array();
  for (const TextSpan& span : spans) {
    list.push_back({{"text", text.substr(span.begin, span.end - span.begin)},
                    {"start", characters(span.begin)},
                    {"end", characters(span.end)},
                    {"score", span.score}});
    if (!span.label.empty()) list.back()["label"] = span.label;
  }
  return list;
}

Json classify_one(Encoder& encoder, const Options& options, const std::string& text, size_t index) {
  const EncoderOptions& own = options.encoder;
  if (own.question || encoder.task() == TextTask::Answer) {
    if (!own.question) throw std::runtime_error("the model answers questions; add --question TEXT");
    const auto answers = value_of(encoder.answer(*own.question, text, options.top.value_or(1)));
    return {{"answers", json_of(answers, text)}};
  }
  if (!own.pair && encoder.task() == TextTask::FindEntities) {
    return {{"entities", json_of(value_of(encoder.find_entities(text)), text)}};
  }
  if (!own.pair && encoder.task() == TextTask::FillMasks) {
    CharacterCounter characters(text);
    Json masks = Json::array();
    for (const MaskFill& fill :
         value_of(encoder.fill_masks(text, options.top.value_or(kUsualTop)))) {
      masks.push_back({{"start", characters(fill.begin)},
                       {"end", characters(fill.end)},
                       {"tokens", json_of(fill.tokens, "text", "id")}});
    }
    return {{"masks", masks}};
  }
  TextClasses classes = value_of(encoder.classify(text, own.pair));
  warn_if_truncated(encoder, index, classes.truncated, own.pair ? "its --pair" : "");
  classes.labels.resize(std::min(classes.labels.size(), options.top.value_or(SIZE_MAX)));
  return {{"labels", json_of(classes.labels, "label", "index")},
          {"truncated_tokens", classes.truncated}};
}

/// A line for each entry: its score, and what it has of a label, a text and a place.
void print_entries(const Json& entries) {
  if (entries.empty()) std::puts("nothing found");
  for (const Json& entry : entries) {
    if (entry.contains("tokens")) {
      std::printf("mask at %zu:\n", entry["start"].get<size_t>());
      print_entries(entry["tokens"]);
      continue;
    }
    std::printf("%7.3f", entry["score"].get<double>());
    for (const char* key : {"label", "text"}) {
      if (!entry.contains(key)) continue;
      std::printf("  %s", io::printable(entry[key].get<std::string>()).c_str());
    }
    if (entry.contains("start")) {
      std::printf("  (%zu to %zu)", entry["start"].get<size_t>(), entry["end"].get<size_t>());
    }
    std::puts("");
  }
}

}  // namespace

void embed(const Options& options) {
  const std::vector<std::string> texts = read_texts(options.encoder);
  const Model model = open_model(options);
  Encoder encoder = value_of(Encoder::create(model, session_options(options)));
  // Nothing is printed unless all texts succeed.
  std::string rows;
  std::string truncated;
  for (size_t i = 0; i < texts.size(); ++i) {
    const TextEmbedding embedding = value_of(encoder.embed(texts[i], options.encoder.prompt_name));
    warn_if_truncated(encoder, i, embedding.truncated);
    truncated += (i > 0 ? ", " : "") + std::to_string(embedding.truncated);
    std::string row;
    for (const float x : embedding.values)
      row += (row.empty() ? "" : options.json ? ", " : " ") + digits(x);
    rows += options.json ? (i > 0 ? ",\n    [" : "    [") + row + "]" : row + "\n";
  }
  if (options.json) {
    std::printf("{\n  \"embeddings\": [\n%s\n  ],\n  \"truncated_tokens\": [%s]\n}\n", rows.c_str(),
                truncated.c_str());
  } else {
    std::fputs(rows.c_str(), stdout);
  }
}

void classify(const Options& options) {
  const std::vector<std::string> texts = read_texts(options.encoder);
  const Model model = open_model(options);
  Encoder encoder = value_of(Encoder::create(model, session_options(options)));
  Json results = Json::array();
  for (size_t i = 0; i < texts.size(); ++i) {
    results.push_back(classify_one(encoder, options, texts[i], i));
  }
  if (options.json) {
    print_json({{"results", results}});
    return;
  }
  for (size_t i = 0; i < texts.size(); ++i) {
    if (texts.size() > 1) std::printf("%stext %zu:\n", i > 0 ? "\n" : "", i + 1);
    print_entries(results[i].front());
  }
}

void rerank(const Options& options) {
  const std::vector<std::string> texts = read_texts(options.encoder);
  const Model model = open_model(options);
  Encoder encoder = value_of(Encoder::create(model, session_options(options)));
  const std::vector<std::string_view> documents(texts.begin(), texts.end());
  Json results = Json::array();
  for (const RankedText& ranked : value_of(encoder.rerank(options.encoder.query, documents))) {
    warn_if_truncated(encoder, ranked.index, ranked.truncated, "the query");
    if (results.size() == options.top) continue;
    results.push_back({{"index", ranked.index},
                       {"score", ranked.score},
                       {"text", texts[ranked.index]},
                       {"truncated_tokens", ranked.truncated}});
  }
  if (options.json) {
    print_json({{"results", results}});
  } else {
    print_entries(results);
  }
}

#else

void embed(const Options& /*options*/) {
  throw std::runtime_error(
      "this build cannot read text; build it with RT_BUILD_TEXT on, and with the libraries for "
      "this target, as docs/cross-compiling.md describes");
}
void classify(const Options& options) { embed(options); }
void rerank(const Options& options) { embed(options); }

#endif

}  // namespace rt::tool
