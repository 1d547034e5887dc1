// The files that the build has put into the program.
#pragma once

#include <map>
#include <string_view>

namespace rt::tool {

/// The text of each source by the path that includes it, and of each file under "template/".
using Bundle = std::map<std::string_view, std::string_view>;

const Bundle& bundle();

}  // namespace rt::tool
