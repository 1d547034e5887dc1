#pragma once

#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "converter/frontends/json.h"

namespace rt::converter::hub {

/// A model's config.json. It records which keys are read, so that none is dropped in silence.
class Config {
 public:
  explicit Config(Json json) : json_(std::move(json)) {}

  Json operator[](const std::string& key) const {
    read_.insert(key);
    return json_[key];
  }
  /// A setting for which an architecture has a name of its own. As in transformers, the name that
  /// all architectures share wins.
  Json aliased(const std::string& shared, const std::string& own) const {
    return (*this)[shared].or_else((*this)[own]);
  }
  /// Reading through this is not recorded.
  const Json& json() const { return json_; }

  /// Excuses keys, separated by spaces, that are read through json() or cannot change any output.
  void skip(std::string_view keys) const;
  /// Of the keys that were neither read nor skipped, it refuses those that ask for a feature of
  /// some other architecture. It warns of the rest, which transformers does not read either.
  void require_all_read() const;

 private:
  Json json_;
  mutable std::set<std::string, std::less<>> read_;
};

}  // namespace rt::converter::hub
