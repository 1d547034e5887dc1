// Parameters, buffers and constants. Nothing is ever unpickled.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "converter/frontends/pt2/archive.h"
#include "converter/frontends/pt2/traced.h"

namespace rt::converter::pt2 {

/// A strided view of an entry of the archive.
struct Weight {
  std::string entry;
  Traced layout;
};

/// By their dotted names.
std::map<std::string, Weight> list_weights(const Archive& archive);

class WeightReader {
 public:
  explicit WeightReader(const Archive& archive) : archive_(archive) {}

  /// Dense, and in its computed_type().
  Constant read(const Weight& weight);

 private:
  void fill(const Weight& weight, std::span<std::byte> dense);

  const Archive& archive_;
  /// The last entry of which a weight was only a part, since its other parts tend to follow.
  std::string shared_entry_;
  std::vector<std::byte> shared_bytes_;
};

}  // namespace rt::converter::pt2
