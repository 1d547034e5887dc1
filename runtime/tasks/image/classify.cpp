#include "runtime/core/base/error.h"
#include "runtime/core/base/float_mode.h"
#include "runtime/tasks/image/answers.h"
#include "runtime/tasks/image/best.h"
#include "runtime/tasks/image/outputs.h"

namespace rt {
namespace image {

template <class Entry>
Result<size_t> find_classes(const Session& session, std::span<Entry> best) {
  const StandardFloatMode mode;
  const Result<TaskOutputs> outputs = read_outputs(session, Task::Classify);
  RT_TRY(outputs.status());
  const auto classes = static_cast<size_t>(outputs->sizes.classes);
  const Probabilities row(outputs->scores, 0, 1, classes, outputs->spec.function);

  // Scores are ranked before the function, which can round different ones to the same probability.
  const auto better = [](const Entry& a, const Entry& b) {
    return a.probability != b.probability ? a.probability > b.probability
                                          : a.class_index < b.class_index;
  };
  Best ranking(best, better);
  for (size_t i = 0; i < classes; ++i) {
    if (!std::isfinite(row.of_score(row.score(i)))) return not_a_number();
    ranking.offer({static_cast<int>(i), row.score(i), {}});
  }
  best = ranking.finish();

  Labels labels(session.model(), outputs->spec, outputs->sizes);
  std::ranges::sort(best, {}, &Entry::class_index);
  for (Entry& entry : best) assign(entry.label, labels.of(entry.class_index));
  std::ranges::sort(best, better);
  for (Entry& entry : best) entry.probability = row.of_score(entry.probability);
  return best.size();
}

template Result<size_t> find_classes(const Session&, std::span<rt_prediction>);

}  // namespace image

Result<std::span<Prediction>> top_classes(const Session& session, std::span<Prediction> best) {
  const Result<size_t> count = image::find_classes(session, best);
  RT_TRY(count.status());
  return best.first(*count);
}

}  // namespace rt
