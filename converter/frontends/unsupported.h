#pragma once

#include <map>
#include <string>
#include <vector>

namespace rt::converter {

/// The names of the nodes that use each unsupported operator.
using UnsupportedUses = std::map<std::string, std::vector<std::string>>;

/// One message for them all, so that the user does not meet them one by one.
std::string describe_unsupported(const UnsupportedUses& uses);

}  // namespace rt::converter
