#pragma once

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rt::converter {

/// A place in a JSON document, which may hold nothing. A null counts as nothing. A getter refuses
/// a value of the wrong kind, and a missing one unless it has a fallback, naming the file and key.
class Json {
 public:
  /// A refusal calls the text `source`, and ends in the remedy.
  static Json parse(std::string_view text, std::string source,
                    std::string remedy = "correct the file, or download it again");

  explicit operator bool() const;
  /// Whether the key is there, be it with a null.
  bool has(const std::string& key) const;
  Json operator[](const std::string& key) const;
  /// This, unless it holds nothing.
  Json or_else(const Json& other) const { return *this ? *this : other; }

  bool is_text() const;
  bool is_flag() const;
  bool is_integer() const;
  bool is_list() const;
  bool is_object() const;

  /// Of an object, in the order of their keys.
  std::vector<std::pair<std::string, Json>> members() const;
  std::vector<Json> list() const;
  /// As list(), but any other value counts as a list of itself, and nothing as an empty one.
  std::vector<Json> items() const;

  std::string text(const std::optional<std::string>& fallback = {}) const;
  bool flag(std::optional<bool> fallback = {}) const;
  double number(std::optional<double> fallback = {}) const;
  /// A number above 0.
  double positive(std::optional<double> fallback = {}) const;
  /// A number from 0 to 1.
  float fraction(float fallback) const;
  /// A whole number from `min` to `max`.
  int64_t integer(int64_t min = INT64_MIN, int64_t max = INT64_MAX) const;
  /// A whole number from 0 on.
  int64_t natural(std::optional<int64_t> fallback = {}) const;
  /// A whole number from 1 on.
  int count(std::optional<int> fallback = {}) const;

  /// The value as JSON without spaces, with the keys of objects in order.
  std::string dump() const;

  /// Throws "SOURCE: 'KEY' is VALUE, but must be `expected`; REMEDY".
  [[noreturn]] void refuse(std::string_view expected, std::string_view remedy = {}) const;

 private:
  struct Document;
  Json(std::shared_ptr<const Document> document, const nlohmann::json* place,
       std::string missing = {})
      : document_(std::move(document)), place_(place), missing_(std::move(missing)) {}
  /// A null if it is missing.
  const nlohmann::json& value() const;

  std::shared_ptr<const Document> document_;
  /// The value itself, or else the last one that exists on the way to it.
  const nlohmann::json* place_;
  /// The rest of that way, as in ".a.b".
  std::string missing_;
};

}  // namespace rt::converter
