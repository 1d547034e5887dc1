// The reference is the definition in double precision. tests/python compares with Pillow.
#include <doctest/doctest.h>

#include <cfenv>
#include <cmath>
#include <random>
#include <string>
#include <vector>

#include "rt/image.h"
#include "rt/rt_image.h"
#include "tests/support/guarded.h"

namespace rt {
namespace {

/// Noise that ends, with its last row, before a page that cannot be read.
struct Samples {
  Samples(int rows, int columns, int bytes, int low = 0, int high = 255)
      : channels(bytes),
        stride(columns * bytes + 5),
        data(static_cast<size_t>((rows - 1) * stride + columns * bytes)) {
    std::minstd_rand random(rows * 7 + bytes);
    for (size_t i = 0; i < data.size(); ++i) data[i] = low + (random() >> 8) % (high - low + 1);
  }

  int channels, stride;
  test::Guarded<uint8_t> data;
};

struct Sizes {
  int height, width, to_height, to_width;
};

constexpr Sizes kSizes[] = {{1, 1, 3, 2},     {9, 7, 9, 7},     {5, 3, 17, 20},  {37, 601, 10, 45},
                            {11, 1201, 3, 2}, {700, 13, 9, 13}, {3, 65535, 1, 3}};

std::vector<std::pair<int, double>> triangle(int index, int pixels, int target, int step) {
  const double scale = static_cast<double>(pixels) / target / step;
  std::vector<std::pair<int, double>> taps;
  for (int i = 0; i * step < pixels; ++i) {
    const double weight = 1 - std::abs(i + 0.5 - (index + 0.5) * scale) / std::max(scale, 1.0);
    if (weight > 0) taps.emplace_back(i, weight);
  }
  return taps;
}

double stretched(const Samples& plane, Sizes sizes, int y, int x, int channel, int step = 1) {
  const auto columns = triangle(x, sizes.width, sizes.to_width, step);
  double sum = 0;
  double total = 0;
  for (const auto& [row, of_row] : triangle(y, sizes.height, sizes.to_height, step)) {
    for (const auto& [column, of_column] : columns) {
      sum +=
          of_row * of_column * plane.data[row * plane.stride + column * plane.channels + channel];
      total += of_row * of_column;
    }
  }
  return sum / total;
}

/// The greatest distance of the stretched frame from `expected(y, x, colour)`.
template <class Expected>
double worst_error(const Frame& frame, Sizes sizes, const Expected& expected) {
  const test::Guarded<uint8_t> out(size_t{3} * sizes.to_height * sizes.to_width);
  REQUIRE(resize_frame(frame, {out.data(), sizes.to_width, sizes.to_height}, Fit::Stretch).ok());
  double worst = 0;
  for (int i = 0; i < static_cast<int>(out.size()); ++i) {
    const double exact = expected(i / 3 / sizes.to_width, i / 3 % sizes.to_width, i % 3);
    worst = std::max(worst, std::abs(out[i] - std::clamp(exact, 0.0, 255.0)));
  }
  return worst;
}

TEST_CASE("interleaved pixels of every order and size are resized") {
  const std::pair<PixelFormat, std::string> formats[] = {{PixelFormat::Rgb, "rgb"},
                                                         {PixelFormat::Bgr, "bgr"},
                                                         {PixelFormat::Rgba, "rgba"},
                                                         {PixelFormat::Bgra, "bgra"},
                                                         {PixelFormat::Grey, "y"}};
  for (const Sizes sizes : kSizes) {
    for (const auto& format : formats) {
      const std::string& order = format.second;
      const Samples plane(sizes.height, sizes.width, static_cast<int>(order.size()));
      const Frame frame = {plane.data.data(), sizes.width, sizes.height, format.first,
                           static_cast<size_t>(plane.stride)};
      CHECK(worst_error(frame, sizes, [&](int y, int x, int colour) {
              const size_t channel = order == "y" ? 0 : order.find("rgb"[colour]);
              return stretched(plane, sizes, y, x, static_cast<int>(channel));
            }) < 0.8);
    }
  }
}

TEST_CASE("NV12 follows BT.601 in both ranges") {
  for (const Sizes sizes : kSizes) {
    for (const bool full : {false, true}) {
      const Samples luma(sizes.height, sizes.width, 1);
      const Samples chroma((sizes.height + 1) / 2, (sizes.width + 1) / 2, 2, 40, 180);
      const Frame frame = {.pixels = luma.data.data(),
                           .width = sizes.width,
                           .height = sizes.height,
                           .format = full ? PixelFormat::Nv12FullRange : PixelFormat::Nv12,
                           .stride = static_cast<size_t>(luma.stride),
                           .chroma = chroma.data.data(),
                           .chroma_stride = static_cast<size_t>(chroma.stride)};
      CHECK(worst_error(frame, sizes, [&](int y, int x, int colour) {
              const double stored = stretched(luma, sizes, y, x, 0);
              const double grey = full ? stored : (stored - 16) * 255 / 219;
              const auto difference = [&](int channel) {
                return (stretched(chroma, sizes, y, x, channel, 2) - 128) * 255 /
                       (full ? 255 : 224);
              };
              const double blue = grey + 2 * (1 - 0.114) * difference(0);
              const double red = grey + 2 * (1 - 0.299) * difference(1);
              const double green = (grey - 0.299 * red - 0.114 * blue) / 0.587;
              return colour == 0 ? red : colour == 1 ? green : blue;
            }) < 1);
    }
  }
}

TEST_CASE("chroma follows the luma unless it is given") {
  // Red, in video range.
  const test::Guarded<uint8_t> bytes({81, 81, 81, 90, 240, 90, 240});
  uint8_t rgb[3] = {};
  REQUIRE(resize_frame({bytes.data(), 3, 1, PixelFormat::Nv12}, {rgb, 1, 1}).ok());
  CHECK((rgb[0] >= 254 && rgb[1] <= 1 && rgb[2] <= 1));
}

TEST_CASE("a placement leads back to the frame") {
  // A bright square around (130, 40).
  std::vector<uint8_t> grey(size_t{200} * 100);
  for (ptrdiff_t y = 30; y < 50; ++y) std::fill_n(grey.begin() + y * 200 + 120, 20, 255);
  const rt_frame frame = {grey.data(), 200, 100, RT_PIXELS_GREY};
  for (const rt_fit fit : {RT_FIT_CROP, RT_FIT_STRETCH, RT_FIT_LETTERBOX}) {
    std::vector<uint8_t> out(size_t{60} * 50);
    const rt_canvas canvas = {out.data(), 60, 50, 1};
    rt_placement place;
    REQUIRE(rt_resize_frame(&frame, &canvas, fit, 55, &place, nullptr) == RT_OK);
    CHECK(out[0] == (fit == RT_FIT_LETTERBOX ? 114 : 0));
    double x = 0;
    double y = 0;
    double total = 0;
    for (int row = 10; row < 40; ++row) {
      for (int column = 0; column < 60; ++column) {
        x += out[row * 60 + column] * (column + 0.5);
        y += out[row * 60 + column] * (row + 0.5);
        total += out[row * 60 + column];
      }
    }
    CHECK(std::abs(x / total * place.scale_x + place.offset_x - 130) < 0.1);
    CHECK(std::abs(y / total * place.scale_y + place.offset_y - 40) < 0.1);
  }
}

TEST_CASE("a frame or a canvas that cannot be is refused") {
  uint8_t bytes[64] = {};
  const auto says = [](const Frame& frame, const Canvas& canvas, const char* words) {
    return std::string(resize_frame(frame, canvas).status().message()).find(words) !=
           std::string::npos;
  };
  CHECK(says({nullptr, 2, 2}, {bytes, 1, 1}, "null"));
  CHECK(says({bytes, 0, 2}, {bytes, 1, 1}, "0x2"));
  CHECK(says({bytes, 4, 2, PixelFormat::Rgb, 4}, {bytes, 1, 1}, "a row has 12 bytes"));
  CHECK(says({bytes, 3, 2, PixelFormat::Nv12, 3, bytes, 3}, {bytes, 1, 1}, "chroma_stride"));
  CHECK(says({bytes, 2, 2}, {bytes, 1, 1, 4}, "1 or 3 channels"));
  CHECK(rt_resize_frame(nullptr, nullptr, RT_FIT_CROP, 0, nullptr, nullptr) == RT_INVALID_ARGUMENT);
}

#if defined(__GLIBC__)
TEST_CASE("resizing sets off no trap that the app has enabled") {
  const std::vector<uint8_t> grey(7 * 11 * 3, 90);
  std::vector<uint8_t> pixels(3 * 3 * 3);
  std::feclearexcept(FE_ALL_EXCEPT);
  feenableexcept(FE_ALL_EXCEPT);
  const bool resized = resize_frame({grey.data(), 7, 11}, {pixels.data(), 3, 3}, Fit::Stretch).ok();
  fedisableexcept(FE_ALL_EXCEPT);
  CHECK(resized);
  CHECK(pixels == std::vector<uint8_t>(pixels.size(), 90));
}
#endif

}  // namespace
}  // namespace rt
