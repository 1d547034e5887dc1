// Greedy non-maximum suppression needs the candidates in order, but there is no heap to sort them
// in. So each pass over the outputs takes the next best that fit on the stack. One pass is usual,
// and kMaxCandidates bounds their number.
#include "runtime/core/base/error.h"
#include "runtime/core/base/float_mode.h"
#include "runtime/tasks/image/answers.h"
#include "runtime/tasks/image/candidates.h"

namespace rt {
namespace image {
namespace {

constexpr size_t kCandidatesPerPass = 1024;
static_assert(kMaxCandidates % kCandidatesPerPass == 0);

float area_of(const Box& box) {
  return std::max(box.right - box.left, 0.0F) * std::max(box.bottom - box.top, 0.0F);
}

Box intersection(const Box& a, const Box& b) {
  return {std::max(a.left, b.left), std::max(a.top, b.top), std::min(a.right, b.right),
          std::min(a.bottom, b.bottom)};
}

float intersection_over_union(const Box& a, const Box& b) {
  const float shared = area_of(intersection(a, b));
  return shared / (area_of(a) + area_of(b) - shared);
}

template <class Entry>
Box corners(const Entry& entry) {
  return {entry.left, entry.top, entry.right, entry.bottom};
}

template <class Entry>
Entry entry_of(const Box& box, int class_index, float probability) {
  return {box.left, box.top, box.right, box.bottom, class_index, probability, {}};
}

float default_threshold(OutputLayout layout) {
  return has_role(layout, Role::Scores) ? 0.5F : 0.25F;
}

}  // namespace

template <class Entry>
Result<size_t> find_boxes(const Session& session, const Placement& placement,
                          std::span<Entry> found, const DetectOptions& options) {
  const StandardFloatMode mode;
  const Result<TaskOutputs> outputs = read_outputs(session, Task::Detect);
  RT_TRY(outputs.status());
  RT_TRY(check_placement(placement));
  const float threshold = options.threshold.value_or(default_threshold(outputs->spec.layout));
  RT_REQUIRE(threshold >= 0 && threshold <= 1, "the threshold must be from 0 to 1");
  RT_REQUIRE(options.iou >= 0 && options.iou <= 1, "the IoU must be from 0 to 1");
  const Box frame = {0, 0, static_cast<float>(placement.frame_width),
                     static_cast<float>(placement.frame_height)};

  size_t count = 0;
  std::array<Candidate, kCandidatesPerPass> buffer;
  std::optional<Candidate> last;
  for (size_t seen = 0; seen < kMaxCandidates && count < found.size(); seen += buffer.size()) {
    const Result<std::span<Candidate>> next = next_candidates(*outputs, threshold, last, buffer);
    RT_TRY(next.status());
    for (const Candidate& candidate : *next) {
      const Box box = box_of(*outputs, candidate.row, placement);
      if (!std::isfinite(box.left + box.top + box.right + box.bottom)) return not_a_number();
      if (area_of(intersection(box, frame)) == 0) continue;
      const auto suppresses = [&](const Entry& kept) {
        return kept.class_index == candidate.class_index &&
               intersection_over_union(corners(kept), box) > options.iou;
      };
      if (outputs->spec.suppress && std::ranges::any_of(found.first(count), suppresses)) continue;
      found[count++] = entry_of<Entry>(box, candidate.class_index, candidate.probability);
      if (count == found.size()) break;
    }
    if (next->size() < buffer.size()) break;
    last = next->back();
  }

  // Clipping comes last, since it would change the overlaps.
  Labels labels(session.model(), outputs->spec, outputs->sizes);
  for (Entry& entry : found.first(count)) {
    entry =
        entry_of<Entry>(intersection(frame, corners(entry)), entry.class_index, entry.probability);
    assign(entry.label, labels.of(entry.class_index));
  }
  return count;
}

template Result<size_t> find_boxes(const Session&, const Placement&, std::span<rt_detection>,
                                   const DetectOptions&);

}  // namespace image

Result<std::span<Detection>> detect(const Session& session, const Placement& placement,
                                    std::span<Detection> found, const DetectOptions& options) {
  const Result<size_t> count = image::find_boxes(session, placement, found, options);
  RT_TRY(count.status());
  return found.first(*count);
}

}  // namespace rt
