// Uniform random numbers from a counter. Element i is a hash of the run's key, the node's number,
// the trip of the loops around it and i, so it depends on neither the order of nodes nor the
// threads.
#include "runtime/core/ops/views.h"

namespace rt::ops {
namespace {

/// Number `index` of the SplitMix64 sequence that starts from `key`.
uint64_t draw(uint64_t key, uint64_t index) {
  uint64_t z = key + (index + 1) * 0x9e3779b97f4a7c15;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  return z ^ z >> 31;
}

Status shape(Signature& node) {
  RT_REQUIRE(!node.has(0) || (node.input(0) == Type{DType::Int64, {}}),
             "the trip must be one int64");
  node.give(DType::Float32, sizes_as_shape(node));
  return {};
}

Status run(const Call& call) {
  const uint64_t trip = call.has(0) ? *call.input(0).as<uint64_t>() : 0;
  const auto node = static_cast<uint32_t>(call.attributes().axis());
  const uint64_t key = draw(draw(call.random_key(), node), trip);
  const Operand y = call.output(0);
  // Odd multiples of 2^-24, so that neither 0 nor 1 occurs.
  for (size_t i = 0, count = y.elements(); i < count; ++i) {
    y.as<float>()[i] = static_cast<float>(static_cast<uint32_t>(draw(key, i) >> 40) | 1) * 0x1p-24F;
  }
  return {};
}

}  // namespace

extern const Operator kRandom = {.required_inputs = 0, .shape = shape, .run = run};

}  // namespace rt::ops
