#include "runtime/files/photo/photo.h"

#ifdef RT_HAS_CODECS
#include <libexif/exif-data.h>
#include <libpng16/png.h>
#include <turbojpeg.h>
#include <webp/demux.h>
#endif
#ifdef RT_HAS_TIFF
#include <tiffio.h>
#endif

#include <algorithm>
#include <cerrno>
#include <climits>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

#include "runtime/files/file.h"
#include "runtime/files/path.h"
#include "runtime/platform/files.h"
#include "runtime/tasks/image/resize.h"

namespace rt::io {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

enum class Format { None, Jpeg, Png, Bmp, WebP, Tiff };

Format format_of(const fs::path& file) {
  const std::string start = peek(file, 18);
  if (start.starts_with("\xFF\xD8\xFF")) return Format::Jpeg;
  if (start.starts_with("\x89PNG\r\n\x1A\n")) return Format::Png;
  // A text may start with these two letters too. The zeros are part of the size of the header.
  if (start.starts_with("BM") && start.ends_with("\0\0\0"sv)) return Format::Bmp;
  if (start.starts_with("RIFF") && start.find("WEBP") == 8) return Format::WebP;
  return start.starts_with("II*\0"sv) || start.starts_with("MM\0*"sv) ? Format::Tiff : Format::None;
}

[[noreturn]] void fail(const std::string& message) { throw std::runtime_error(message); }

#ifdef RT_HAS_CODECS

constexpr int kChannels = 3;
constexpr int64_t kMaxPixels = 250'000'000;

template <class T, class Free>
std::unique_ptr<T, Free> own(T* resource, Free free) {
  return {resource, free};
}

void require_decoded(bool decoded) {
  if (decoded) return;
  fail("the image is damaged or cut off, or of a rare kind; copy it again, or save it as a PNG");
}

/// Every decoder calls this before it reads pixels, since a short header can ask for gigabytes.
Photo allocate(int64_t height, int64_t width) {
  require_decoded(height > 0 && width > 0);
  if (std::max(width, height) > image::kMaxSide || width * height > kMaxPixels) {
    fail("a side has more than " + std::to_string(image::kMaxSide) +
         " pixels, or the whole more than " + std::to_string(kMaxPixels) +
         "; scale the image down");
  }
  return {static_cast<int>(height), static_cast<int>(width),
          std::vector<uint8_t>(static_cast<size_t>(kChannels * height * width))};
}

/// Applies an orientation, which EXIF and TIFF number from 1 to 8.
Photo upright(Photo stored, int orientation) {
  if (orientation < 2 || orientation > 8) return stored;
  const bool flip_rows =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const bool flip_columns = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool transpose = orientation >= 5;
  const int height = stored.height;
  const int width = stored.width;
  Photo photo = transpose ? allocate(width, height) : allocate(height, width);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const int from =
          (flip_rows ? height - 1 - y : y) * width + (flip_columns ? width - 1 - x : x);
      const int to = transpose ? x * height + y : y * width + x;
      std::copy_n(&stored.pixels[kChannels * from], kChannels, &photo.pixels[kChannels * to]);
    }
  }
  return photo;
}

/// From a whole JPEG file, or from the EXIF block of another format. 0 if there is none.
int orientation_in(const uint8_t* bytes, size_t size) {
  const std::string_view given(reinterpret_cast<const char*>(bytes), size);
  // Only in a JPEG does the block have the prefix that libexif expects.
  std::string block(given.starts_with("II") || given.starts_with("MM") ? "Exif\0\0"sv : "");
  block += given;
  const auto* data = reinterpret_cast<const uint8_t*>(block.data());
  const auto exif = own(exif_data_new_from_data(data, block.size()), exif_data_unref);
  const ExifEntry* entry =
      exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (entry == nullptr || entry->size < 2) return 0;
  return exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
}

/// Whether the decoder has only warned of a quirk that some cameras have, and that costs no pixel.
/// It keeps just its first warning, so the end of the file must be looked for as well.
bool is_harmless(std::string_view message, std::string_view file) {
  const size_t last_scan = file.rfind("\xFF\xDA");
  return file.find("\xFF\xD9", last_scan) != std::string_view::npos &&
         std::ranges::any_of(
             std::initializer_list<std::string_view>{"extraneous", "Invalid SOS", "JFIF", "Adobe"},
             [&](auto word) { return message.find(word) != std::string_view::npos; });
}

Photo read_jpeg(const std::vector<std::byte>& file) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(file.data());
  const auto decoder = own(tjInitDecompress(), tjDestroy);
  int width = 0, height = 0, subsampling = 0, colors = 0;
  // This reports a failure for a subsampling that it has no name for, but can still decode.
  tjDecompressHeader3(decoder.get(), bytes, file.size(), &width, &height, &subsampling, &colors);
  Photo photo = allocate(height, width);
  std::vector<uint8_t> cmyk;
  if (colors == TJCS_CMYK || colors == TJCS_YCCK) cmyk.resize(photo.pixels.size() / kChannels * 4);
  require_decoded(tjDecompress2(decoder.get(), bytes, file.size(),
                                (cmyk.empty() ? photo.pixels : cmyk).data(), width, 0, height,
                                cmyk.empty() ? TJPF_RGB : TJPF_CMYK, TJFLAG_LIMITSCANS) == 0 ||
                  is_harmless(tjGetErrorStr2(decoder.get()),
                              {reinterpret_cast<const char*>(bytes), file.size()}));
  // A JPEG stores its inks inverted, so each color is the product of its ink and the black.
  for (size_t i = 0; !cmyk.empty() && i < photo.pixels.size(); ++i) {
    const uint8_t* inks = &cmyk[i / kChannels * 4];
    photo.pixels[i] = static_cast<uint8_t>((inks[i % kChannels] * inks[3] + 127) / 255);
  }
  return upright(std::move(photo), orientation_in(bytes, file.size()));
}

/// libpng reports an error by longjmp(), so no object here may have a destructor.
bool decode_png(png_structp png, png_infop info, Photo& photo) {
  if (setjmp(png_jmpbuf(png)) != 0) return false;
  // Texts and color profiles can inflate to gigabytes, so of the optional chunks only EXIF is read.
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT,
                              reinterpret_cast<png_const_bytep>("eXIf"), 1);
  png_read_info(png, info);
  photo = allocate(png_get_image_height(png, info), png_get_image_width(png, info));
  png_set_expand(png);
  png_set_strip_16(png);
  png_set_strip_alpha(png);
  png_set_gray_to_rgb(png);
  const int passes = png_set_interlace_handling(png);
  for (int row = 0; row < passes * photo.height; ++row) {
    png_read_row(png, &photo.pixels[row % photo.height * photo.width * kChannels], nullptr);
  }
  png_read_end(png, info);
  return true;
}

Photo read_png(const fs::path& path) {
  const auto file = own(platform::open_to_read(path), [](FILE* open) { std::fclose(open); });
  png_structp png = png_create_read_struct(
      PNG_LIBPNG_VER_STRING, nullptr, [](png_structp self, const char*) { png_longjmp(self, 1); },
      [](png_structp, const char*) {});
  const auto info = own(png_create_info_struct(png),
                        [&](png_infop made) { png_destroy_read_struct(&png, &made, nullptr); });
  png_init_io(png, file.get());
  Photo photo{};
  require_decoded(file && info && decode_png(png, info.get(), photo));
  png_uint_32 size = 0;
  png_bytep exif = nullptr;
  png_get_eXIf_1(png, info.get(), &size, &exif);
  return upright(std::move(photo), orientation_in(exif, size));
}

/// It takes no compressed file, so the size of the file bounds the memory that it fills.
Photo read_bmp(const fs::path& path) {
  int width = 0, height = 0, layout = TJPF_RGB;
  // On Windows, this is the form of a path that may have any length.
  const std::string name = real_path(path).string();
  const auto pixels = own(tjLoadImage(name.c_str(), &width, 1, &height, &layout, 0), tjFree);
  require_decoded(pixels != nullptr);
  Photo photo = allocate(height, width);
  std::copy_n(pixels.get(), photo.pixels.size(), photo.pixels.data());
  return photo;
}

Photo read_webp(const std::vector<std::byte>& file) {
  const WebPData data = {reinterpret_cast<const uint8_t*>(file.data()), file.size()};
  const auto chunks = own(WebPDemux(&data), WebPDemuxDelete);
  int width = 0, height = 0;
  require_decoded(chunks && WebPGetInfo(data.bytes, data.size, &width, &height) != 0);
  Photo photo = allocate(height, width);
  require_decoded(WebPDecodeRGBInto(data.bytes, data.size, photo.pixels.data(), photo.pixels.size(),
                                    width * kChannels) != nullptr);
  WebPChunkIterator exif{};
  WebPDemuxGetChunk(chunks.get(), "EXIF", 1, &exif);
  return upright(std::move(photo), orientation_in(exif.chunk.bytes, exif.chunk.size));
}

#endif
#ifdef RT_HAS_TIFF

Photo read_tiff(const fs::path& path) {
  const auto options = own(TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
  const TIFFErrorHandlerExtR silence = [](TIFF*, void*, const char*, const char*, va_list) {
    return 1;
  };
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), silence, nullptr);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), silence, nullptr);
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), 4 * kMaxPixels);
  const auto tiff = own(TIFFOpenExt(path.string().c_str(), "rm", options.get()), TIFFClose);
  require_decoded(tiff != nullptr);
  uint32_t width = 0, height = 0;
  uint16_t orientation = ORIENTATION_TOPLEFT, extra_samples = 0;
  const uint16_t* kinds = nullptr;
  TIFFGetField(tiff.get(), TIFFTAG_IMAGEWIDTH, &width);
  TIFFGetField(tiff.get(), TIFFTAG_IMAGELENGTH, &height);
  TIFFGetField(tiff.get(), TIFFTAG_ORIENTATION, &orientation);
  TIFFGetField(tiff.get(), TIFFTAG_EXTRASAMPLES, &extra_samples, &kinds);
  // libtiff would multiply the colors by alpha, unless it is told that this has been done.
  const uint16_t premultiplied = EXTRASAMPLE_ASSOCALPHA;
  if (extra_samples == 1) TIFFSetField(tiff.get(), TIFFTAG_EXTRASAMPLES, 1, &premultiplied);
  Photo photo = allocate(height, width);
  std::vector<uint32_t> rgba(size_t{width} * height);
  // libtiff can flip but not transpose, so it is asked for the rows as they are stored.
  require_decoded(
      TIFFReadRGBAImageOriented(tiff.get(), width, height, rgba.data(), orientation, 1) != 0);
  for (size_t i = 0; i < photo.pixels.size(); ++i) {
    photo.pixels[i] = static_cast<uint8_t>(rgba[i / kChannels] >> 8 * (i % kChannels));
  }
  return upright(std::move(photo), orientation);
}

#endif

}  // namespace

bool is_photo(const fs::path& file) { return format_of(file) != Format::None; }

Photo read_photo(const fs::path& file) {
  const auto info = platform::examine(file);
  if (!info) throw file_error("read", file, errno);
  if (info->bytes > INT_MAX) fail("the file is too large");
  switch (format_of(file)) {
#ifdef RT_HAS_CODECS
    case Format::Jpeg: return read_jpeg(read_file(file));
    case Format::Png: return read_png(file);
    case Format::Bmp: return read_bmp(file);
    case Format::WebP: return read_webp(read_file(file));
#endif
#ifdef RT_HAS_TIFF
    case Format::Tiff: return read_tiff(file);
#endif
    default: fail("this build has no decoder for its format; save it in another, or as an .npy");
  }
}

}  // namespace rt::io
