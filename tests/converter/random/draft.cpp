#include "tests/converter/random/draft.h"

#include <algorithm>
#include <cmath>

#include "converter/ir/signs.h"

namespace rt::test {

using namespace converter;

Draft::Draft(uint32_t seed)
    : random(seed),
      arrives_quantized(chance(40)),
      miss_percent_(one_of({0, 0, 10, 25})),
      leak_percent_(one_of({0, 0, 6, 20})),
      dynamic_percent_(one_of({0, 50})) {}

int64_t Draft::count(int64_t most) {
  const int64_t edge = one_of({1, 2, 3, 4, 8, 15, 16, 17, 32, 33, 48, 64});
  return edge <= most && chance(60) ? edge : random.integer(1, std::max<int>(most, 1));
}

Size Draft::free_size(int64_t most) {
  if (!chance(dynamic_percent_)) return chance(2) ? 0 : count(most);
  if (!dimensions_.empty() && at_largest(dimensions_.back()) <= most && chance(30)) {
    return dimensions_.back();
  }
  const int64_t least = one_of({0, 1, 1, 1, 3});
  const std::string name = "d" + std::to_string(dimensions_.size());
  return dimensions_.emplace_back(
      graph->algebra()->add_dimension(name, {least, std::max(count(most), least + 1)}));
}

Value Draft::input() {
  // A few are large enough for an operator to use several threads.
  const int64_t side = chance(8) ? 20 : 7;
  const int64_t channels = count(side > 7 ? 64 : 20);
  Sizes shape;
  switch (random.integer(0, 9)) {
    case 0: shape = {free_size(70)}; break;
    case 1: shape = {free_size(side), channels}; break;
    case 2:
    case 3: shape = {free_size(2), free_size(2 * side), channels}; break;
    case 4: shape = {free_size(2), channels, free_size(2 * side)}; break;
    // Where all sizes are equal, a mistaken axis still fits.
    case 5: shape = {3, 3, 3, 3}; break;
    default: shape = {free_size(2), channels, free_size(side), free_size(side)};
  }
  return values.emplace_back(
      rounded(graph->add_input("x" + std::to_string(graph->inputs.size()), {.shape = shape})));
}

Value Draft::floats(const Shape& shape, float low, float high) {
  return graph->constant(random_floats(random, shape, low, high));
}

Value Draft::along(Value x, int axis, float low, float high) {
  Shape shape;
  for (int i = 0; i < x.rank(); ++i) {
    shape.push_back(i == axis && x.size(i).known() ? x.size(i).value() : 1);
  }
  return floats(shape, low, high);
}

Value Draft::partner(Value x) {
  std::vector<Value> alike;
  std::ranges::copy_if(values, std::back_inserter(alike),
                       [&](Value v) { return v != x && v.shape() == x.shape(); });
  if (!alike.empty() && chance(80)) return alike[random.integer(0, std::ssize(alike) - 1)];
  if (std::ranges::all_of(x.shape(), &Size::known) && chance(15)) {
    return graph->states.emplace_back(State{graph->placeholder(x.type()), x}).current;
  }
  const Value source = chance(70) ? expand(along(x, axis_of(x)), x.shape()) : x;
  const auto is_free = [&](Size s) { return s.known() || std::ranges::count(dimensions_, s) > 0; };
  if (source == x || !std::ranges::all_of(x.shape(), is_free)) {
    return rounded(unary(UnaryFunction::Sin, source));
  }
  Sizes shape = x.shape();
  if (chance(20)) shape[axis_of(x)] = 1;
  return rounded(graph->add_input("x" + std::to_string(graph->inputs.size()), {.shape = shape}));
}

Value Draft::leak(Value x) {
  if (!chance(leak_percent_)) return x;
  (chance(50) || x.dtype() != DType::Float32 ? results : read_late_).push_back(x);
  return x;
}

Quantization Draft::quantization() {
  if (chance(35)) return last_quantization_;
  const float scale = chance(20) ? one_of({0x1p-7F, 0x1p-5F, 0.25F}) : random.real(0.004F, 0.06F);
  const int zero_point = chance(60) ? random.integer(60, 200) : one_of({0, 0, 128, 128, 255});
  return last_quantization_ = {scale, zero_point};
}

Value Draft::rounded(Value x) {
  if (!arrives_quantized || miss() || (x.from(Op::Dequantize) != nullptr && chance(90))) return x;
  const Quantization to = quantization();
  Value bytes = leak(quantize(x, to, chance(50)));
  if (chance(15)) bytes = to_unsigned(leak(to_signed(bytes)));
  return leak(dequantize(bytes, miss() ? quantization() : to));
}

void Draft::finish(Value last) {
  results.push_back(last);
  for (const Value x : read_late_) results.push_back(unary(UnaryFunction::Neg, x));
  for (const Value y : results) {
    graph->outputs.push_back({"y" + std::to_string(graph->outputs.size()), y});
  }
}

Tensors Draft::sample(int extreme) {
  std::vector<int64_t> chosen;
  for (const Size dimension : dimensions_) {
    const auto [min, max] = range_of(dimension);
    chosen.push_back(extreme == 0 ? random.integer(min, max) : (extreme < 0 ? min : max));
  }
  Tensors inputs;
  for (const Port& port : graph->inputs) {
    Shape shape;
    for (const Size size : port.value.shape()) {
      const auto dimension = std::ranges::find(dimensions_, size) - dimensions_.begin();
      shape.push_back(size.known() ? size.value() : chosen.at(dimension));
    }
    inputs.push_back(random_floats(random, shape, -2, 2));
  }
  return inputs;
}

}  // namespace rt::test
