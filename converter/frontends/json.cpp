#include "converter/frontends/json.h"

#include <nlohmann/json.hpp>

#include "converter/error.h"
#include "converter/limits.h"

namespace rt::converter {
namespace {

/// The library could tell the depth to a callback, but with one it takes quadratic time.
int64_t deepest_nesting(std::string_view text) {
  int64_t depth = 0;
  int64_t deepest = 0;
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\\') ++i;
    if (c == '"') quoted = !quoted;
    if (quoted) continue;
    if (c == '[' || c == '{') deepest = std::max(deepest, ++depth);
    if (c == ']' || c == '}') --depth;
  }
  return deepest;
}

/// As in ".a[2].b". Only a refusal needs it, so it is searched for and not carried along.
std::optional<std::string> way_to(const nlohmann::json* target, const nlohmann::json& from) {
  if (&from == target) return "";
  if (!from.is_structured()) return std::nullopt;
  for (const auto& entry : from.items()) {
    if (const auto rest = way_to(target, entry.value())) {
      return (from.is_array() ? "[" + entry.key() + "]" : "." + entry.key()) + *rest;
    }
  }
  return std::nullopt;
}

}  // namespace

struct Json::Document {
  nlohmann::json root;
  std::string source, remedy;
};

Json Json::parse(std::string_view text, std::string source, std::string remedy) {
  Nesting::check(deepest_nesting(text), "the values in " + source);
  try {
    const auto document = std::make_shared<const Document>(
        Document{nlohmann::json::parse(text), std::move(source), std::move(remedy)});
    return {document, &document->root};
  } catch (const nlohmann::json::exception& error) {
    const auto* syntax = dynamic_cast<const nlohmann::json::parse_error*>(&error);
    if (syntax != nullptr && syntax->byte > text.size()) {
      fail("{} is cut off: its JSON ends too early; {}", source, remedy);
    }
    const std::string_view what = error.what();
    fail("{} is damaged ({}); {}", source, what.substr(what.find(' ') + 1, 200), remedy);
  }
}

const nlohmann::json& Json::value() const {
  static const nlohmann::json null;
  return missing_.empty() ? *place_ : null;
}

Json::operator bool() const { return !value().is_null(); }

bool Json::has(const std::string& key) const { return value().contains(key); }

Json Json::operator[](const std::string& key) const {
  if (*this && !is_object()) refuse("an object");
  const auto entry = value().find(key);
  if (entry == value().end()) return {document_, place_, missing_ + "." + key};
  return {document_, &*entry};
}

bool Json::is_text() const { return value().is_string(); }
bool Json::is_flag() const { return value().is_boolean(); }
bool Json::is_list() const { return value().is_array(); }
bool Json::is_object() const { return value().is_object(); }

bool Json::is_integer() const {
  if (value().is_number_unsigned()) return value().get<uint64_t>() <= INT64_MAX;
  return value().is_number_integer();
}

std::vector<std::pair<std::string, Json>> Json::members() const {
  if (!is_object()) refuse("an object");
  std::vector<std::pair<std::string, Json>> all;
  for (auto entry = value().begin(); entry != value().end(); ++entry) {
    all.emplace_back(entry.key(), Json(document_, &*entry));
  }
  return all;
}

std::vector<Json> Json::list() const {
  if (!is_list()) refuse("a list");
  std::vector<Json> all;
  all.reserve(value().size());
  for (const nlohmann::json& entry : value()) all.push_back({document_, &entry});
  return all;
}

std::vector<Json> Json::items() const {
  if (!*this) return {};
  return is_list() ? list() : std::vector{*this};
}

std::string Json::text(const std::optional<std::string>& fallback) const {
  if (!*this && fallback) return *fallback;
  if (!is_text()) refuse("a string");
  return value().get<std::string>();
}

bool Json::flag(std::optional<bool> fallback) const {
  if (!*this && fallback) return *fallback;
  if (!is_flag()) refuse("true or false");
  return value().get<bool>();
}

double Json::number(std::optional<double> fallback) const {
  if (!*this && fallback) return *fallback;
  if (!value().is_number()) refuse("a number");
  return value().get<double>();
}

double Json::positive(std::optional<double> fallback) const {
  const double given = number(fallback);
  if (given <= 0) refuse("above 0");
  return given;
}

float Json::fraction(float fallback) const {
  const double given = number(fallback);
  if (given < 0 || given > 1) refuse("from 0 to 1");
  return static_cast<float>(given);
}

int64_t Json::integer(int64_t min, int64_t max) const {
  if (is_integer()) {
    if (const auto given = value().get<int64_t>(); given >= min && given <= max) return given;
  }
  if (max < INT64_MAX) refuse(fmt::format("a whole number from {} to {}", min, max));
  refuse(min > INT64_MIN ? fmt::format("a whole number, {} or more", min) : "a whole number");
}

int64_t Json::natural(std::optional<int64_t> fallback) const {
  return !*this && fallback ? *fallback : integer(0);
}

int Json::count(std::optional<int> fallback) const {
  return !*this && fallback ? *fallback : static_cast<int>(integer(1, INT32_MAX));
}

std::string Json::dump() const { return value().dump(); }

void Json::refuse(std::string_view expected, std::string_view remedy) const {
  std::string found = "missing";
  if (*this) found = is_list() ? "a list" : "an object";
  if (*this && value().is_primitive()) found = value().dump().substr(0, 100);
  std::string key = way_to(place_, document_->root).value_or("") + missing_;
  if (key.starts_with('.')) key.erase(0, 1);
  fail("{}: {} is {}, but must be {}; {}", document_->source,
       key.empty() ? "the content" : "'" + key + "'", found, expected,
       remedy.empty() ? document_->remedy : remedy);
}

}  // namespace rt::converter
