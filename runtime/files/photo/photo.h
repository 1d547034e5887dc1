// JPEG, PNG, BMP, WebP and TIFF files, for calibration and for the rt tool.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "rt/image.h"

namespace rt::io {

/// Dense rows of RGB, from the top.
struct Photo {
  int height, width;
  std::vector<uint8_t> pixels;

  Frame frame() const { return {pixels.data(), width, height}; }
};

/// Whether it is a regular file that starts as one of those formats does, whatever its name.
bool is_photo(const std::filesystem::path& file);

/// Reads such a file, upright by its EXIF orientation. Alpha is dropped. Failures throw
/// std::runtime_error.
Photo read_photo(const std::filesystem::path& file);

}  // namespace rt::io
