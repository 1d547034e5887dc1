#include "converter/ir/signs.h"

#include "converter/ir/build.h"

namespace rt::converter {
namespace {

Value flip_top_bit(Value x) {
  std::vector<uint8_t> table(256);
  for (size_t i = 0; i < table.size(); ++i) table[i] = static_cast<uint8_t>(i ^ 0x80);
  Graph& graph = x.graph();
  return graph.add({.op = Op::Lookup, .inputs = {x, graph.constant(Constant({256}, table))}});
}

}  // namespace

Value to_unsigned(Value x) {
  return x.dtype() == DType::Int8 ? flip_top_bit(cast(x, DType::UInt8)) : x;
}

Value to_signed(Value x) { return cast(flip_top_bit(x), DType::Int8); }

}  // namespace rt::converter
