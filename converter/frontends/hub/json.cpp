#include "converter/frontends/hub/json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "converter/error.h"
#include "converter/frontends/file_start.h"
#include "runtime/io/text_file.h"

namespace rt::converter::hub {

namespace fs = std::filesystem;

Json Json::parse(std::string_view text, const std::string& source) {
  Json json;
  json.source_ = source;
  try {
    json.value_ = std::make_shared<const nlohmann::json>(nlohmann::json::parse(text));
  } catch (const nlohmann::json::exception& error) {
    const std::string_view what = error.what();
    fail("{} is damaged or cut off ({}); download it again", source,
         what.substr(what.find(' ') + 1, 200));
  }
  return json;
}

Json Json::read(const fs::path& path) {
  if (is_listed(path)) return parse(read_text(path), path.string());
  Json nothing;
  nothing.source_ = path.string();
  return nothing;
}

Json::operator bool() const { return value_ && !value_->is_null(); }

bool Json::has(const std::string& key) const { return value_ && value_->contains(key); }

Json Json::child(const nlohmann::json* value, std::string key) const {
  Json json;
  json.value_ = {value_, value};
  json.source_ = source_;
  json.key_ = std::move(key);
  return json;
}

Json Json::operator[](const std::string& key) const {
  if (*this && !value_->is_object()) refuse("an object");
  return child(has(key) ? &value_->at(key) : nullptr, key_.empty() ? key : key_ + "." + key);
}

bool Json::is_text() const { return value_ && value_->is_string(); }

std::vector<std::string> Json::keys() const {
  if (!*this || !value_->is_object()) refuse("an object");
  std::vector<std::string> names;
  for (auto entry = value_->begin(); entry != value_->end(); ++entry) names.push_back(entry.key());
  return names;
}

std::vector<Json> Json::items() const {
  if (!*this) return {};
  if (!value_->is_array()) return {*this};
  std::vector<Json> entries;
  for (const nlohmann::json& entry : *value_) {
    entries.push_back(child(&entry, fmt::format("{}[{}]", key_, entries.size())));
  }
  return entries;
}

std::string Json::text(const std::optional<std::string>& fallback) const {
  if (!*this && fallback) return *fallback;
  if (!is_text()) refuse("a string");
  return value_->get<std::string>();
}

bool Json::flag(bool fallback) const {
  if (!*this) return fallback;
  if (!value_->is_boolean()) refuse("true or false");
  return value_->get<bool>();
}

double Json::number(std::optional<double> fallback) const {
  if (!*this && fallback) return *fallback;
  if (!*this || !value_->is_number()) refuse("a number");
  return value_->get<double>();
}

double Json::positive(std::optional<double> fallback) const {
  const double value = number(fallback);
  if (value <= 0) refuse("above 0");
  return value;
}

int64_t Json::natural(std::optional<int64_t> fallback) const {
  if (!*this && fallback) return *fallback;
  if (!*this || !value_->is_number_integer() || value_->get<int64_t>() < 0) {
    refuse("a whole number, 0 or more");
  }
  return value_->get<int64_t>();
}

int Json::count(std::optional<int> fallback) const {
  if (!*this && fallback) return *fallback;
  if (!*this || !value_->is_number_integer() || number() < 1 || number() > INT32_MAX) {
    refuse(fmt::format("a whole number from 1 to {}", INT32_MAX));
  }
  return value_->get<int>();
}

void Json::refuse(std::string_view expected) const {
  std::string found = "missing";
  if (*this) found = value_->is_array() ? "a list" : "an object";
  if (*this && value_->is_primitive()) found = value_->dump().substr(0, 100);
  fail("{}: {} is {}, but must be {}", source_, key_.empty() ? "the content" : "'" + key_ + "'",
       found, expected);
}

bool is_listed(const fs::path& path) {
  std::error_code absent;
  return fs::exists(fs::symlink_status(path, absent));
}

std::string read_text(const fs::path& path) {
  read_start(path);
  return io::read_text(path);
}

}  // namespace rt::converter::hub
