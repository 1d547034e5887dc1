#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>

#include <algorithm>
#include <vector>

#include "rt/image.h"
#include "runtime/python/binding.h"

namespace rt::python {
namespace {

/// From the fields of the public class Placement.
Placement placement_of(const nb::tuple& row) {
  return {nb::cast<int>(row[0]),   nb::cast<int>(row[1]),   nb::cast<float>(row[2]),
          nb::cast<float>(row[3]), nb::cast<float>(row[4]), nb::cast<float>(row[5]),
          nb::cast<int>(row[6]),   nb::cast<int>(row[7])};
}

nb::list classes_of(const Session& session, size_t top) {
  // No output has more classes than elements.
  size_t most = 0;
  for (size_t i = 0; i < session.model().output_count(); ++i) {
    most = std::max(most, session.output(i).elements());
  }
  std::vector<Prediction> best(std::min(top, most));
  nb::list rows;
  for (const Prediction& entry :
       value_of(without_gil([&] { return top_classes(session, best); }))) {
    rows.append(nb::make_tuple(entry.class_index, to_python(entry.label), entry.probability));
  }
  return rows;
}

nb::list boxes_of(const Session& session, const nb::tuple& placement, size_t top,
                  std::optional<float> threshold, float iou) {
  const Placement at = placement_of(placement);
  std::vector<Detection> found(std::min(top, kMaxCandidates));
  nb::list rows;
  for (const Detection& box : value_of(without_gil([&] {
         return detect(session, at, found, {threshold, iou});
       }))) {
    rows.append(nb::make_tuple(box.class_index, to_python(box.label), box.probability,
                               nb::make_tuple(box.left, box.top, box.right, box.bottom)));
  }
  return rows;
}

void fill_mask(const Session& session, const nb::tuple& placement,
               const nb::ndarray<uint16_t, nb::c_contig>& mask) {
  const Placement at = placement_of(placement);
  check(without_gil([&] { return segment(session, at, {mask.data(), mask.size()}); }));
}

}  // namespace

void bind_answers(nb::module_& scope) {
  scope.def("task_of", [](const LoadedModel& loaded) {
    return static_cast<int>(value_of(task_of(loaded.model)));
  });
  scope.def("class_label", [](const LoadedModel& loaded, int class_index) {
    return to_python(class_label(loaded.model, class_index));
  });
  scope.def("top_classes", classes_of);
  scope.def("detect", boxes_of, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
  scope.def("segment", fill_mask);
}

}  // namespace rt::python
