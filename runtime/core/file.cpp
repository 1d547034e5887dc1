#include "runtime/core/file.h"

#include "kernels/packing.h"
#include "runtime/core/base/error.h"
#include "runtime/core/ops/table.h"

namespace rt {

uint64_t stored_bytes(DType dtype, const Shape& shape, schema::Layout layout) {
  if (layout == schema::Layout::Dense) return shape.elements() * size_of(dtype);
  const size_t rank = shape.rank();
  const uint64_t matrices = shape.elements(0, rank - 2);
  const uint64_t n = shape[rank - 2];
  const uint64_t k = shape[rank - 1];
  const uint64_t elements = layout == schema::Layout::NK16n ? kernels::packed_nk16n_elements(n, k)
                                                            : kernels::packed_nk16n4k_bytes(n, k);
  return matrices * size_of(dtype) *
         (layout == schema::Layout::NK16n4k4b ? elements / 2 : elements);
}

Shape shape_of(const flatbuffers::Vector<int32_t>* sizes) {
  return {sizes->data(), sizes->data() + sizes->size()};
}

Result<size_t> find_port(const Ports& ports, const char* kind, std::string_view name) {
  for (size_t i = 0; i < ports.size(); ++i) {
    if (text_of(ports.Get(i)->name()) == name) return i;
  }
  Message names;
  for (const schema::Port* port : ports) {
    if (!names.view().empty()) names.append(", ");
    names.append(text_of(port->name()));
  }
  return error(Code::InvalidArgument, "the model has no {} '{}'; its {}s are: {}",
               {kind, name, kind, names.view()});
}

size_t graph_count(std::span<const std::byte> bytes) {
  const auto& header = *reinterpret_cast<const schema::Header*>(bytes.data());
  return ops::has_format_2() && header.format_version > 1 ? size_t{header.more_graphs} + 1 : 1;
}

std::span<const std::byte> graph_bytes(std::span<const std::byte> bytes, size_t index) {
  const auto& header = *reinterpret_cast<const schema::Header*>(bytes.data());
  uint64_t start = sizeof(header);
  uint64_t size = header.graph_bytes;
  for (size_t i = 0; ops::has_format_2() && i < index; ++i) {
    constexpr uint64_t kPrefix = sizeof(schema::GraphPrefix);
    start = (start + size + kPrefix - 1) / kPrefix * kPrefix + kPrefix;
    if (start > header.weights_offset) return {};
    size = reinterpret_cast<const schema::GraphPrefix*>(&bytes[start - kPrefix])->graph_bytes;
    if (size > header.weights_offset - start) return {};
  }
  return bytes.subspan(static_cast<size_t>(start), static_cast<size_t>(size));
}

Result<size_t> find_graph(std::span<const std::byte> bytes, std::string_view name) {
  Message names;
  for (size_t i = 0; i < graph_count(bytes); ++i) {
    const std::string_view own = text_of(File(bytes, i).graph().name());
    if (own == name) return i;
    names.append(i > 0 ? ", " : own.empty() ? "only one, without a name" : "");
    names.append(own);
  }
  return error(Code::InvalidArgument, "the model has no graph '{}'; it has: {}",
               {name, names.view()});
}

File::File(std::span<const std::byte> bytes, size_t graph)
    : graph_(schema::GetGraph(graph_bytes(bytes, graph).data())),
      weights_(bytes.data() +
               reinterpret_cast<const schema::Header*>(bytes.data())->weights_offset) {}

DType File::dtype(size_t operand) const {
  return static_cast<DType>(is_constant(operand) ? constant(operand).dtype()
                                                 : tensor(operand).dtype());
}

Shape File::largest_shape(size_t operand) const {
  return shape_of(is_constant(operand) ? constant(operand).shape() : tensor(operand).shape());
}

const schema::State* File::token_count() const {
  for (const schema::State* state : *graph_->states()) {
    if (state->context() != 0) return state;
  }
  return nullptr;
}

bool overlap(const schema::Tensor& a, const schema::Tensor& b) {
  if (a.capacity() == 0 || b.capacity() == 0) return false;
  for (const bool tight : {false, true}) {
    const uint64_t x = offset_of(a, tight), y = offset_of(b, tight);
    if (x < y + b.capacity() && y < x + a.capacity()) return true;
  }
  return false;
}

bool start_together(const schema::Tensor& a, const schema::Tensor& b) {
  return a.offset() == b.offset() && offset_of(a, true) == offset_of(b, true);
}

}  // namespace rt
