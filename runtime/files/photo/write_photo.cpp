#include "runtime/files/photo/write_photo.h"

#ifdef RT_HAS_CODECS
#include <libpng16/png.h>
#include <turbojpeg.h>
#endif

#include <cctype>
#include <memory>
#include <stdexcept>
#include <string>

#include "runtime/files/file.h"

namespace rt::io {
namespace {

std::string extension_of(const std::filesystem::path& file) {
  std::string extension = file.extension().string();
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return extension;
}

#ifdef RT_HAS_CODECS

// These two give false if the library refuses.

bool write_png(OutputFile& file, const Photo& photo) {
  png_image image = {};
  image.version = PNG_IMAGE_VERSION;
  image.width = static_cast<png_uint_32>(photo.width);
  image.height = static_cast<png_uint_32>(photo.height);
  image.format = PNG_FORMAT_RGB;
  image.flags = PNG_IMAGE_FLAG_FAST;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::vector<std::byte> bytes(size);
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, photo.pixels.data(), 0, nullptr) ==
      0) {
    return false;
  }
  file.write(std::span(bytes).first(size));
  return true;
}

bool write_jpeg(OutputFile& file, const Photo& photo) {
  constexpr int kQuality = 90;
  const std::unique_ptr<void, decltype(&tjDestroy)> encoder(tjInitCompress(), tjDestroy);
  unsigned char* bytes = nullptr;
  unsigned long size = 0;
  // Colours keep their full resolution, or thin lines would smear.
  const int result = tjCompress2(encoder.get(), photo.pixels.data(), photo.width, 0, photo.height,
                                 TJPF_RGB, &bytes, &size, TJSAMP_444, kQuality, 0);
  const std::unique_ptr<unsigned char, decltype(&tjFree)> owner(bytes, tjFree);
  if (result != 0) return false;
  file.write(std::as_bytes(std::span(bytes, size)));
  return true;
}

#endif

}  // namespace

bool is_writable_photo(const std::filesystem::path& file) {
  const std::string extension = extension_of(file);
  return extension == ".png" || extension == ".jpg" || extension == ".jpeg";
}

void write_photo(const std::filesystem::path& file, [[maybe_unused]] const Photo& photo) {
#ifdef RT_HAS_CODECS
  OutputFile output(file);
  if (extension_of(file) == ".png" ? write_png(output, photo) : write_jpeg(output, photo)) {
    return output.commit();
  }
#endif
  throw std::runtime_error("cannot encode '" + file.string() +
                           "'; choose another format, or scale the photo down");
}

}  // namespace rt::io
