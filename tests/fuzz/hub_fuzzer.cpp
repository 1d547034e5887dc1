// An input is a bundle of the folder's files. One called NAME.header stands for the safetensors
// file NAME, whose length and data are made up to fit it.
#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <set>

#include "tests/fuzz/bundle.h"
#include "tests/fuzz/convert_file.h"

namespace {

namespace fs = std::filesystem;
using namespace rt::fuzz;

constexpr uint64_t kMostData = 1 << 18;
constexpr int kContext = 8;

/// Bytes that are small numbers in every float type.
const std::string& made_up_data() {
  static const std::string data = [] {
    std::string bytes(kMostData, '\0');
    std::minstd_rand random;  // NOLINT(cert-msc*): a run must repeat
    for (char& byte : bytes) byte = static_cast<char>(0x30 | (random() & 0x8F));
    return bytes;
  }();
  return data;
}

std::string safetensors(const std::string& header) {
  // An end offset is the last number of a list.
  uint64_t end = 0;
  for (size_t at = header.find(','); at != std::string::npos; at = header.find(',', at + 1)) {
    const uint64_t number = std::strtoull(&header[at + 1], nullptr, 10);
    if (number <= kMostData) end = std::max(end, number);
  }
  const uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof(length)) + header +
         made_up_data().substr(0, end);
}

/// Quantizing takes most of a conversion's time, and few mutations change what it sees. So only a
/// share of the inputs get it, and the first of each model type, with a tokenizer and without. An
/// input that is run alone always does.
bool is_worth_quantizing(std::string_view input) {
  constexpr size_t kPeriod = 16;
  static std::set<std::pair<std::string, bool>> seen;
  const std::string_view type = input.substr(std::min(input.find("\"model_type\""), input.size()));
  const bool has_tokenizer = input.find("tokenizer.json") != std::string_view::npos;
  const bool is_new = seen.emplace(type.substr(0, type.find(',')), has_tokenizer).second;
  return is_new || input.size() % kPeriod == 0;
}

std::vector<std::string> vocabulary() {
  return {"llama", "mistral",  "qwen2",      "qwen3",        "gemma3_text",    "phi3",
          "gpt2",  "bert",     "distilbert", "roberta",      "mpnet",          "longrope",
          "F16",   "BF16",     "F32",        "F64",          "true",           "false",
          "null",  "default",  "yarn",       "llama3",       "dynamic",        "linear",
          "gelu",  "relu",     "Dense",      "Pooling",      "Normalize",      "cls",
          "../..", "head_dim", "factor",     "rope_scaling", "sliding_window", "sliding_attention"};
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are libFuzzer's
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const fs::path folder = scratch_folder() / "model";
  fs::remove_all(folder);
  const std::string input(data, data + size);
  for (const auto& [name, content] : unbundle(input)) {
    fs::path path = folder / name;
    const bool is_header = path.extension() == ".header";
    if (is_header) path.replace_extension();
    // A name that is taken twice, as a file and as a folder, loses one of the two.
    std::error_code ignored;
    fs::create_directories(path.parent_path(), ignored);
    std::ofstream(path, std::ios::binary) << (is_header ? safetensors(content) : content);
  }
  rt::converter::Options options;
  options.inputs.context = kContext;
  if (!is_worth_quantizing(input)) options.quantize.mode = rt::converter::QuantizeMode::None;
  convert_file(folder, options);
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  static const TextMutator mutator(vocabulary());
  return hand_back(mutate_bundle(std::string(data, data + size), mutator, seed), data, size,
                   max_size);
}
// NOLINTEND(readability-identifier-naming)
