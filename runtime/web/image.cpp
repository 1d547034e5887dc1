// Fills a model's input from pixels, and reads its outputs as classes, boxes or a mask.
#include "rt/image.h"

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "runtime/web/bridge.h"

namespace rt::web {
namespace {

/// Of the last image.
Placement placement;

/// Calls `use` with room for `count` entries.
template <class Entry, class Use>
Code with_room(size_t count, const Use& use) {
  const std::unique_ptr<void, void (*)(void*)> memory(
      std::calloc(std::max<size_t>(count, 1), sizeof(Entry)), std::free);
  if (!memory) return finish({Code::OutOfMemory, "out of memory; ask for fewer results"});
  return use(std::span(static_cast<Entry*>(memory.get()), count));
}

}  // namespace

Code RT_EXPORT(task)() {
  return finish(task_of(model()), [](Task found) { push(static_cast<int>(found)); });
}

Code RT_EXPORT(label)(int class_index) {
  push(class_label(model(), class_index));
  return Code::Ok;
}

/// rt.js has checked that the pixels fill the frame.
Code RT_EXPORT(set_pixels)(const uint8_t* pixels, size_t /*bytes*/, int width, int height,
                           int channels, Fit fit) {
  using enum PixelFormat;
  const PixelFormat format = channels == 4 ? Rgba : channels == 3 ? Rgb : Grey;
  return finish(set_image(session(), {pixels, width, height, format}, {fit}),
                [](const Placement& placed) { placement = placed; });
}

Code RT_EXPORT(classes)(size_t top) {
  return with_room<Prediction>(top, [](std::span<Prediction> room) {
    return finish(top_classes(session(), room), [](std::span<Prediction> best) {
      for (const Prediction& p : best) push_list(p.class_index, p.label, p.probability);
    });
  });
}

Code RT_EXPORT(boxes)(size_t top, bool has_threshold, float threshold, bool has_iou, float iou) {
  DetectOptions options;
  if (has_threshold) options.threshold = threshold;
  if (has_iou) options.iou = iou;
  return with_room<Detection>(top, [&](std::span<Detection> room) {
    return finish(detect(session(), placement, room, options), [](std::span<Detection> found) {
      for (const Detection& d : found) {
        push_list(d.class_index, d.label, d.probability, d.left, d.top, d.right, d.bottom);
      }
    });
  });
}

Code RT_EXPORT(mask)() {
  const size_t pixels = static_cast<size_t>(placement.frame_width) * placement.frame_height;
  return with_room<uint16_t>(pixels, [](std::span<uint16_t> room) {
    const Status status = segment(session(), placement, room);
    if (status.ok()) push(std::as_bytes(room));
    return finish(status);
  });
}

}  // namespace rt::web
