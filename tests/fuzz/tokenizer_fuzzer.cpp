// An input is a tokenizer.json, the byte 0xFF, and a text. The text is encoded, and also serves as
// a chat message, as ids and as logits. Most mutations change the JSON as a tree, to keep it
// valid.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <nlohmann/json.hpp>
#include <random>
#include <string>
#include <vector>

#include "rt/generate.h"
#include "runtime/files/text_file.h"
#include "runtime/tasks/text/unicode.h"

// NOLINTNEXTLINE(readability-identifier-naming): the name is libFuzzer's
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace {

using namespace rt;
using Json = nlohmann::json;
using Random = std::minstd_rand;

struct Input {
  Input(const uint8_t* data, size_t size) : json(data, std::find(data, data + size, 0xFF)) {
    if (json.size() < size) text.assign(data + json.size() + 1, data + size);
  }
  /// Gives the size, or 0 if it does not fit.
  size_t store(uint8_t* data, size_t max_size) const {
    const std::string all = json + '\xFF' + text;
    if (all.size() > max_size) return 0;
    std::ranges::copy(all, data);
    return all.size();
  }

  std::string json, text;
};

void require(bool condition) {
  if (!condition) std::abort();
}

template <class T>
std::vector<T> read_as(const std::string& bytes) {
  std::vector<T> values(bytes.size() / sizeof(T));
  if (!values.empty()) std::memcpy(values.data(), bytes.data(), values.size() * sizeof(T));
  return values;
}

void try_pair_and_chat(const Tokenizer& tokenizer, const std::string& text) {
  if (const auto pair = tokenizer.tokenize_pair(text, text, {.parse_special_tokens = true});
      pair.ok()) {
    for (const TokenSource& source : pair->sources) {
      require(source.begin <= source.end && source.end <= text.size());
    }
  }
  static const Result<ChatFormat> format =
      ChatFormat::from_template("<s>{{ messages[0].content }}[SEP]", "");
  const ChatMessage message{"user", text};
  const auto ids = format->encode(tokenizer, {&message, 1}, {}, text.size());
  require(!ids.ok() || ids->size() <= text.size());
}

void try_tokenizer(const Input& input) {
  const Result<Tokenizer> tokenizer = Tokenizer::from_json(input.json);
  if (!tokenizer.ok()) return;
  try_pair_and_chat(*tokenizer, input.text);
  std::vector<int64_t> ids = read_as<int64_t>(input.text);
  for (const int8_t id : read_as<int8_t>(input.text)) ids.push_back(id);
  const size_t most = input.text.size() * 2;
  if (const auto encoded = tokenizer->encode(input.text, {.max_tokens = most}); encoded.ok()) {
    require(encoded->size() <= most);
    ids.insert(ids.begin(), encoded->begin(), encoded->end());
  }
  ids.resize(std::min<size_t>(ids.size(), 128));
  const auto decoded = tokenizer->decode(ids, {.skip_special_tokens = input.text.size() % 2 == 0});
  require(!decoded.ok() || !text::find_invalid_utf8(*decoded));
}

void try_sampler(const std::vector<float>& logits) {
  Result<Sampler> sampler =
      Sampler::create({.temperature = 0.7F, .top_k = logits.size() % 4, .top_p = 0.9F});
  const Result<int64_t> id = sampler->sample(logits);
  require(id.ok() == std::ranges::any_of(logits, [](float logit) { return !std::isnan(logit); }));
  require(!id.ok() || (*id >= 0 && *id < std::ssize(logits)));
}

void try_text_file(const std::string& bytes) {
  try {
    require(!text::find_invalid_utf8(io::decode_text(bytes, "text")));
  } catch (const std::runtime_error&) {
    require(text::find_invalid_utf8(bytes) || bytes.find('\0') != std::string::npos);
  }
}

std::string mutated(std::string text) {
  const size_t size = text.size();
  text.resize(2 * size + 8);
  text.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(text.data()), size, text.size()));
  return text;
}

/// Nothing for a text that is no JSON, or is too deep for the recursion of dump().
std::optional<Json> parse(const std::string& json) {
  bool deep = false;
  Json tree = Json::parse(
      json,
      [&](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
        deep = deep || depth > 100;
        return true;
      },
      false);
  if (deep || tree.is_discarded()) return std::nullopt;
  return tree;
}

std::string dump(const Json& tree) {
  return tree.dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// By a walk from the root, so that the vocabulary gets no more turns than a stage.
Json& pick(Json& node, Random& random) {
  if (!node.is_structured() || node.empty()) return node;
  Json& child = *std::next(node.begin(), static_cast<ptrdiff_t>(random() % node.size()));
  return random() % 4 == 0 ? child : pick(child, random);
}

void mutate(Json& tree, Random& random) {
  Json& node = pick(tree, random);
  if (random() % 8 == 0) {
    node = Json(pick(tree, random));
  } else if (node.is_string()) {
    node = mutated(node.get<std::string>());
  } else if (node.is_boolean()) {
    node = !node.get<bool>();
  } else if (!node.is_structured() || node.empty()) {
    const Json numbers = {0, 1, random() % 300, -1, 0.5, 1e300, INT32_MAX, INT64_MIN, UINT64_MAX};
    node = numbers[random() % numbers.size()];
  } else if (const auto item =
                 std::next(node.begin(), static_cast<ptrdiff_t>(random() % node.size()));
             random() % 3 == 0) {
    node.erase(item);
  } else if (node.is_array()) {
    node.insert(item, size_t{1} << random() % 6, Json(*item));
  } else {
    node[mutated(item.key())] = *item;
  }
}

/// Puts the stages of both side by side, where the two have the same kind of stage.
void combine(Json& tree, const Json& other, Random& random) {
  constexpr std::array<std::pair<const char*, const char*>, 4> kStages = {
      {{"normalizer", "normalizers"},
       {"pre_tokenizer", "pretokenizers"},
       {"post_processor", "processors"},
       {"decoder", "decoders"}}};
  const auto [stage, list] = kStages[random() % kStages.size()];
  if (!tree.is_object() || !other.contains(stage)) return;
  const Json both = {{"type", "Sequence"}, {list, Json::array({tree[stage], other[stage]})}};
  tree[stage] = random() % 2 == 0 ? both : other[stage];
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are libFuzzer's
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const Input input(data, size);
  try_tokenizer(input);
  try_sampler(read_as<float>(input.text));
  try_text_file(input.text);
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  Random random(seed);
  Input input(data, size);
  const auto choice = random() % 16;
  if (choice == 0) return LLVMFuzzerMutate(data, size, max_size);
  if (std::optional<Json> tree = choice < 10 ? parse(input.json) : std::nullopt) {
    mutate(*tree, random);
    input.json = dump(*tree);
  } else {
    input.text = mutated(input.text);
  }
  const size_t stored = input.store(data, max_size);
  return stored != 0 ? stored : size;
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* data, size_t size,
                                            const uint8_t* other_data, size_t other_size,
                                            uint8_t* out, size_t max_size, unsigned seed) {
  Random random(seed);
  Input input(data, size);
  std::optional<Json> tree = parse(input.json);
  const std::optional<Json> other = parse(Input(other_data, other_size).json);
  if (!tree || !other) return 0;
  combine(*tree, *other, random);
  input.json = dump(*tree);
  return input.store(out, max_size);
}
// NOLINTEND(readability-identifier-naming)
