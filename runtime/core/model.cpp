#include "rt/model.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "kernels/kernel_set.h"
#include "runtime/core/base/error.h"
#include "runtime/core/file.h"
#include "runtime/core/loops.h"
#include "runtime/core/step.h"
#include "runtime/platform/platform.h"

namespace rt {
namespace {

PortInfo describe(const File& file, const Ports& ports, size_t index) {
  if (index >= ports.size()) return {};
  const schema::Port& port = *ports.Get(index);
  PortInfo info = {.name = text_of(port.name()),
                   .dtype = file.dtype(port.tensor()),
                   .min_shape = shape_of(port.min_shape()),
                   .max_shape = file.largest_shape(port.tensor()),
                   .scale = port.scale(),
                   .zero_point = port.zero_point()};
  if (const schema::ValueRange* range = port.calibrated_range()) {
    info.calibrated_min = range->min();
    info.calibrated_max = range->max();
  }
  for (size_t axis = 0; axis < port.shape()->size(); ++axis) {
    const schema::Expression& size = file.expression(port.shape()->Get(axis));
    if (size.op() == schema::SizeOp::Dimension) {
      info.dimensions[axis] = text_of(file.graph().dimensions()->Get(size.a())->name());
    }
  }
  return info;
}

/// Asking the CPU is slow, above all in a virtual machine.
const kernels::KernelSet* best_kernels() {
  static constinit std::atomic<const kernels::KernelSet*> best = nullptr;
  if (best == nullptr) best = &kernels::best_kernel_set();
  return best;
}

}  // namespace

Status Model::choose_graph() {
  // The name may not outlive the call that gave it.
  const std::string_view name = std::exchange(options_.graph, {});
  if (name.empty()) return {};
  const Result<size_t> index = find_graph(bytes_, name);
  if (index.ok()) graph_ = *index;
  return index.status();
}

Result<Model> Model::open(const char* path, const ModelOptions& options) {
  const Result<std::span<const std::byte>> bytes = platform::map_file(path);
  if (!bytes.ok()) return bytes.status();
  Model model(*bytes, options);
  model.release_ = platform::unmap_file;
  if (const Status status = verify(*bytes, options, /*on_threads=*/true); !status.ok()) {
    return error(status.code(), "{}: {}", {path, status.message()});
  }
  RT_TRY(model.choose_graph());
  return model;
}

Result<Model> Model::view(std::span<const std::byte> bytes, const ModelOptions& options) {
  RT_TRY(verify(bytes, options));
  Model model(bytes, options);
  RT_TRY(model.choose_graph());
  return model;
}

Model::Model(Model&& other) noexcept
    : bytes_(other.bytes_),
      options_(other.options_),
      graph_(other.graph_),
      release_(std::exchange(other.release_, nullptr)) {}

Model& Model::operator=(Model&& other) noexcept {
  std::swap(bytes_, other.bytes_);
  std::swap(options_, other.options_);
  std::swap(graph_, other.graph_);
  std::swap(release_, other.release_);
  return *this;
}

Model::~Model() {
  if (release_ != nullptr) release_(bytes_);
}

Status Model::check_hash() const { return verify_hash(bytes_); }

size_t Model::graph_count() const { return rt::graph_count(bytes_); }

std::string_view Model::graph_name(size_t index) const {
  return index < graph_count() ? text_of(File(bytes_, index).graph().name()) : std::string_view();
}

size_t Model::input_count() const { return File(bytes_, graph_).graph().inputs()->size(); }

size_t Model::output_count() const { return File(bytes_, graph_).graph().outputs()->size(); }

size_t Model::operator_count() const { return File(bytes_, graph_).node_count(); }

PortInfo Model::input(size_t index) const {
  const File file(bytes_, graph_);
  return describe(file, *file.graph().inputs(), index);
}

PortInfo Model::output(size_t index) const {
  const File file(bytes_, graph_);
  return describe(file, *file.graph().outputs(), index);
}

OperatorInfo Model::operator_info(size_t index) const {
  if (index >= operator_count()) return {};
  const RunFrame frame = {.file = File(bytes_, graph_), .context = {.kernels = best_kernels()}};
  const Step step(frame, index);
  ops::Prepared prepared;
  step.prepare(prepared);
  const schema::Node& node = frame.file.node(index);
  const bool from_output = !step.has(0) || node.op() == schema::Op::Select ||
                           node.op() == schema::Op::Quantize ||
                           (node.op() == schema::Op::Resample && step.has(3)) ||
                           node.op() == schema::Op::DynamicQuantize;
  const bool from_weights =
      node.op() == schema::Op::Recurrent || node.op() == schema::Op::Embedding ||
      (node.op() == schema::Op::BlockLinear && step.attributes().dtype() == schema::DType::UInt8);
  const size_t operand = from_weights ? 1 : 0;
  const DType dtype = node.op() == schema::Op::Attention
                          ? static_cast<DType>(step.attributes().dtype())
                          : (from_output ? step.output(0) : step.input(operand)).dtype;
  return {.type = schema::EnumNameOp(node.op()),
          .name = text_of(node.name()),
          .precision = name_of(dtype == DType::UInt8 ? DType::Int8 : dtype),
          .output_shape = step.output(0).shape,
          .multiply_adds = step.multiply_adds(),
          .kernel = prepared.kernel};
}

Result<size_t> Model::find_input(std::string_view name) const {
  return find_port(*File(bytes_, graph_).graph().inputs(), "input", name);
}

Result<size_t> Model::find_output(std::string_view name) const {
  return find_port(*File(bytes_, graph_).graph().outputs(), "output", name);
}

size_t Model::context() const {
  const schema::State* count = File(bytes_, graph_).token_count();
  return count != nullptr ? static_cast<size_t>(count->context()) : 0;
}

std::optional<std::string_view> Model::metadata(std::string_view key) const {
  for (const schema::Metadata* entry : *File(bytes_).graph().metadata()) {
    if (text_of(entry->key()) == key) return text_of(entry->value());
  }
  return std::nullopt;
}

size_t Model::metadata_count() const { return File(bytes_).graph().metadata()->size(); }

std::string_view Model::metadata_key(size_t index) const {
  if (index >= metadata_count()) return {};
  return text_of(File(bytes_).graph().metadata()->Get(index)->key());
}

size_t Model::label_count() const {
  const std::string_view lines = metadata("labels").value_or("");
  return lines.empty() ? 0 : std::count(lines.begin(), lines.end() - 1, '\n') + 1;
}

std::string_view Model::label(size_t index) const {
  std::string_view lines = metadata("labels").value_or("");
  for (; !lines.empty(); --index) {
    const size_t length = std::min(lines.find('\n'), lines.size());
    if (index == 0) return {lines.begin(), lines.begin() + length};
    lines.remove_prefix(std::min(length + 1, lines.size()));
  }
  return {};
}

uint64_t Model::arena_bytes() const { return File(bytes_, graph_).graph().arena_bytes(); }

uint64_t Model::arena_lower_bound_bytes() const {
  return File(bytes_, graph_).graph().arena_lower_bound_bytes();
}

uint64_t Model::work() const { return work_of_all_trips({File(bytes_, graph_)}); }

}  // namespace rt
