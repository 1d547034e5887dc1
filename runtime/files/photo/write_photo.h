// PNG and JPEG files, for the rt tool's overlays.
#pragma once

#include <filesystem>

#include "runtime/files/photo/photo.h"

namespace rt::io {

/// Whether the name ends in .png, .jpg or .jpeg, in either case.
bool is_writable_photo(const std::filesystem::path& file);

/// Writes such a file, whole or not at all. Failures throw std::runtime_error.
void write_photo(const std::filesystem::path& file, const Photo& photo);

}  // namespace rt::io
