#include "runtime/photo/photo.h"

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#define STBI_NO_STDIO
#include <stb/stb_image.h>

#include <algorithm>
#include <climits>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

#include "runtime/image/resize.h"
#include "runtime/io/file.h"

namespace rt::io {
namespace {

constexpr int kChannels = 3;
constexpr int64_t kMaxPixels = 250'000'000;
constexpr std::string_view kJpegStart = "\xFF\xD8\xFF";
constexpr std::string_view kPngStart = "\x89PNG\r\n\x1A\n";

/// As substr(), but empty beyond the end.
std::string_view part(std::string_view bytes, size_t at, size_t size) {
  return bytes.substr(std::min(at, bytes.size()), size);
}

size_t number(std::string_view bytes, bool big_endian = true) {
  size_t value = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    value = value << 8 | static_cast<uint8_t>(bytes[big_endian ? i : bytes.size() - 1 - i]);
  }
  return value;
}

/// What a walk over the parts of a file finds.
struct Outline {
  std::string_view exif;
  bool has_end = false;
};

Outline outline_of_jpeg(std::string_view file) {
  constexpr std::string_view kName("Exif\0\0", 6);
  constexpr size_t kPadding = 0xFF;
  constexpr size_t kApp1 = 0xE1;
  constexpr size_t kStartOfScan = 0xDA;
  Outline outline;
  size_t at = 2;
  while (part(file, at, 1) == "\xFF") {
    const size_t marker = number(part(file, at + 1, 1));
    if (marker == kStartOfScan) break;
    const size_t length = std::max<size_t>(number(part(file, at + 2, 2)), 2);
    const std::string_view segment = part(file, at + 4, length - 2);
    if (marker == kApp1 && segment.starts_with(kName) && outline.exif.empty()) {
      outline.exif = segment.substr(kName.size());
    }
    at += marker == kPadding ? 1 : 2 + length;
  }
  outline.has_end = file.find("\xFF\xD9", at) != std::string_view::npos;
  return outline;
}

Outline outline_of_png(std::string_view file) {
  Outline outline;
  // A chunk is its length, its type, its data and a checksum.
  for (size_t at = kPngStart.size(); at < file.size() && !outline.has_end;) {
    const std::string_view type = part(file, at + 4, 4);
    const std::string_view data = part(file, at + 8, number(part(file, at, 4)));
    if (type == "eXIf") outline.exif = data;
    outline.has_end = type == "IEND";
    at += 12 + data.size();
  }
  return outline;
}

/// From 1 to 8. EXIF is a TIFF header and a directory of tags; if it is damaged, nothing turns.
size_t orientation_in(std::string_view exif) {
  constexpr size_t kOrientationTag = 0x112;
  constexpr size_t kEntryBytes = 12;
  const auto field = [&](size_t at, size_t size) {
    return number(part(exif, at, size), exif.starts_with("MM"));
  };
  const size_t directory = field(4, 4);
  if (directory > exif.size()) return 1;
  for (size_t i = 0; i < field(directory, 2); ++i) {
    const size_t entry = directory + 2 + i * kEntryBytes;
    const size_t value = field(entry + 8, 2);
    if (field(entry, 2) == kOrientationTag && value >= 1 && value <= 8) return value;
  }
  return 1;
}

Photo upright(const uint8_t* stored, int height, int width, size_t orientation) {
  const uint8_t* corner = stored;
  ptrdiff_t down = ptrdiff_t{width} * kChannels;
  ptrdiff_t right = kChannels;
  if (orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7) {
    corner += (height - 1) * down;
    down = -down;
  }
  if (orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8) {
    corner += (width - 1) * right;
    right = -right;
  }
  if (orientation >= 5) {
    std::swap(height, width);
    std::swap(down, right);
  }
  Photo photo = {height, width, std::vector<uint8_t>(size_t{kChannels} * height * width)};
  uint8_t* target = photo.pixels.data();
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      for (int c = 0; c < kChannels; ++c) *target++ = corner[y * down + x * right + c];
    }
  }
  return photo;
}

[[noreturn]] void fail(const std::string& message) { throw std::runtime_error(message); }

}  // namespace

bool is_photo(const std::filesystem::path& file) {
  const std::string start = peek(file, kPngStart.size());
  return start.starts_with(kJpegStart) || start == kPngStart;
}

Photo read_photo(const std::filesystem::path& file) {
  if (std::filesystem::file_size(file) > INT_MAX) fail("the file is too large");
  const std::vector<std::byte> bytes = read_file(file);
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  const Outline outline =
      text.starts_with(kPngStart) ? outline_of_png(text) : outline_of_jpeg(text);
  // Some releases of the decoder would make up the rest.
  if (!outline.has_end) fail("the image is damaged or cut off; copy or download it again");

  const auto* data = reinterpret_cast<const stbi_uc*>(bytes.data());
  const auto size = static_cast<int>(bytes.size());
  int width = 0;
  int height = 0;
  // A header of a few bytes can ask for gigabytes.
  if (stbi_info_from_memory(data, size, &width, &height, nullptr) != 0 &&
      (std::max(width, height) > image::kMaxSide || int64_t{width} * height > kMaxPixels)) {
    fail("a side has more than " + std::to_string(image::kMaxSide) +
         " pixels, or the whole more than " + std::to_string(kMaxPixels) +
         "; scale the image down");
  }
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
      stbi_load_from_memory(data, size, &width, &height, nullptr, kChannels), stbi_image_free);
  if (!pixels) fail("the image is damaged, or of a kind that cannot be decoded");
  return upright(pixels.get(), height, width, orientation_in(outline.exif));
}

}  // namespace rt::io
