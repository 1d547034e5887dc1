#include <algorithm>
#include <memory>

#include "runtime/core/c/bridge.h"
#include "runtime/platform/platform.h"

namespace {

using namespace rt;
using namespace rt::c;

static_assert(sizeof(rt_model) <= sizeof(rt_model_storage));

Result<rt_model*> make_handle(Result<Model> model, rt_model_storage* storage) {
  if (!model.ok()) return model.status();
  void* memory = storage != nullptr ? storage : platform::allocate(sizeof(rt_model));
  if (memory == nullptr) {
    return error(Code::OutOfMemory, "there is no heap for the model's handle; give it storage");
  }
  return new (memory) rt_model{std::move(*model), storage == nullptr};
}

ModelOptions options_of(const rt_model_options* options) {
  if (options == nullptr) return {};
  return {.check_hash = options->check_hash != 0 || options->skip_hash == 0,
          .max_memory_bytes = options->max_memory_bytes,
          .max_work = options->max_work,
          .graph = options->graph != nullptr ? options->graph : ""};
}

rt_port_info describe(const PortInfo& port) {
  rt_port_info info = {.name = to_c(port.name),
                       .dtype = static_cast<rt_dtype>(port.dtype),
                       .min_shape = to_c(port.min_shape),
                       .max_shape = to_c(port.max_shape),
                       .scale = port.scale,
                       .zero_point = port.zero_point,
                       .calibrated_min = port.calibrated_min,
                       .calibrated_max = port.calibrated_max};
  for (size_t axis = 0; axis < kMaxRank; ++axis) {
    info.dimensions[axis] = to_c(port.dimensions[axis]);
  }
  return info;
}

/// What a method of Model gives, or an empty value for a null handle.
template <class T, class... Parameters>
T ask(const rt_model* model, T (Model::*method)(Parameters...) const,
      std::type_identity_t<Parameters>... arguments) {
  return model != nullptr ? (model->model.*method)(arguments...) : T();
}

}  // namespace

rt_code rt_model_open(const char* path, const rt_model_options* options, rt_model** model,
                      rt_error* error) {
  RT_NOT_NULL(model);
  *model = nullptr;
  RT_NOT_NULL(path);
  return deliver(make_handle(Model::open(path, options_of(options)), nullptr), model, error);
}

rt_code rt_model_view(const void* bytes, size_t size, const rt_model_options* options,
                      rt_model_storage* storage, rt_model** model, rt_error* error) {
  RT_NOT_NULL(model);
  *model = nullptr;
  RT_NOT_NULL(bytes);
  const std::span file(static_cast<const std::byte*>(bytes), size);
  return deliver(make_handle(Model::view(file, options_of(options)), storage), model, error);
}

void rt_model_close(rt_model* model) {
  if (model == nullptr) return;
  const bool on_heap = model->on_heap;
  std::destroy_at(model);
  if (on_heap) platform::release(model);
}

const void* rt_model_bytes(const rt_model* model, size_t* size) {
  const std::span<const std::byte> bytes = ask(model, &Model::bytes);
  if (size != nullptr) *size = bytes.size();
  return bytes.data();
}

rt_code rt_model_check_hash(const rt_model* model, rt_error* error) {
  RT_NOT_NULL(model);
  return report(model->model.check_hash(), error);
}

size_t rt_model_graph_count(const rt_model* model) { return ask(model, &Model::graph_count); }

const char* rt_model_graph_name(const rt_model* model, size_t index) {
  return to_c(ask(model, &Model::graph_name, index));
}

size_t rt_model_input_count(const rt_model* model) { return ask(model, &Model::input_count); }

size_t rt_model_output_count(const rt_model* model) { return ask(model, &Model::output_count); }

size_t rt_model_operator_count(const rt_model* model) { return ask(model, &Model::operator_count); }

rt_port_info rt_model_input(const rt_model* model, size_t index) {
  return describe(ask(model, &Model::input, index));
}

rt_port_info rt_model_output(const rt_model* model, size_t index) {
  return describe(ask(model, &Model::output, index));
}

rt_operator_info rt_model_operator(const rt_model* model, size_t index) {
  const OperatorInfo info = ask(model, &Model::operator_info, index);
  return {to_c(info.type),         to_c(info.name),    to_c(info.precision),
          to_c(info.output_shape), info.multiply_adds, to_c(info.kernel)};
}

rt_code rt_model_find_input(const rt_model* model, const char* name, size_t* index,
                            rt_error* error) {
  RT_NOT_NULL(model);
  RT_NOT_NULL(name);
  RT_NOT_NULL(index);
  return deliver(model->model.find_input(name), index, error);
}

rt_code rt_model_find_output(const rt_model* model, const char* name, size_t* index,
                             rt_error* error) {
  RT_NOT_NULL(model);
  RT_NOT_NULL(name);
  RT_NOT_NULL(index);
  return deliver(model->model.find_output(name), index, error);
}

size_t rt_model_context(const rt_model* model) { return ask(model, &Model::context); }

uint64_t rt_model_arena_bytes(const rt_model* model) { return ask(model, &Model::arena_bytes); }

uint64_t rt_model_arena_lower_bound_bytes(const rt_model* model) {
  return ask(model, &Model::arena_lower_bound_bytes);
}

uint64_t rt_model_work(const rt_model* model) { return ask(model, &Model::work); }

const char* rt_model_metadata(const rt_model* model, const char* key, size_t* length) {
  const std::optional<std::string_view> text = ask(model, &Model::metadata, key ? key : "");
  if (length != nullptr) *length = text ? text->size() : 0;
  return text ? to_c(*text) : nullptr;
}

size_t rt_model_metadata_count(const rt_model* model) { return ask(model, &Model::metadata_count); }

const char* rt_model_metadata_key(const rt_model* model, size_t index) {
  return to_c(ask(model, &Model::metadata_key, index));
}

size_t rt_model_label_count(const rt_model* model) { return ask(model, &Model::label_count); }

size_t rt_model_label(const rt_model* model, size_t index, char* buffer, size_t capacity) {
  const std::string_view label = ask(model, &Model::label, index);
  if (buffer != nullptr && capacity > 0) {
    *std::copy_n(label.begin(), std::min(label.size(), capacity - 1), buffer) = '\0';
  }
  return label.size();
}
