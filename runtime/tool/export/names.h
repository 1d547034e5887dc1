// What an exported model is called: its header, its namespace and the prefix of its macros.
#pragma once

#include <string>
#include <vector>

namespace rt::tool {

/// A name for each file: the one given, or else one made from the file's. Throws std::runtime_error
/// for a name that the firmware could not use.
std::vector<std::string> name_models(const std::vector<std::string>& files,
                                     const std::vector<std::string>& given);

std::string upper_case(std::string name);

}  // namespace rt::tool
