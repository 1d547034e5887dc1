#include "kernels/drivers/im2col.h"

#include <algorithm>
#include <cstring>

#include "kernels/drivers/tiling.h"

namespace rt::kernels {
namespace {

/// A misaligned access may trap on RISC-V, so there a memcpy of a constant size is still a call.
#if defined(__riscv) && !defined(__riscv_misaligned_fast)
constexpr bool kNeedsAlignment = true;
#else
constexpr bool kNeedsAlignment = false;
#endif

/// Equal pieces of memory at equal distances.
struct Pieces {
  uint8_t* to;
  size_t to_step;
  const uint8_t* from;
  size_t from_step;
  size_t count, bytes;
};

/// Requires kChunk <= bytes <= 2 * kChunk. The two chunks overlap, so nothing strays outside.
template <size_t kChunk>
void copy_in_chunks(Pieces pieces) {
  const size_t last = pieces.bytes - kChunk;
#pragma GCC unroll 4
  for (size_t i = 0; i < pieces.count; ++i) {
    uint8_t* to = pieces.to + i * pieces.to_step;
    const uint8_t* from = pieces.from + i * pieces.from_step;
    std::memcpy(to, from, kChunk);
    std::memcpy(to + last, from + last, kChunk);
  }
}

constexpr size_t kMostWords = 32;

/// Copies pieces that are aligned to their words, and have from 1 to kMostWords of them.
template <size_t kWord>
void copy_in_words(Pieces pieces) {
  for (size_t i = 0; i < pieces.count; ++i) {
    auto* to =
        static_cast<uint8_t*>(__builtin_assume_aligned(pieces.to + i * pieces.to_step, kWord));
    const auto* from = static_cast<const uint8_t*>(
        __builtin_assume_aligned(pieces.from + i * pieces.from_step, kWord));
#pragma GCC unroll 32
    for (size_t at = 0; at < kMostWords * kWord; at += kWord) {
      std::memcpy(to + at, from + at, kWord);
      if (at + kWord == pieces.bytes) break;
    }
  }
}

void copy_by_calls(const Pieces& pieces) {
  for (size_t i = 0; i < pieces.count; ++i) {
    std::memcpy(pieces.to + i * pieces.to_step, pieces.from + i * pieces.from_step, pieces.bytes);
  }
}

void copy_aligned(const Pieces& pieces) {
  const uintptr_t bits = reinterpret_cast<uintptr_t>(pieces.to) | pieces.to_step |
                         reinterpret_cast<uintptr_t>(pieces.from) | pieces.from_step | pieces.bytes;
  const auto fits = [&](size_t word) {
    return bits % word == 0 && pieces.bytes <= kMostWords * word;
  };
  if (fits(8)) {
    copy_in_words<8>(pieces);
  } else if (fits(4)) {
    copy_in_words<4>(pieces);
  } else if (fits(1)) {
    copy_in_words<1>(pieces);
  } else {
    copy_by_calls(pieces);
  }
}

/// Short pieces, such as those of an image with three channels, cannot afford a call each.
void copy(const Pieces& pieces) {
  if (kNeedsAlignment) return copy_aligned(pieces);
  // Without vectors, a longer chunk would be a call too.
  if (pieces.bytes > (tiling::kHasFastPaths ? 128 : 16)) {
    copy_by_calls(pieces);
  } else if (pieces.bytes > 64) {
    copy_in_chunks<64>(pieces);
  } else if (pieces.bytes > 32) {
    copy_in_chunks<32>(pieces);
  } else if (pieces.bytes > 16) {
    copy_in_chunks<16>(pieces);
  } else if (pieces.bytes > 8) {
    copy_in_chunks<8>(pieces);
  } else if (pieces.bytes > 4) {
    copy_in_chunks<4>(pieces);
  } else if (pieces.bytes > 2) {
    copy_in_chunks<2>(pieces);
  } else {
    copy_in_chunks<1>(pieces);
  }
}

/// Up to this many bytes, a loop is faster than memset and memcpy.
constexpr size_t kShortPiece = 6;

/// One line of the input image, which is padding all over if `bytes` is zero.
struct Line {
  const uint8_t* data;
  int64_t bytes;
  uint8_t padding;
};

/// Copies `count` pieces that start at `start`, `start + step`, ... of the line, or in its padding.
void copy_from_line(const Line& line, int64_t start, int64_t step, size_t count, size_t bytes,
                    uint8_t* to, size_t stride) {
  const auto length = static_cast<int64_t>(bytes);
  const auto start_of = [&](size_t i) { return start + static_cast<int64_t>(i) * step; };
  const auto copy_with_padding = [&](size_t i) {
    if (bytes <= kShortPiece) {
      for (int64_t k = 0; k < length; ++k) {
        const int64_t at = start_of(i) + k;
        to[i * stride + k] = at >= 0 && at < line.bytes ? line.data[at] : line.padding;
      }
      return;
    }
    const int64_t begin = std::max<int64_t>(start_of(i), 0);
    const int64_t end = std::min(start_of(i) + length, line.bytes);
    std::memset(to + i * stride, line.padding, bytes);
    if (begin >= end) return;
    std::memcpy(to + i * stride + (begin - start_of(i)), line.data + begin,
                static_cast<size_t>(end - begin));
  };
  size_t first = 0;
  while (first < count && start_of(first) < 0) copy_with_padding(first++);
  while (first < count && start_of(count - 1) + length > line.bytes) copy_with_padding(--count);
  if (first == count) return;
  copy({to + first * stride, stride, line.data + start_of(first), static_cast<size_t>(step),
        count - first, bytes});
}

}  // namespace

void im2col(const Product& product, const Patches& patches, uint8_t* to, size_t stride) {
  if (patches.depth == 0) return;
  const WindowAxis& y = product.window.y;
  const WindowAxis& x = product.window.x;
  const size_t element = product.element_size();
  const size_t group_bytes = product.window.channels / product.groups * element;
  const auto pixel_bytes = static_cast<int64_t>(product.window.channels * element);
  const int64_t line_bytes = x.input * pixel_bytes;

  // A row consists of runs, which are contiguous in the input too: one tap, or a line of taps.
  const bool whole_lines = product.groups == 1 && x.dilation == 1;
  const size_t runs_per_line = whole_lines ? 1 : x.taps;
  const size_t run_bytes = whole_lines ? x.taps * group_bytes : group_bytes;
  const size_t first_run = patches.first_k * element / run_bytes;
  const size_t first_skip = patches.first_k * element % run_bytes;
  const size_t row_bytes = patches.depth * element;

  for (size_t done = 0; done < patches.rows;) {
    const size_t row = patches.first_row + done;
    const size_t image = row / product.image_pixels();
    const size_t pixel = row % product.image_pixels();
    const size_t count = std::min(patches.rows - done, x.output - pixel % x.output);
    const int64_t top = static_cast<int64_t>(pixel / x.output) * y.stride - y.pad_before;
    const int64_t left = static_cast<int64_t>(pixel % x.output) * x.stride - x.pad_before;
    const uint8_t padding = product.padding_of(image);

    size_t ky = first_run / runs_per_line;
    size_t kx = first_run % runs_per_line;
    for (size_t at = 0, skip = first_skip; at < row_bytes; skip = 0) {
      Line line{nullptr, 0, padding};
      if (const int64_t index = top + static_cast<int64_t>(ky) * y.dilation;
          index >= 0 && index < y.input) {
        line.data = static_cast<const uint8_t*>(product.input) +
                    (static_cast<int64_t>(image) * y.input + index) * line_bytes;
        line.bytes = line_bytes;
      }
      const size_t bytes = std::min(run_bytes - skip, row_bytes - at);
      const int64_t start = (left + static_cast<int64_t>(kx) * x.dilation) * pixel_bytes +
                            static_cast<int64_t>(patches.group * group_bytes + skip);
      copy_from_line(line, start, x.stride * pixel_bytes, count, bytes, to + done * stride + at,
                     stride);
      at += bytes;
      if (++kx == runs_per_line) {
        kx = 0;
        ++ky;
      }
    }
    done += count;
  }
}

// For short runs, the part of the input that some pixels need is first copied with its padding
// around it. Then no pixel is at an edge, and each run is one or two whole vectors, whose excess
// the next run overwrites.
namespace {

constexpr size_t kChunk = kShortRunSlack;
constexpr size_t kMaxRun = 2 * kChunk;
constexpr size_t kMaxLines = 16;
/// The padded copy has at least kMaxLines lines of kMaxPitch bytes.
constexpr size_t kMaxPitch = 512;
constexpr size_t kCopyBytes = kMaxLines * kMaxPitch;

/// Pixels of the result, all in one image.
struct Rectangle {
  size_t image, top, left, height, width;
};

/// How many inputs this many neighbouring outputs span.
size_t span_of(const WindowAxis& axis, size_t outputs) {
  return (outputs - 1) * axis.stride + static_cast<size_t>(axis.taps - 1) * axis.dilation + 1;
}

/// Gives as many of the next `rows` as make a rectangle whose input fits the copy.
Rectangle next_rectangle(const Product& product, size_t row, size_t rows) {
  const auto& [batch, y, x, channels] = product.window;
  const size_t pixel = row % product.image_pixels();
  Rectangle next{row / product.image_pixels(), pixel / x.output, pixel % x.output, 1, 0};
  next.width = std::min(rows, x.output - next.left);
  while (span_of(x, next.width) * channels > kMaxPitch) next.width /= 2;
  if (next.width == static_cast<size_t>(x.output)) {
    next.height = std::min(rows / next.width, y.output - next.top);
    while (span_of(y, next.height) * span_of(x, next.width) * channels > kCopyBytes) {
      next.height /= 2;
    }
  }
  return next;
}

void copy_with_padding(const Product& product, const Rectangle& pixels, size_t pitch, uint8_t* to) {
  const auto& [batch, y, x, channels] = product.window;
  const size_t lines = span_of(y, pixels.height);
  std::memset(to, product.padding_of(pixels.image), lines * pitch + kChunk);
  const int64_t top = static_cast<int64_t>(pixels.top) * y.stride - y.pad_before;
  const int64_t left = static_cast<int64_t>(pixels.left) * x.stride - x.pad_before;
  const int64_t begin = std::max<int64_t>(left, 0);
  const int64_t end =
      std::min<int64_t>(left + static_cast<int64_t>(span_of(x, pixels.width)), x.input);
  const int64_t bottom = std::min<int64_t>(top + static_cast<int64_t>(lines), y.input);
  for (int64_t line = std::max<int64_t>(top, 0); begin < end && line < bottom; ++line) {
    const size_t first = (pixels.image * y.input + line) * x.input + begin;
    std::memcpy(to + (line - top) * pitch + (begin - left) * channels,
                static_cast<const uint8_t*>(product.input) + first * channels,
                (end - begin) * channels);
  }
}

template <size_t kBytes>
void copy_runs(const Window window, const Rectangle pixels, const uint8_t* from, size_t pitch,
               uint8_t* to, size_t stride) {
  const size_t run = window.x.taps * window.channels;
  const size_t tap_step = window.y.dilation * pitch;
  for (size_t line = 0; line < pixels.height; ++line, from += window.y.stride * pitch) {
    if (kNeedsAlignment) {
      for (size_t tap = 0; tap < static_cast<size_t>(window.y.taps); ++tap) {
        copy_aligned({to + tap * run, stride, from + tap * tap_step,
                      window.x.stride * window.channels, pixels.width, run});
      }
      to += pixels.width * stride;
      continue;
    }
    for (size_t pixel = 0; pixel < pixels.width; ++pixel, to += stride) {
      const uint8_t* first = from + pixel * window.x.stride * window.channels;
#pragma GCC unroll 16
      for (size_t tap = 0; tap < kMaxLines; ++tap) {
        std::memcpy(to + tap * run, first + tap * tap_step, kBytes);
        if (tap + 1 == static_cast<size_t>(window.y.taps)) break;
      }
    }
  }
}

}  // namespace

bool has_short_runs(const Product& product) {
  const auto& [batch, y, x, channels] = product.window;
  return product.integer && product.groups == 1 && product.taps() > 1 && x.dilation == 1 &&
         channels != 0 && x.taps * channels <= kMaxRun && span_of(y, 1) <= kMaxLines;
}

void im2col_short_runs(const Product& product, const Patches& patches, uint8_t* to, size_t stride) {
  const Window& window = product.window;
  const auto copy_rectangle =
      window.x.taps * window.channels > kChunk ? copy_runs<kMaxRun> : copy_runs<kChunk>;
  uint8_t padded[kCopyBytes + kChunk];
  for (size_t done = 0; done < patches.rows;) {
    const Rectangle pixels = next_rectangle(product, patches.first_row + done, patches.rows - done);
    const size_t pitch = span_of(window.x, pixels.width) * window.channels;
    copy_with_padding(product, pixels, pitch, padded);
    copy_rectangle(window, pixels, padded, pitch, to + done * stride, stride);
    done += pixels.height * pixels.width;
  }
}

}  // namespace rt::kernels
