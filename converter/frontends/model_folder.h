#pragma once

#include <filesystem>
#include <string>

namespace rt::converter {

/// The existing file or folder called `name` in a model's `folder`. A model must not be able to
/// copy any file of this machine into its .rtm, so this refuses a name that leads out of the
/// folder, by itself or through symbolic links.
///
/// Links may end in two other places: directly in `home`, the canonical folder of the file that the
/// model is itself a link to, and among the blobs of the Hugging Face cache that holds the folder.
std::filesystem::path path_within(const std::filesystem::path& folder,
                                  const std::filesystem::path& home, const std::string& name);

/// The same for a `model` that is one file, and names another, such as its external data.
std::filesystem::path path_within(const std::filesystem::path& model, const std::string& name);

}  // namespace rt::converter
