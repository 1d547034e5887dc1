#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace rt::converter {

/// Rows from the top, of pixels whose channels are interleaved.
struct Image {
  int64_t height, width, channels;
  std::vector<uint8_t> pixels;
};

/// Whether the file starts as a JPEG or a PNG does, whatever its name.
bool is_image(const std::filesystem::path& file);

/// Reads such a file as grey (1 channel) or RGB (3), upright by its EXIF orientation. Alpha is
/// dropped. Failures throw std::runtime_error.
Image decode_image(const std::filesystem::path& file, int channels);

}  // namespace rt::converter
