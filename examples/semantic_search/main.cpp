// Ranks sentences by how close their meaning is to a query, with a sentence encoder such as MiniLM.
// `make demo` converts that model and runs this program.
//
//   convert all-MiniLM-L6-v2 -o minilm.rtm
//   semantic_search minilm.rtm
//
// A hub folder brings its tokenizer, and its pooling as the output `sentence_embedding`. An ONNX
// file needs --dim sequence_length=1:256 --tokenizer tokenizer.json, and often has no pooling.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "rt/model.h"
#include "rt/session.h"
#include "rt/text.h"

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

bool has_pooling(const rt::Model& model) { return model.find_output("sentence_embedding").ok(); }

/// The model's own vector for the text, or else the mean of its tokens' vectors, scaled to
/// length 1.
std::vector<float> embed(const rt::Model& model, rt::Session& session,
                         const rt::Tokenizer& tokenizer, const std::string& text) {
  const rt::PortInfo port = model.input(value_of(model.find_input("input_ids")));
  const auto limit = static_cast<size_t>(port.max_shape.elements(1));
  const std::vector<int64_t> ids = value_of(tokenizer.encode(text, {.max_tokens = limit}));
  const std::vector<int64_t> ones(ids.size(), 1), zeros(ids.size(), 0);
  const rt::Shape shape = {1, static_cast<int64_t>(ids.size())};
  check(session.set_input("input_ids", {rt::DType::Int64, shape, ids.data()}));
  check(session.set_input("attention_mask", {rt::DType::Int64, shape, ones.data()}));
  if (model.find_input("token_type_ids").ok()) {
    check(session.set_input("token_type_ids", {rt::DType::Int64, shape, zeros.data()}));
  }
  check(session.run());

  const char* output = has_pooling(model) ? "sentence_embedding" : "last_hidden_state";
  const rt::TensorView states = session.output(value_of(model.find_output(output)));
  if (states.dtype != rt::DType::Float32) fail("the model's output must be float32");
  std::vector<float> sum(states.shape.back());
  for (size_t i = 0; i < states.elements(); ++i) sum[i % sum.size()] += states.as<float>()[i];
  const float length = std::sqrt(std::inner_product(sum.begin(), sum.end(), sum.begin(), 0.0F));
  for (float& value : sum) value /= length;
  return sum;
}

void search(const std::string& path, const std::string& query,
            const std::vector<std::string>& sentences) {
  const auto opened = Clock::now();
  const rt::Model model = value_of(rt::Model::open(path.c_str()));
  rt::Session session = value_of(rt::Session::create(model));
  const double load_ms = ms_since(opened);

  const auto json = model.metadata("tokenizer.json");
  if (!json) fail(path + " has no tokenizer; convert it with --tokenizer tokenizer.json");
  const rt::Tokenizer tokenizer = value_of(rt::Tokenizer::from_json(*json));
  const std::vector<float> wanted = embed(model, session, tokenizer, query);

  const auto started = Clock::now();
  std::vector<std::pair<float, std::string>> ranking;
  for (const std::string& sentence : sentences) {
    const std::vector<float> found = embed(model, session, tokenizer, sentence);
    ranking.emplace_back(std::inner_product(found.begin(), found.end(), wanted.begin(), 0.0F),
                         sentence);
  }
  std::printf("\n%s\n%.1f MB, loads in %.2f ms, %.2f ms per sentence (%s, one thread)\n",
              path.c_str(), model.bytes().size() / 1e6, load_ms,
              ms_since(started) / sentences.size(), std::string(session.isa()).c_str());
  if (!has_pooling(model)) std::puts("It has no pooling of its own, so its tokens are averaged.");

  std::ranges::sort(ranking, std::greater());
  ranking.resize(std::min<size_t>(ranking.size(), 5));
  for (const auto& [score, sentence] : ranking) std::printf("%7.3f  %s\n", score, sentence.c_str());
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
