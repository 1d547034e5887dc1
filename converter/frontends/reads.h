// An attribute that a lowering does not read may change the result. So each front end records what
// the lowering of a node reads, and then refuses whatever else the node has.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace rt::converter {

/// Splits a list at its spaces.
std::vector<std::string_view> words_of(std::string_view list);

/// The attributes that a lowering may ignore, because they have no effect on the result in the
/// cases where it does not read them. They are hints for training or for a device, repeat what the
/// operands tell, choose a precision where librt always computes in float32, or belong to a feature
/// that is switched off.
struct Inert {
  /// Separated by spaces. A lone "*" stands for any name.
  std::string_view names;

  bool contains(std::string_view name) const;
};

class Reads {
 public:
  void note(std::string_view name) { names_.emplace(name); }
  /// Refuses a name that is neither noted nor inert. `kind` is the format's word for it, such as
  /// "attribute".
  void require(std::string_view kind, std::string_view name, Inert inert) const;

 private:
  std::set<std::string, std::less<>> names_;
};

/// A later version may give a known operator another meaning. `what` reads as in "ONNX opset".
void require_known_version(std::string_view what, int64_t version, int64_t newest);

}  // namespace rt::converter
