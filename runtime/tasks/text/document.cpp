#include "runtime/tasks/text/document.h"

#include <cmath>
#include <utility>

namespace rt::text {
namespace {

constexpr size_t kMaxDepth = 64;
constexpr size_t kMaxStages = 256;

/// The `tokenizers` package rounds a number's digits to a double, and then divides by a power of
/// ten. That may differ from the `nearest` double in the last bit, which decides between two ways
/// to split a word that have the same pieces in another order.
double as_the_reference_reads(std::string_view text, double nearest) {
  uint64_t digits = 0;
  double divisor = 1;
  bool in_fraction = false;
  for (const char character : text.substr(text.starts_with('-') ? 1 : 0)) {
    if (character == 'e' || character == 'E' || digits >= UINT64_MAX / 10) return nearest;
    if (character < '0' || character > '9') {
      in_fraction = true;
      continue;
    }
    digits = 10 * digits + static_cast<uint64_t>(character - '0');
    if (in_fraction) divisor *= 10;
  }
  return std::copysign(static_cast<double>(digits) / divisor, nearest);
}

/// Takes the events of nlohmann's parser.
class Builder {
 public:
  explicit Builder(Document& document) : document_(document) {}

  bool null() { return value(nullptr); }
  bool boolean(bool flag) { return value(flag); }
  bool number_integer(int64_t number) {
    return place() == Place::Scored ? score(static_cast<double>(number)) : value(number);
  }
  bool number_float(double number, const std::string& text) {
    return place() == Place::Scored ? score(as_the_reference_reads(text, number)) : value(number);
  }
  bool binary(Json::binary_t& /*bytes*/) { return value(nullptr); }
  bool start_object(size_t /*size*/) { return open(Json::value_t::object); }
  bool start_array(size_t /*size*/) { return open(Json::value_t::array); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool key(std::string& name) {
    key_ = name;
    return true;
  }

  bool number_unsigned(uint64_t number) {
    if (place() == Place::Scored) return score(static_cast<double>(number));
    if (place() != Place::Vocabulary) return value(number);
    document_.vocabulary.add(key_, static_cast<int64_t>(number));
    return true;
  }

  bool string(std::string& text) {
    if (place() == Place::Scored) {
      document_.vocabulary.add(text, std::ssize(document_.scores));
    } else if (place() == Place::Pair) {
      document_.merges.push_back(text);
    } else if (place() != Place::Merges) {
      value(text);
    } else if (!text.starts_with("#version")) {
      const size_t space = text.find(' ');
      if (space == std::string::npos) throw std::runtime_error("a merge is not a pair");
      document_.merges.push_back(text.substr(0, space));
      document_.merges.push_back(text.substr(space + 1));
    }
    return true;
  }

  static bool parse_error(size_t /*offset*/, const std::string& /*token*/,
                          const Json::exception& error) {
    throw std::runtime_error(error.what());
  }

 private:
  enum class Place : uint8_t { Tree, Model, Vocabulary, Merges, Pair, ScoredList, Scored };
  struct Level {
    Json* node;
    Place place;
  };

  Place place() const { return levels_.empty() ? Place::Tree : levels_.back().place; }

  /// Where the next value goes.
  Json& slot() {
    if (place() > Place::Model) throw std::runtime_error("a token or a merge has the wrong type");
    if (levels_.empty()) return document_.root;
    Json& parent = *levels_.back().node;
    return parent.is_array() ? parent.emplace_back() : parent[key_];
  }

  bool value(Json json) {
    slot() = std::move(json);
    return true;
  }

  bool score(double number) {
    document_.scores.push_back(number);
    require_scores();
    return true;
  }

  void require_scores() const {
    if (document_.scores.size() != document_.vocabulary.size()) {
      throw std::runtime_error("an entry of the vocabulary is not a piece with its score");
    }
  }

  bool open(Json::value_t type) {
    if (levels_.size() == kMaxDepth) throw std::runtime_error("it is nested too deeply");
    const bool is_array = type == Json::value_t::array;
    if ((place() == Place::Merges || place() == Place::ScoredList) && is_array) {
      levels_.push_back({nullptr, place() == Place::Merges ? Place::Pair : Place::Scored});
      return true;
    }
    Place inner = Place::Tree;
    if (levels_.size() == 1 && key_ == "model" && !is_array) inner = Place::Model;
    if (place() == Place::Model && key_ == "vocab") {
      inner = is_array ? Place::ScoredList : Place::Vocabulary;
    }
    if (place() == Place::Model && key_ == "merges" && is_array) inner = Place::Merges;
    levels_.push_back({&(slot() = Json(type)), inner});
    return true;
  }

  bool close() {
    if (document_.merges.size() % 2 != 0) throw std::runtime_error("a merge is not a pair");
    if (place() == Place::Scored) require_scores();
    levels_.pop_back();
    return true;
  }

  Document& document_;
  std::vector<Level> levels_;
  std::string key_;
};

}  // namespace

Document::Document(std::string_view json) {
  Builder builder(*this);
  Json::sax_parse(json, &builder);
}

const Json& member(const Json& object, const char* key) {
  static const Json null;
  return object.contains(key) ? object[key] : null;
}

std::string text_of(const Json& object, const char* key, const std::string& fallback) {
  const Json& text = member(object, key);
  return text.is_null() ? fallback : text.get<std::string>();
}

int32_t natural(const Json& number) {
  if (!number.is_number_unsigned() || number.get<uint64_t>() > INT32_MAX) {
    throw std::runtime_error("an id or a count is " + number.dump());
  }
  return number.get<int32_t>();
}

int32_t count_of(const Json& object, const char* key) {
  const Json& number = member(object, key);
  return number.is_null() ? 0 : natural(number);
}

std::string type_of(const Json& stage) { return stage.at("type").get<std::string>(); }

std::vector<const Json*> stages_of(const Json& stage, const char* list) {
  if (stage.is_null()) return {};
  if (type_of(stage) != "Sequence") return {&stage};
  std::vector<const Json*> stages;
  for (const Json& item : stage.at(list)) {
    for (const Json* inner : stages_of(item, list)) stages.push_back(inner);
  }
  if (stages.size() > kMaxStages) throw std::runtime_error("a sequence has too many stages");
  return stages;
}

}  // namespace rt::text
