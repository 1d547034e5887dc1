// Ranks sentences by how close their meaning is to a query, with a sentence encoder such as MiniLM.
// `make demo` converts that model and runs this program.
//
//   convert all-MiniLM-L6-v2 -o minilm.rtm
//   semantic_search minilm.rtm
//
// A hub folder brings its tokenizer and its pooling. An ONNX file needs --dim sequence_length=1:256
// --tokenizer tokenizer.json, and its tokens are averaged. A cross-encoder works too.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "rt/encoder.h"
#include "rt/model.h"

namespace {

using Clock = std::chrono::steady_clock;

[[noreturn]] void fail(const std::string& message, int code = 1) {
  std::fprintf(stderr, "semantic_search: %s\n", message.c_str());
  std::exit(code);
}

void check(const rt::Status& status) {
  if (!status.ok()) fail(status.message());
}

template <class T>
T value_of(rt::Result<T> result) {
  check(result.status());
  return std::move(*result);
}

double ms_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

void search(const std::string& path, const std::string& query,
            const std::vector<std::string>& sentences) {
  const auto opened = Clock::now();
  const rt::Model model = value_of(rt::Model::open(path.c_str()));
  const double load_ms = ms_since(opened);
  rt::Encoder encoder = value_of(rt::Encoder::create(model));

  // An app that searches the same sentences again keeps what Encoder::embed() gives for each.
  const auto started = Clock::now();
  const std::vector<std::string_view> documents(sentences.begin(), sentences.end());
  std::vector<rt::RankedText> ranking = value_of(encoder.rerank(query, documents));
  std::printf("\n%s\n%.1f MB, loads in %.2f ms, %.2f ms per sentence (%s, one thread)\n",
              path.c_str(), model.bytes().size() / 1e6, load_ms,
              ms_since(started) / (sentences.size() + 1),
              std::string(encoder.session().isa()).c_str());

  for (const rt::RankedText& ranked : ranking) {
    if (ranked.truncated == 0) continue;
    std::fprintf(stderr, "semantic_search: %zu tokens of sentence %zu do not fit the model\n",
                 ranked.truncated, ranked.index + 1);
  }
  ranking.resize(std::min<size_t>(ranking.size(), 5));
  for (const rt::RankedText& ranked : ranking) {
    std::printf("%7.3f  %s\n", ranked.score, sentences[ranked.index].c_str());
  }
}

std::vector<std::string> read_lines(const std::string& path) {
  std::ifstream file(path);
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);) {
    if (line.ends_with('\r')) line.pop_back();
    if (!line.empty()) lines.push_back(line);
  }
  if (lines.empty()) fail("cannot read sentences from '" + path + "'; give a file with one a line");
  return lines;
}

}  // namespace

int main(int argc, char** argv) {
  std::string query = "How can I make my phone last longer between charges?";
  std::vector<std::string> sentences = {
      "Knead the dough for ten minutes, then let it rise.",
      "Dimming the screen and turning off GPS saves a lot of battery.",
      "The last train to the airport leaves at midnight.",
      "Lithium cells wear out faster when they get hot.",
      "She was charged with speeding and paid the fine.",
      "Tomatoes need six hours of sun a day.",
      "I dropped my mobile and cracked the glass.",
      "The orchestra tuned up while the hall filled.",
  };
  const char* usage = "usage: semantic_search MODEL.rtm... [--query TEXT] [--sentences FILE]";
  std::vector<std::string> models;
  for (int i = 1; i < argc; ++i) {
    const std::string argument = argv[i];
    if (argument == "--query" && i + 1 < argc) {
      query = argv[++i];
    } else if (argument == "--sentences" && i + 1 < argc) {
      sentences = read_lines(argv[++i]);
    } else if (argument.starts_with('-')) {
      fail(usage, 2);
    } else {
      models.push_back(argument);
    }
  }
  if (models.empty()) fail(usage, 2);

  std::printf("Query: %s\n", query.c_str());
  for (const std::string& model : models) search(model, query, sentences);
}
