#pragma once

#include <filesystem>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rt::converter::hub {

/// A place in a JSON document, which may hold nothing. A null counts as nothing. A getter refuses
/// a value of the wrong kind, and a missing one unless it has a fallback, naming the file and key.
class Json {
 public:
  /// `source` is what errors call the text.
  static Json parse(std::string_view text, const std::string& source);
  /// Holds nothing if there is no such file.
  static Json read(const std::filesystem::path& path);

  explicit operator bool() const;
  /// Whether the key is there, be it with a null.
  bool has(const std::string& key) const;
  Json operator[](const std::string& key) const;
  /// This, unless it holds nothing.
  Json or_else(const Json& other) const { return *this ? *this : other; }

  bool is_text() const;
  std::vector<std::string> keys() const;
  /// The entries of a list. Any other value counts as a list of itself, and nothing as an empty
  /// one.
  std::vector<Json> items() const;

  std::string text(const std::optional<std::string>& fallback = {}) const;
  bool flag(bool fallback) const;
  double number(std::optional<double> fallback = {}) const;
  /// A number above 0.
  double positive(std::optional<double> fallback = {}) const;
  /// A whole number from 0 on.
  int64_t natural(std::optional<int64_t> fallback = {}) const;
  /// A whole number from 1 on.
  int count(std::optional<int> fallback = {}) const;

  /// Throws "FILE: 'KEY' is VALUE, but must be `expected`".
  [[noreturn]] void refuse(std::string_view expected) const;

 private:
  Json child(const nlohmann::json* value, std::string key) const;

  std::shared_ptr<const nlohmann::json> value_;
  std::string source_, key_;
};

/// Whether the folder lists this name. A link that leads nowhere counts, so that reading names it.
bool is_listed(const std::filesystem::path& path);

/// As io::read_text(), but refuses what a failed download leaves.
std::string read_text(const std::filesystem::path& path);

}  // namespace rt::converter::hub
