#include "tests/fuzz/mutate_model.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "rt/model.h"

namespace rt::test {
namespace {

class Mutator {
 public:
  Mutator(ModelParts& parts, unsigned seed) : parts_(parts), graph_(parts.graph), random_(seed) {}

  bool one_in(size_t count) { return below(count) == 0; }

  void mutate() {
    switch (below(13)) {
      case 0: parts_.header.reserved = random_(); break;
      case 1:
      case 2:
      case 3: rescale_sizes(); break;
      case 4: with_one(graph_.expressions, &Mutator::change_expression); break;
      case 5: with_one(graph_.dimensions, &Mutator::change_dimension); break;
      case 6: with_one(graph_.tensors, &Mutator::change_type<schema::TensorT>); break;
      case 7: with_one(graph_.constants, &Mutator::change_constant); break;
      case 8: with_one(graph_.nodes, &Mutator::rewire); break;
      case 9: change_loop(); break;
      default: with_one(graph_.nodes, &Mutator::change_attribute);
    }
  }

  /// What a repair would undo.
  void damage_plan() {
    switch (below(4)) {
      case 0: with_one(graph_.tensors, &Mutator::move_tensor); break;
      case 1: with_one(graph_.states, &Mutator::change_state); break;
      case 2: with_one(one_in(2) ? graph_.inputs : graph_.outputs, &Mutator::change_port); break;
      default: change(one_in(2) ? graph_.arena_bytes : graph_.tight_arena_bytes);
    }
  }

 private:
  size_t below(size_t count) { return count == 0 ? 0 : random_() % count; }
  int32_t any_operand() {
    return static_cast<int32_t>(below(graph_.tensors.size() + graph_.constants.size() + 1)) - 1;
  }

  template <class Element, class T>
  void with_one(std::vector<Element>& list, void (Mutator::*action)(T&)) {
    if (list.empty()) return;
    if constexpr (std::is_same_v<Element, T>) {
      (this->*action)(list[below(list.size())]);
    } else {
      (this->*action)(*list[below(list.size())]);
    }
  }

  template <class T>
  void change(T& field) {
    if constexpr (std::is_enum_v<T>) {
      field = static_cast<T>(below(static_cast<size_t>(T::MAX) + 2));
    } else if constexpr (std::is_same_v<T, bool>) {
      field = !field;
    } else if constexpr (std::is_same_v<T, float>) {
      constexpr std::array kFloats = {0.0F, 1.0F, -1.0F, 1e-40F, 1e38F, INFINITY, -INFINITY, NAN};
      field = one_in(2) ? kFloats[below(kFloats.size())] : static_cast<float>(below(600)) / 64 - 4;
    } else {
      const auto near = [&](uint64_t centre) { return static_cast<T>(centre + below(5) - 2); };
      const std::array choices = {near(field), near(2), near(16 * below(12)),
                                  near(uint64_t{1} << below(32)), near(uint64_t{1} << below(64))};
      field = choices[std::min(below(choices.size()), below(choices.size() + 2))];
    }
  }

  template <class T>
  void change(std::vector<T>& list) {
    if (list.empty() || one_in(12)) list.resize(below(10));
    if (!list.empty()) change(list[below(list.size())]);
  }

  void change(schema::Quantization& entry) {
    float scale = entry.scale();
    int zero_point = entry.zero_point();
    one_in(2) ? change(scale) : change(zero_point);
    entry = {scale, zero_point};
  }

  /// Operands must agree on their sizes, so this changes one size, or all its multiples,
  /// everywhere.
  void rescale_sizes() {
    std::vector<int32_t*> sizes;
    const auto gather = [&](std::vector<int32_t>& list) {
      for (int32_t& size : list) sizes.push_back(&size);
    };
    for (const auto& tensor : graph_.tensors) gather(tensor->shape);
    for (const auto& constant : graph_.constants) gather(constant->shape);
    if (one_in(3)) {
      for (const auto& node : graph_.nodes) gather(node->attributes->window);
    }
    if (sizes.empty()) return;
    const int32_t from = *sizes[below(sizes.size())];
    int32_t to = from;
    change(to);
    const bool multiples = from > 1 && one_in(2);
    const auto rescaled = [&](int64_t size) {
      if (size == from) return from > 1 || one_in(2) ? int64_t{to} : size;
      return multiples && size % from == 0 && std::abs(size / from) < INT32_MAX ? size / from * to
                                                                                : size;
    };
    for (int32_t* size : sizes) *size = static_cast<int32_t>(rescaled(*size));
    for (const auto& dimension : graph_.dimensions) dimension->max = rescaled(dimension->max);
    for (schema::Expression& e : graph_.expressions) {
      e = {rescaled(e.value()), e.a(), e.b(), e.op()};
    }
  }

  void change_expression(schema::Expression& expression) {
    int64_t value = expression.value();
    change(value);
    schema::SizeOp op = schema::SizeOp::Number;
    if (one_in(3)) change(op);
    const size_t count = op == schema::SizeOp::Dimension ? graph_.dimensions.size()
                                                         : &expression - graph_.expressions.data();
    expression = {value, static_cast<int>(below(count)), static_cast<int>(below(count)), op};
  }

  void change_dimension(schema::DimensionT& dimension) {
    change(one_in(2) ? dimension.min : dimension.max);
  }

  template <class Operand>
  void change_type(Operand& operand) {
    if (!one_in(4)) return change(operand.shape);
    const schema::DType from = operand.dtype;
    change(operand.dtype);
    if (one_in(2)) return;
    for (const auto& other : graph_.tensors) {
      if (other->dtype == from) other->dtype = operand.dtype;
    }
  }

  void change_constant(schema::ConstantT& constant) {
    switch (below(6)) {
      case 0: change(constant.layout); break;
      case 1: change(constant.headroom); break;
      case 2:
      case 3: change_type(constant); break;
      default:
        if (constant.offset + 64 > parts_.weights.size()) return;
        std::byte* word = &parts_.weights[constant.offset + 4 * below(16)];
        const auto overwrite = [&](auto value) {
          std::memcpy(&value, word, sizeof(value));
          change(value);
          std::memcpy(word, &value, sizeof(value));
        };
        constant.dtype == schema::DType::Float32 ? overwrite(float{}) : overwrite(int32_t{});
    }
  }

  void rewire(schema::NodeT& node) {
    if (one_in(5)) return change(node.op);
    const bool sizes = one_in(2);
    std::vector<int32_t>& list = sizes ? node.sizes : node.inputs;
    if (list.empty() || one_in(8)) list.resize(1 + below(11), sizes ? 0 : -1);
    int32_t& entry = list[below(list.size())];
    if (!sizes) {
      entry = any_operand();
      return;
    }
    // A size of its own, since others share most expressions.
    entry = static_cast<int32_t>(graph_.expressions.size());
    change_expression(graph_.expressions.emplace_back());
  }

  /// Few nodes are loops, so a change of any attribute of any node would seldom meet one.
  void change_loop() {
    std::vector<schema::AttributesT*> loops;
    for (const auto& node : graph_.nodes) {
      if (node->op == schema::Op::Loop) loops.push_back(node->attributes.get());
    }
    if (loops.empty()) return;
    schema::AttributesT& loop = *loops[below(loops.size())];
    change(one_in(2) ? loop.body : loop.trips);
  }

  void change_attribute(schema::NodeT& node) {
    schema::AttributesT& a = *node.attributes;
    size_t left = below(33);
    const auto pick = [&](auto&... fields) { ((left-- == 0 ? change(fields) : void()), ...); };
    pick(a.axis, a.axes, a.dtype, a.unary, a.binary, a.reduction, a.min, a.max, a.window, a.window,
         a.strides, a.strides, a.dilations, a.dilations, a.ceil_mode, a.count_padding, a.logarithm,
         a.epsilon, a.centered, a.scale, a.zero_masked_rows, a.quantization, a.quantization,
         a.divide, a.combine, a.dimension, a.cell, a.block, a.bits, a.causal, a.span, a.body,
         a.trips);
  }

  void move_tensor(schema::TensorT& tensor) {
    if (one_in(4)) return change(tensor.capacity);
    const uint64_t to = graph_.tensors[below(graph_.tensors.size())]->offset + (one_in(4) ? 16 : 0);
    if (one_in(3)) {
      tensor.tight_offset = to;
    } else {
      tensor.offset = to;
    }
  }

  void change_state(schema::State& state) {
    int context = state.context();
    if (one_in(2)) change(context);
    state = {state.current(), one_in(2) ? state.next() : any_operand(), context};
  }

  void change_port(schema::PortT& port) {
    if (one_in(3)) port.tensor = any_operand();
    change(one_in(2) ? port.shape : port.min_shape);
  }

  ModelParts& parts_;
  schema::GraphT& graph_;
  std::mt19937_64 random_;
};

}  // namespace

Bytes mutate_model(std::span<const std::byte> file, unsigned seed) {
  Bytes copy(file.begin(), file.end());
  if (seed % 8 == 0 || !Model::view(copy, {.check_hash = false}).ok()) return {};
  ModelParts parts(std::move(copy));
  Mutator mutator(parts, seed);
  do {
    mutator.mutate();
  } while (mutator.one_in(3));
  if (!mutator.one_in(12)) repair_model(parts);
  if (mutator.one_in(6)) mutator.damage_plan();
  return parts.joined();
}

}  // namespace rt::test
