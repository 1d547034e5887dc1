#pragma once

#include <string>

#include "converter/error.h"

namespace rt::converter {

/// An error that already names its node, so that the calls around that node add nothing.
class NodeError : public Error {
 public:
  using Error::Error;
};

/// The message of an error in a node. A check of operands often tells only what does not fit, where
/// others go on after a semicolon to say what to do.
inline std::string with_remedy(const Error& error) {
  std::string message = error.what();
  if (message.find(';') == std::string::npos) {
    message += "; check any shapes given by flags, or download or export the model again";
  }
  return message;
}

}  // namespace rt::converter
