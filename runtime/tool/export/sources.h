// The runtime's part of an exported folder.
#pragma once

#include <string>
#include <string_view>

#include "runtime/tool/embed/needs.h"
#include "runtime/tool/export/folder.h"

namespace rt::tool {

/// All sources and private headers lie here, so no other library's header can stand in for one.
inline constexpr std::string_view kSourceFolder = "src/librt/";

/// What a bundled file is called there. No two are alike, since some builds keep all objects in one
/// folder.
std::string flat_name(std::string_view path);

/// Adds the sources for these operators, and the headers that they include.
void add_sources(const embed::Needs& needs, Folder& folder);

}  // namespace rt::tool
