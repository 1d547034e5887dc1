#pragma once

#include <cstdint>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <vector>

#include "rt/tensor.h"

namespace rt::tool {

using Json = nlohmann::ordered_json;

inline Json json_of(const Shape& shape) { return std::vector<int64_t>(shape.begin(), shape.end()); }

/// A model's names need not be UTF-8, so bytes that are not become U+FFFD.
inline void print_json(const Json& json) {
  std::puts(json.dump(2, ' ', false, Json::error_handler_t::replace).c_str());
}

}  // namespace rt::tool
