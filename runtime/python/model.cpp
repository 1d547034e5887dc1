#include <nanobind/ndarray.h>
#include <nanobind/stl/string_view.h>

#include <cstring>

#include "runtime/core/base/error.h"
#include "runtime/files/download.h"
#include "runtime/files/file.h"
#include "runtime/python/binding.h"

namespace rt::python {
namespace {

LoadedModel map_file(const nb::bytes& path, ModelOptions options, std::string_view graph) {
  options.graph = graph;
  const char* name = path.c_str();
  Result<Model> model = without_gil([&] { return Model::open(name, options); });
  if (!model.ok()) {
    if (const char* what = io::describe_failed_download(io::peek(name, io::kSniffedBytes))) {
      check(error(Code::InvalidModel, "{} is {}", {name, what}));
    }
  }
  return {.model = value_of(std::move(model))};
}

/// The copy is aligned, and cannot change after it has been verified.
LoadedModel copy_bytes(const nb::ndarray<const uint8_t, nb::c_contig>& bytes, ModelOptions options,
                       std::string_view graph) {
  options.graph = graph;
  using Line = LoadedModel::Line;
  auto storage = std::make_unique_for_overwrite<Line[]>(bytes.size() / sizeof(Line) + 1);
  const std::span copy(reinterpret_cast<std::byte*>(storage.get()), bytes.size());
  if (!copy.empty()) std::memcpy(copy.data(), bytes.data(), copy.size());
  return {std::move(storage), value_of(Model::view(copy, options))};
}

nb::tuple port_row(const PortInfo& port) {
  nb::list dimensions;
  for (size_t axis = 0; axis < port.max_shape.rank(); ++axis) {
    dimensions.append(to_python(port.dimensions[axis]));
  }
  return nb::make_tuple(to_python(port.name), name_of(port.dtype), to_python(port.min_shape),
                        to_python(port.max_shape), dimensions, port.scale, port.zero_point,
                        port.calibrated_min, port.calibrated_max);
}

nb::tuple operator_row(const OperatorInfo& info) {
  return nb::make_tuple(to_python(info.type), to_python(info.name), to_python(info.precision),
                        to_python(info.output_shape), info.multiply_adds, to_python(info.kernel));
}

template <class Row>
nb::list rows(size_t count, const Row& row) {
  nb::list all;
  for (size_t i = 0; i < count; ++i) all.append(row(i));
  return all;
}

nb::list inputs(const LoadedModel& self) {
  return rows(self.model.input_count(), [&](size_t i) { return port_row(self.model.input(i)); });
}

nb::list outputs(const LoadedModel& self) {
  return rows(self.model.output_count(), [&](size_t i) { return port_row(self.model.output(i)); });
}

nb::list operators(const LoadedModel& self) {
  return rows(self.model.operator_count(),
              [&](size_t i) { return operator_row(self.model.operator_info(i)); });
}

nb::list graphs(const LoadedModel& self) {
  return rows(self.model.graph_count(),
              [&](size_t i) { return to_python(self.model.graph_name(i)); });
}

nb::list labels(const LoadedModel& self) {
  return rows(self.model.label_count(), [&](size_t i) { return to_python(self.model.label(i)); });
}

nb::list metadata(const LoadedModel& self) {
  return rows(self.model.metadata_count(), [&](size_t i) {
    const std::string_view key = self.model.metadata_key(i);
    return nb::make_tuple(to_python(key), to_python(self.model.metadata(key).value_or("")));
  });
}

void check_hash(const LoadedModel& self) {
  check(without_gil([&] { return self.model.check_hash(); }));
}

}  // namespace

void bind_model(nb::module_& scope) {
  nb::class_<LoadedModel>(scope, "Model")
      .def("inputs", inputs)
      .def("outputs", outputs)
      .def("operators", operators)
      .def("graphs", graphs)
      .def("graph_index", [](const LoadedModel& self) { return self.model.graph_index(); })
      .def("labels", labels)
      .def("metadata", metadata)
      .def("check_hash", check_hash)
      .def("context", [](const LoadedModel& self) { return self.model.context(); })
      .def("arena_bytes", [](const LoadedModel& self) { return self.model.arena_bytes(); })
      .def("work", [](const LoadedModel& self) { return self.model.work(); });
  nb::class_<ModelOptions>(scope, "ModelOptions").def(nb::init<bool, uint64_t, uint64_t>());
  scope.def("map_file", map_file);
  scope.def("copy_bytes", copy_bytes);
}

}  // namespace rt::python
