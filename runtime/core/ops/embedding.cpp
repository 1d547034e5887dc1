// Embedding: (indices [...], weights [N, K], scales, zero points?) gives the floats [..., K] that
// those rows stand for; see blocks.h. A negative index counts from the end.
#include "runtime/core/ops/blocks.h"

namespace rt::ops {
namespace {

constexpr size_t kScales = 2;
constexpr size_t kWeightsPerTask = 8192;

Status shape(Signature& node) {
  RT_TRY(blocks::check_matrix(node, kScales));
  const Type indices = node.input(0);
  RT_REQUIRE(indices.dtype == DType::Int32 || indices.dtype == DType::Int64,
             "indices are {}, not int32 or int64", indices.dtype);
  Sizes result = indices.shape;
  result.push_back(node.input(1).shape[1]);
  node.give(DType::Float32, result);
  return {};
}

template <class Index>
Status embed(const Call& call) {
  const std::span indices(call.input(0).as<Index>(), call.input(0).elements());
  const int64_t size = call.input(1).shape[0];
  for (const int64_t index : indices) {
    RT_REQUIRE(index >= -size && index < size, "index {} is outside an axis of size {}", index,
               size);
  }
  const kernels::BlockMatrix matrix = blocks::matrix_of(call, kScales);
  auto* const y = call.output(0).as<float>();
  call.context().parallel_ranges(
      indices.size(), kWeightsPerTask / matrix.depth, [&](size_t begin, size_t end, std::byte*) {
        for (size_t i = begin; i < end; ++i) {
          const auto row = static_cast<size_t>(indices[i] < 0 ? indices[i] + size : indices[i]);
          matrix.dequantize_row(row, y + i * matrix.depth);
        }
      });
  return {};
}

Status run(const Call& call) {
  return call.input(0).dtype == DType::Int32 ? embed<int32_t>(call) : embed<int64_t>(call);
}

}  // namespace

extern const Operator kEmbedding = {
    .required_inputs = 3, .shape = shape, .weight_layout = blocks::layout, .run = run};

}  // namespace rt::ops
