#include "runtime/core/file.h"

#include "kernels/packing.h"
#include "runtime/base/error.h"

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

File::File(std::span<const std::byte> bytes)
    : graph_(schema::GetGraph(bytes.data() + sizeof(schema::Header))),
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

}  // namespace rt
