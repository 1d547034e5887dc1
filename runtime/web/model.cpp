// Opens a model, describes it and runs it on tensors.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <utility>

#include "runtime/web/bridge.h"

namespace rt::web {
namespace {

std::optional<Model> opened;
SessionOptions chosen;
std::optional<Session> started;

void push_port(const PortInfo& port) {
  open_list();
  push(port.name);
  push(name_of(port.dtype));
  push(port.min_shape);
  push(port.max_shape);
  push(port.scale);
  push(port.zero_point);
  for (size_t axis = 0; axis < port.max_shape.rank(); ++axis) push(port.dimensions[axis]);
  close_list();
}

}  // namespace

const Model& model() { return *opened; }
const SessionOptions& session_options() { return chosen; }
Session& session() { return *started; }

/// Aligned as a model runs fastest. Null on failure.
void* RT_EXPORT(allocate)(size_t bytes) {
  void* memory = nullptr;
  return posix_memalign(&memory, 64, std::max<size_t>(bytes, 1)) == 0 ? memory : nullptr;
}

void RT_EXPORT(release)(void* memory) { std::free(memory); }

/// The file and the two names must stay.
Code RT_EXPORT(open_model)(const std::byte* file, size_t file_bytes, const char* graph,
                           size_t graph_bytes, const char* isa, size_t isa_bytes,
                           uint64_t max_memory_bytes, uint64_t max_work, uint64_t seed,
                           bool check_ranges, bool check_finite) {
  chosen = {.isa = {isa, isa_bytes},
            .check_ranges = check_ranges,
            .check_finite = check_finite,
            .seed = seed};
  const ModelOptions options = {
      .max_memory_bytes = max_memory_bytes, .max_work = max_work, .graph = {graph, graph_bytes}};
  return finish(Model::view({file, file_bytes}, options),
                [](Model& made) { opened = std::move(made); });
}

Code RT_EXPORT(start_session)() {
  return finish(Session::create(model(), chosen), [](Session& made) {
    started = std::move(made);
    push(session().isa());
    open_list();
    for (size_t i = 0; i < model().input_count(); ++i) push_port(model().input(i));
    close_list();
    open_list();
    for (size_t i = 0; i < model().output_count(); ++i) push_port(model().output(i));
    close_list();
  });
}

Code RT_EXPORT(metadata)(const char* key, size_t key_bytes) {
  if (const auto value = model().metadata({key, key_bytes})) push(*value);
  return Code::Ok;
}

Code RT_EXPORT(find_input)(const char* name, size_t name_bytes) {
  return finish(model().find_input({name, name_bytes}), [](size_t index) { push(index); });
}

/// rt.js has checked the type of the elements, and their number.
Code RT_EXPORT(set_input)(size_t index, const int64_t* sizes, size_t sizes_bytes, const void* data,
                          size_t /*data_bytes*/) {
  const size_t rank = sizes_bytes / sizeof(int64_t);
  const Shape shape(sizes, sizes + rank);
  return finish(session().set_input(index, {model().input(index).dtype, shape, data}));
}

Code RT_EXPORT(run)() { return finish(session().run()); }

Code RT_EXPORT(output)(size_t index) {
  const TensorView tensor = session().output(index);
  push(tensor.shape);
  push_bytes(tensor.data, tensor.bytes());
  return Code::Ok;
}

Code RT_EXPORT(reset_state)() {
  session().reset_state();
  return Code::Ok;
}

}  // namespace rt::web

// libc++'s own would bring printf() with it. A build with exceptions replaces this too.
[[gnu::weak]] void std::__libcpp_verbose_abort(const char* /*format*/, ...) noexcept {
  __builtin_trap();
}
