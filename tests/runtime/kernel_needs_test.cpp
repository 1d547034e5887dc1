#include <doctest/doctest.h>

#include <cstring>
#include <set>

#include "kernels/selection.h"
#include "kernels/vector_kernels.h"
#include "runtime/core/ops/conv.h"
#include "runtime/core/ops/rows.h"
#include "runtime/core/session_plan.h"
#include "runtime/core/step.h"
#include "tests/runtime/ops/examples.h"

namespace rt::test {
namespace {

using Names = std::set<std::string_view>;

Names needs_of(const File& file) {
  Names names;
  for (size_t i = 0; i < file.node_count(); ++i) {
    const schema::Node& node = file.node(i);
    if (node.attributes()->unary() != schema::UnaryFunction::Identity) names.insert("unary");
    if (node.op() == Op::Conv && node.inputs()->size() > ops::conv::kSlopes) names.insert("binary");
    ops::for_each_kernel(node.op(), [&](std::string_view name) { names.insert(name); });
  }
  return names;
}

/// As rt_embed_model() builds it.
kernels::VectorKernels only(const Names& names, const kernels::VectorKernels& all) {
  kernels::VectorKernels table = {};
  if (names.contains("unary")) table.unary_rows = all.unary_rows;
#define RT_KEEP(field) table.field = names.contains(#field) ? all.field : nullptr
  RT_KEEP(unary), RT_KEEP(binary), RT_KEEP(compare), RT_KEEP(binary_bytes), RT_KEEP(lookup);
  RT_KEEP(quantize), RT_KEEP(dequantize), RT_KEEP(range), RT_KEEP(dynamic_quantize);
  RT_KEEP(add_block), RT_KEEP(unpack_nibbles), RT_KEEP(dequantize_nibbles), RT_KEEP(reduce_rows);
  RT_KEEP(reduce_taps), RT_KEEP(find_extremes), RT_KEEP(reduce_bytes), RT_KEEP(reduce_byte_taps);
  RT_KEEP(average_byte_taps), RT_KEEP(softmax), RT_KEEP(layer_norm);
#undef RT_KEEP
  return table;
}

/// Without a session, which would take only a whole kernel set.
Constant run_with(const kernels::KernelSet& set, std::span<const std::byte> bytes,
                  const Tensors& inputs) {
  const File file(bytes);
  struct alignas(kernels::kScratchAlignment) Line {
    std::byte bytes[kernels::kScratchAlignment];
  };
  std::vector<Line> arena(file.graph().arena_bytes() / sizeof(Line) + 1);
  std::vector<Line> scratch(scratch_per_thread(bytes, set, 1) / sizeof(Line) + 1);
  std::vector<Shape> shapes;
  std::vector<Place> places;
  for (size_t i = 0; i < file.tensor_count(); ++i) {
    shapes.push_back(file.largest_shape(i));
    places.push_back({reinterpret_cast<std::byte*>(arena.data()) + file.tensor(i).offset(),
                      file.tensor(i).capacity()});
    const TensorView input = i < inputs.size() ? inputs[i].view() : TensorView{.shape = {0}};
    if (input.bytes() > 0) std::memcpy(places[i].data, input.data, input.bytes());
  }
  const RunFrame frame = {
      file,
      shapes.data(),
      places.data(),
      nullptr,
      {.kernels = &set, .scratch = reinterpret_cast<std::byte*>(scratch.data())}};
  for (size_t i = 0; i < file.node_count(); ++i) {
    ops::Prepared prepared;
    Step step(frame, i);
    step.prepare(prepared);
    converter::check(step.run(prepared));
  }
  const ops::Operand output = frame.operand(file.graph().outputs()->Get(0)->tensor());
  return Constant(TensorView{output.dtype, output.shape, output.data});
}

// A kernel that is missing from the list is a null pointer here, as it would be on a board.
TEST_CASE("an embedded model gets all the kernels that its operators call") {
  size_t checked = 0;
  for (const Example& example : all_examples()) {
    const File file(example.file);
    const Names names = needs_of(file);
    if (names.contains(kernels::kEveryKernel) || file.graph().dimensions()->size() > 0) continue;
    if (ops::row_of(example.op).trait == ops::kControl) continue;
    INFO(std::string(schema::EnumNameOp(example.op)));
    const Constant expected = Loaded(example.file).run(example.inputs)[0];
    for (kernels::KernelSet set : kernels::kernel_sets()) {
      if (!set.supported()) continue;
      const kernels::VectorKernels table = only(names, *set.vector);
      set.vector = &table;
      CHECK(identical({run_with(set, example.file, example.inputs)}, {expected}));
      ++checked;
    }
  }
  CHECK(checked >= 50);
}

}  // namespace
}  // namespace rt::test
