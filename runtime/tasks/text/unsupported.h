#pragma once

#include <stdexcept>
#include <string>

namespace rt::text {

/// A part of tokenizer.json that is valid, but that librt cannot run.
struct Unsupported : std::runtime_error {
  Unsupported(const std::string& stage, const std::string& type, const std::string& supported)
      : std::runtime_error("the tokenizer's " + stage + " '" + type + "' is not supported (only " +
                           supported + "); tokenize with another library and pass the ids") {}
};

}  // namespace rt::text
