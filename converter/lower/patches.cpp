#include "converter/lower/patches.h"

#include "converter/error.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/indexing.h"
#include "converter/lower/shapes.h"

namespace rt::converter::lower {
namespace {

/// For each position of an image axis, the entries of [taps·windows] that fall on it. The entry
/// past the end fills the gaps.
Value overlap_sources(Graph& graph, const WindowAxis& axis, Size size, Size windows) {
  const auto number = [&](Size n) { return size_scalar(graph, n); };
  const Value padded = positions(graph, size, 0, 2) + number(axis.before);
  const Value window =
      padded / number(axis.stride) - iota(graph, ceil_div(axis.reach(), axis.stride));
  const Value offset = padded - window * number(axis.stride);
  const Value tap = offset / number(axis.dilation);
  const Value hits =
      binary(BinaryFunction::And, equal(clip(window, number(0), number(windows - 1)), window),
             equal(minimum(tap, number(axis.taps - 1)) * number(axis.dilation), offset));
  return select(hits, tap * number(windows) + window, number(windows * axis.taps));
}

}  // namespace

Value tap_positions(Graph& graph, const WindowAxis& axis, Size windows) {
  return positions(graph, windows, 0, 2) * size_scalar(graph, axis.stride) +
         (iota(graph, axis.taps) * size_scalar(graph, axis.dilation) -
          size_scalar(graph, axis.before));
}

Value max_pool_positions(Value x, const Window& window, bool ceil_mode) {
  Graph& graph = x.graph();
  const Sizes result = pool(x, window, {.ceil_mode = ceil_mode}).shape();
  Value places = reshape(size_scalar(graph, 0), {1, 1});
  for (int axis = 2; axis < x.rank(); ++axis) {
    const WindowAxis& each = window[axis - 2];
    const Value size = size_scalar(graph, x.size(axis));
    const Value zero = size_scalar(graph, 0);
    // A tap in the padding repeats the window's first real one, and so changes nothing.
    const Value taps = tap_positions(graph, each, result[axis]);
    const Value inside = equal(clip(taps, zero, size - 1), taps);
    const Value first = reduce(Reduction::Min, select(inside, taps, size - 1), {1}, true);
    const Value grid = reshape(places, {places.size(0), 1, places.size(1), 1}) * size +
                       unsqueeze(select(inside, taps, first), 1);
    places = reshape(grid, {grid.shape().elements(0, 2), grid.shape().elements(2, 4)});
  }
  const Value planes = reshape(x, {x.size(0), x.size(1), x.shape().elements(2, x.rank())});
  const Value best = reduce(Reduction::ArgMax, gather(planes, places, 2), {3}, false);
  const Value starts = iota(graph, places.size(0)) * size_scalar(graph, places.size(1));
  return reshape(gather(flatten(places), starts + best, 0), result);
}

Value overlap_add(Value patches, const std::vector<Size>& image, const Window& window) {
  if (window.size() != image.size()) {
    fail("a window of {} axes does not fit an image of {}", window.size(), image.size());
  }
  // The check looks only at the rank of the image.
  check_window(with_rank(patches, static_cast<int>(image.size()) + 2), window);
  Sizes taps;
  Sizes windows;
  for (size_t i = 0; i < window.size(); ++i) {
    const WindowAxis& axis = window[i];
    taps.push_back(axis.taps);
    windows.push_back(
        max((axis.before + image[i] + axis.after - axis.reach()) / axis.stride + 1, 0));
  }
  if (patches.rank() != 3 || !taps.valid() || !may_equal(patches.size(1) % taps.elements(), 0) ||
      !may_equal(patches.size(2), windows.elements())) {
    fail("{} is not {} patches of {}", to_string(patches.shape()), to_string(windows),
         to_string(taps));
  }

  // Each round takes the first axis of taps and the first of windows, and gives one of the image.
  Sizes result = {patches.size(0), patches.size(1) / taps.elements()};
  Value x = patches;
  for (size_t i = 0; i < window.size(); ++i) {
    const Size later_taps = taps.elements(i + 1, taps.rank());
    const Size later_windows = windows.elements(i + 1, windows.rank());
    x = reshape(x, {result.elements(), taps[i], later_taps, windows[i], later_windows});
    x = reshape(move_axis(x, 3, 2),
                {result.elements(), taps[i] * windows[i], later_taps * later_windows});
    x = pad(x, {0, 0, 0}, {0, 1, 0}, scalar_like(x, 0));
    x = gather(x, overlap_sources(x.graph(), window[i], image[i], windows[i]), 1);
    x = reduce(Reduction::Sum, x, {2}, false);
    result.push_back(image[i]);
  }
  return reshape(x, result);
}

}  // namespace rt::converter::lower
