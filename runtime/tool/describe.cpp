#include "runtime/tool/describe.h"

namespace rt::tool {
namespace {

std::string describe_shape(const PortInfo& port) {
  std::string text = "[";
  for (size_t axis = 0; axis < port.max_shape.rank(); ++axis) {
    if (axis > 0) text += ", ";
    if (port.min_shape[axis] != port.max_shape[axis]) {
      if (!port.dimensions[axis].empty()) text += printable(port.dimensions[axis]) + "=";
      text += std::to_string(port.min_shape[axis]) + ":";
    }
    text += std::to_string(port.max_shape[axis]);
  }
  return text + "]";
}

}  // namespace

std::string describe(const Shape& shape) {
  return describe_shape({.min_shape = shape, .max_shape = shape});
}

std::string describe(const PortInfo& port) {
  return printable(port.name) + ": " + name_of(port.dtype) + " " + describe_shape(port);
}

}  // namespace rt::tool
