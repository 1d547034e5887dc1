#pragma once

#include <string>

#include "converter/frontends/hub/folder.h"

namespace rt::converter {

/// The metadata "sampler_options" for a decoder's folder, or nothing if it asks for plain greedy
/// decoding. Warns of settings that librt does not apply.
std::string read_sampler_options(const hub::Folder& folder);

}  // namespace rt::converter
