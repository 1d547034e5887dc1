#include <nanobind/ndarray.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cstring>
#include <vector>

#include "rt/image.h"
#include "rt/timer.h"
#include "runtime/python/binding.h"

namespace rt::python {
namespace {

Session create_session(const LoadedModel& loaded, size_t threads, std::string_view isa,
                       bool check_ranges, bool check_finite) {
  return value_of(without_gil([&] {
    return Session::create(loaded.model, {.threads = threads,
                                          .isa = isa,
                                          .check_ranges = check_ranges,
                                          .check_finite = check_finite});
  }));
}

/// The bytes are elements of the input's own type.
void set_input(Session& session, size_t index, const std::vector<int64_t>& shape,
               const nb::ndarray<const uint8_t, nb::c_contig>& bytes) {
  const std::span<std::byte> input =
      value_of(session.resize_input(index, Shape(shape.begin(), shape.end())));
  if (input.size() != bytes.size()) throw nb::value_error("the bytes do not fill the shape");
  if (!input.empty()) std::memcpy(input.data(), bytes.data(), input.size());
}

/// Each of the rows is dense, and together they hold a frame of this size and format.
nb::tuple set_frame(Session& session, const nb::ndarray<const uint8_t, nb::ndim<2>>& rows,
                    int width, int height, int format, int fit) {
  const Frame frame = {rows.data(), width, height, static_cast<PixelFormat>(format),
                       static_cast<size_t>(rows.stride(0))};
  const Placement at = value_of(
      without_gil([&] { return set_image(session, frame, {.fit = static_cast<Fit>(fit)}); }));
  return nb::make_tuple(at.width, at.height, at.scale_x, at.scale_y, at.offset_x, at.offset_y,
                        at.frame_width, at.frame_height);
}

void run(Session& session) {
  check(without_gil([&] { return session.run(); }));
}

std::vector<double> run_timed(Session& session, size_t operators) {
  std::vector<double> seconds(operators);
  OperatorTimer timer(seconds);
  check(without_gil([&] { return session.run(&timer); }));
  return seconds;
}

nb::tuple copy_output(const Session& session, size_t index) {
  const TensorView output = session.output(index);
  return nb::make_tuple(to_python(output.shape), nb::bytearray(output.data, output.bytes()));
}

LoadedModel select_graph(Session& session, std::string_view name) {
  check(session.select(name));
  return {.model = session.model()};
}

void set_dimension(Session& session, std::string_view name, int64_t value) {
  check(session.set_dimension(name, value));
}

}  // namespace

void bind_session(nb::module_& scope) {
  nb::class_<Session>(scope, "Session")
      .def("select", select_graph, nb::keep_alive<0, 1>())
      .def("set_input", set_input)
      .def("set_image", set_frame)
      .def("set_dimension", set_dimension)
      .def("run", run)
      .def("run_timed", run_timed)
      .def("copy_output", copy_output)
      .def("cancel", &Session::cancel)
      .def("clear_cancel", &Session::clear_cancel)
      .def("reset_state", &Session::reset_state)
      .def("set_seed", &Session::set_seed)
      .def("position", &Session::position)
      .def("rewind", [](Session& session, size_t position) { check(session.rewind(position)); })
      .def("isa", &Session::isa)
      .def("threads", &Session::threads);
  scope.def("create_session", create_session, nb::keep_alive<0, 1>());
}

}  // namespace rt::python
