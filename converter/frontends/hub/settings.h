// Settings that change a model's results, and of which the converter builds only the usual value.
#pragma once

#include <initializer_list>
#include <string_view>

#include "converter/frontends/json.h"

namespace rt::converter::hub {

struct Setting {
  const char* key;
  /// As Json::dump() writes it.
  std::string_view usual;
  /// What to do about another value.
  std::string_view remedy = "export such a model with torch.export (see docs/exporting.md)";
};

/// Refuses, by name, each of these settings that a Json or a Config gives another value.
template <class Object>
void require_usual(const Object& config, std::initializer_list<Setting> settings) {
  for (const Setting& setting : settings) {
    const Json given = config[setting.key];
    if (given && given.dump() != setting.usual) given.refuse(setting.usual, setting.remedy);
  }
}

}  // namespace rt::converter::hub
