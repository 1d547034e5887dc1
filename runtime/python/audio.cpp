#include "rt/audio.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "runtime/python/binding.h"

namespace rt::python {
namespace {

using Samples = nb::ndarray<const float, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

/// Keeps the segments until Python asks for them, so that no Python code runs inside a call.
struct Listener {
  Transcriber transcriber;
  std::vector<SpeechSegment> fresh;
};

Listener create_transcriber(const LoadedModel& loaded, size_t threads, std::string_view isa) {
  return {value_of(without_gil(
      [&] { return Transcriber::create(loaded.model, {.threads = threads, .isa = isa}); }))};
}

void start(Listener& listener, uint32_t rate, uint32_t channels, const std::string& language,
           bool translate, bool timestamps, float no_speech_threshold, bool keep_repetition,
           bool collect) {
  listener.fresh.clear();
  const auto keep = [&listener](const SpeechSegment& segment) {
    listener.fresh.push_back(segment);
    return true;
  };
  check(listener.transcriber.start(
      {rate, channels},
      {language, translate, timestamps, no_speech_threshold, keep_repetition, collect, keep}));
}

/// False once the recording is cancelled.
bool feed(Listener& listener, const Samples& samples) {
  const std::span<const float> piece(samples.data(), samples.size());
  const Status status = without_gil([&] { return listener.transcriber.feed(piece); });
  if (status.code() != Code::Cancelled) check(status);
  return status.ok();
}

nb::tuple finish(Listener& listener) {
  const Transcript done = value_of(without_gil([&] { return listener.transcriber.finish(); }));
  return nb::make_tuple(to_python(done.text), to_python(done.language), done.tokens,
                        done.cancelled);
}

nb::list take_segments(Listener& listener) {
  nb::list rows;
  for (const SpeechSegment& segment : std::exchange(listener.fresh, {})) {
    rows.append(nb::make_tuple(segment.start, segment.end, to_python(segment.text)));
  }
  return rows;
}

nb::bytes resample(const Samples& samples, uint32_t rate, uint32_t channels, uint32_t new_rate) {
  Resampler resampler = value_of(Resampler::create({rate, channels}, new_rate));
  const std::span<const float> all(samples.data(), samples.size());
  std::vector<float> output;
  check(without_gil([&] { return resampler.feed(all, output); }));
  check(resampler.finish(output));
  return nb::bytes(output.data(), output.size() * sizeof(float));
}

}  // namespace

void bind_audio(nb::module_& scope) {
  nb::class_<Listener>(scope, "Transcriber")
      .def("start", start)
      .def("feed", feed)
      .def("finish", finish)
      .def("take_segments", take_segments)
      .def("cancel", [](Listener& self) { self.transcriber.cancel(); })
      .def("clear_cancel", [](Listener& self) { self.transcriber.clear_cancel(); })
      .def("sampling_rate", [](Listener& self) { return self.transcriber.sampling_rate(); });
  scope.def("create_transcriber", create_transcriber, nb::keep_alive<0, 1>());
  scope.def("resample", resample);
}

}  // namespace rt::python
