#pragma once

#include "converter/error.h"

namespace rt::converter {

/// An error that already names its node, so that the calls around that node add nothing.
class NodeError : public Error {
 public:
  using Error::Error;
};

}  // namespace rt::converter
