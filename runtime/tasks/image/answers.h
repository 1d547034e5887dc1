// top_classes() and detect() for the structs of either API. Both write straight into the caller's
// buffer, since there is no heap for a copy.
#pragma once

#include <algorithm>
#include <climits>

#include "rt/image.h"
#include "rt/rt_image.h"

namespace rt::image {

inline void assign(std::string_view& label, std::string_view text) { label = text; }
inline void assign(rt_label& label, std::string_view text) {
  label = {text.empty() ? "" : text.data(),
           static_cast<int>(std::min<size_t>(text.size(), INT_MAX))};
}

/// For Prediction and rt_prediction. It gives their number.
template <class Entry>
Result<size_t> find_classes(const Session& session, std::span<Entry> best);

/// For Detection and rt_detection. It gives their number.
template <class Entry>
Result<size_t> find_boxes(const Session& session, const Placement& placement,
                          std::span<Entry> found, const DetectOptions& options);

}  // namespace rt::image
