#pragma once

#include <filesystem>
#include <string>

namespace rt::converter {

/// The existing file or folder that the file `source` calls `name`, such as its external data or a
/// shard. A model must not be able to copy any file of this machine into its weights, so this
/// refuses a name that leads out of the folder of `source`, by itself or through symbolic links.
///
/// Links may end in two other places: beside the file that `source` is itself a link to, and among
/// the blobs of the Hugging Face cache that it is in.
std::filesystem::path path_within(const std::filesystem::path& source, const std::string& name);

}  // namespace rt::converter
