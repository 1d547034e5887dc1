// What is known about each operator without its code. The verifier, the converter and
// rt_embed_model() all read it from the rows of list.h.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "schema/graph_generated.h"

namespace rt::ops {

/// What the converter's passes may assume.
enum Trait : uint8_t {
  kOther,
  /// It only rearranges the elements of its data inputs.
  kMovesData,
  /// Each output element follows from the input elements at its own position.
  kElementWise,
  /// It is one of the operators of product.h.
  kProduct,
  /// Its place in the order of nodes matters, so it is never folded or merged with another.
  kControl,
};

/// A bit for each field of schema::Attributes, by the field's offset in the table of fields.
struct AttributeSet {
  constexpr AttributeSet() = default;
  constexpr AttributeSet(unsigned offset)
      : bits(uint64_t{1} << offset / 2) {}  // NOLINT(*explicit*)
  constexpr AttributeSet(std::initializer_list<AttributeSet> parts) {
    for (const AttributeSet part : parts) bits |= part.bits;
  }
  constexpr bool contains(unsigned offset) const {
    return offset < 128 && (bits >> offset / 2 & 1) != 0;
  }

  uint64_t bits = 0;
};

struct Row {
  /// The first format version that has the operator.
  uint8_t format;
  Trait trait;
  /// The entries of VectorKernels that it can call, between spaces. A node whose attribute `unary`
  /// names a function needs "unary" too. The tests run each operator's examples with no others.
  std::string_view kernels;
  /// Those that it reads.
  AttributeSet attributes;
};

namespace rows {

using A = schema::Attributes;
inline constexpr AttributeSet kWindow = {A::VT_WINDOW, A::VT_STRIDES, A::VT_DILATIONS};
inline constexpr AttributeSet kOutputStage = {A::VT_DTYPE, A::VT_UNARY,        A::VT_MIN,
                                              A::VT_MAX,   A::VT_QUANTIZATION, A::VT_SCALE};

inline constexpr Row kAll[] = {
#define RT_OPERATOR(name, format, trait, kernels, ...) {format, trait, kernels, {__VA_ARGS__}},
#include "runtime/core/ops/list.h"
#undef RT_OPERATOR
};
static_assert(std::size(kAll) == static_cast<size_t>(schema::Op::MAX) + 1, "add a row to list.h");

}  // namespace rows

/// The operator must exist.
constexpr const Row& row_of(schema::Op op) { return rows::kAll[static_cast<size_t>(op)]; }

/// Calls `visit` with each of the names in Row::kernels.
template <class Visit>
void for_each_kernel(schema::Op op, const Visit& visit) {
  for (std::string_view rest = row_of(op).kernels; !rest.empty();) {
    const size_t length = std::min(rest.find(' '), rest.size());
    visit(std::string_view(rest.data(), length));  // NOLINT(*-data-usage): the size is given
    rest.remove_prefix(std::min(length + 1, rest.size()));
  }
}

}  // namespace rt::ops
