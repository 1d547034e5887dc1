#include "runtime/tool/embed/needs.h"

#include "runtime/core/hash.h"
#include "runtime/core/ops/conv.h"
#include "runtime/core/ops/product.h"
#include "runtime/core/ops/rows.h"
#include "runtime/core/ops/table.h"
#include "runtime/core/step.h"

namespace rt::embed {
namespace {

using schema::Op;

bool needs_product_drivers(const Step& step) {
  ops::Prepared prepared;
  step.prepare(prepared);
  return ops::product::needs_drivers(*step.context().kernels, prepared);
}

void add_needs(const File& file, const kernels::KernelSet& set, Needs& needs) {
  for (const schema::Port* input : *file.graph().inputs()) {
    if (input->calibrated_range() != nullptr) needs.insert("range_check");
  }
  const RunFrame frame = {.file = file, .context = {.kernels = &set}};
  for (size_t i = 0; i < file.node_count(); ++i) {
    const Step step(frame, i);
    const Op op = file.node(i).op();
    if (ops::row_of(op).format > 1) needs.insert("format_2");
    if (step.attributes().unary() != schema::UnaryFunction::Identity) needs.insert("unary");
    if (ops::row_of(op).trait == ops::kProduct && needs_product_drivers(step)) {
      needs.insert("product_drivers");
    }
    if (op == Op::Conv && step.has(ops::conv::kSlopes)) needs.insert("binary");
    if (op == Op::Cast && ops::keeps_bits(step.input(0).dtype, step.output(0).dtype)) {
      needs.insert("BitCast");
    } else if (op == Op::Binary && ops::is_byte_arithmetic(step.attributes())) {
      needs.insert({"ByteBinary", "binary_bytes"});
    } else {
      needs.insert(schema::EnumNameOp(op));
      ops::for_each_kernel(op, [&](std::string_view kernel) { needs.insert(kernel); });
    }
  }
}

}  // namespace

Needs needs_of(std::span<const std::byte> file, const Family& family) {
  Needs needs = {"Reshape"};  // A model may have no node, but an array cannot be empty.
  if (file.size() > kChecksumBlockBytes) needs.insert("checksum");
  if (reinterpret_cast<const schema::Header*>(file.data())->format_version > 1) {
    needs.insert("format_2");
  }
  for (size_t i = 0; i < graph_count(file); ++i) {
    add_needs(File(file, i), family.sets.back(), needs);
  }
  return needs;
}

std::string define_needs(const Needs& needs) {
  std::string text = "inline constexpr std::string_view kNeeds[] = {\n";
  for (const std::string_view need : needs) text.append("    \"").append(need).append("\",\n");
  return text + "};\n";
}

}  // namespace rt::embed
