#include "converter/ir/evaluate.h"

#include <algorithm>
#include <cmath>

#include "converter/error.h"
#include "converter/ir/data_dimensions.h"
#include "converter/ir/traits.h"
#include "converter/limits.h"
#include "kernels/kernel_set.h"
#include "runtime/core/ops/table.h"

namespace rt::converter {
namespace {

/// A fill larger than this is cheaper to compute on the device than to store.
constexpr int64_t kLargestFoldedFill = 1 << 20;

/// Attributes in the form in which operators read them.
class PackedAttributes {
 public:
  explicit PackedAttributes(const Attributes& attributes) {
    builder_.Finish(schema::Attributes::Pack(builder_, &attributes));
  }
  const schema::Attributes& get() const {
    return *flatbuffers::GetRoot<schema::Attributes>(builder_.GetBufferPointer());
  }

 private:
  flatbuffers::FlatBufferBuilder builder_;
};

class NodeSignature final : public ops::Signature {
 public:
  explicit NodeSignature(const Node& node) : node_(node), attributes_(node.attributes) {}

  const schema::Attributes& attributes() const override { return attributes_.get(); }
  size_t input_count() const override { return node_.inputs.size(); }
  bool has(size_t input) const override { return static_cast<bool>(node_.input(input)); }
  Type input(size_t index) const override { return node_.inputs[index].type(); }
  size_t size_count() const override { return node_.sizes.size(); }
  Size size(size_t index) const override { return node_.sizes[index]; }

 private:
  const Node& node_;
  PackedAttributes attributes_;
};

/// Asking the CPU takes longer than most folds, above all in a virtual machine.
const kernels::KernelSet& best_kernels() {
  static const kernels::KernelSet& best = kernels::best_kernel_set();
  return best;
}

class ConstantCall final : public ops::Call {
 public:
  ConstantCall(const Node& node, std::span<const Constant* const> inputs,
               std::span<const Constant> outputs)
      : node_(node), attributes_(node.attributes), inputs_(inputs), outputs_(outputs) {}

  const schema::Attributes& attributes() const override { return attributes_.get(); }
  size_t input_count() const override { return inputs_.size(); }
  bool has(size_t input) const override {
    return input < inputs_.size() && inputs_[input] != nullptr;
  }
  ops::Operand input(size_t index) const override {
    return has(index) ? operand(*inputs_[index]) : ops::Operand();
  }
  ops::Operand output(size_t index) const override { return operand(outputs_[index]); }
  int64_t size(size_t index) const override { return node_.sizes[index].value(); }
  const kernels::Context& context() const override { return context_; }

  void run() {
    const ops::Operator& op = *ops::find_operator(node_.op);
    const size_t bytes = op.scratch != nullptr ? op.scratch(*this) : 0;
    Budget::spend_steps(steps(op));
    Budget::require_memory(bytes / sizeof(Line), sizeof(Line));
    std::vector<Line> scratch(bytes / sizeof(Line) + 1);
    context_.scratch = scratch.front().bytes.data();
    check(op.run(*this));
  }

 private:
  struct alignas(kernels::kScratchAlignment) Line {
    std::array<std::byte, kernels::kScratchAlignment> bytes;
  };
  /// Besides writing the outputs, which was paid for when they were made.
  uint64_t steps(const ops::Operator& op) const {
    constexpr int kMultiplyAddsPerStep = 8;
    Size steps = op.steps != nullptr ? op.steps(*this) : 0;
    if (op.multiply_adds != nullptr) steps = steps + op.multiply_adds(*this) / kMultiplyAddsPerStep;
    for (const Constant* input : inputs_) {
      if (input != nullptr && !moves_data(node_.op)) steps = steps + input->shape().elements();
    }
    return steps == Size::kInvalid ? UINT64_MAX : static_cast<uint64_t>(steps.value());
  }
  static ops::Operand operand(const Constant& constant) {
    return {constant.dtype(), constant.shape(), const_cast<void*>(constant.view().data)};
  }

  const Node& node_;
  PackedAttributes attributes_;
  std::span<const Constant* const> inputs_;
  std::span<const Constant> outputs_;
  kernels::Context context_{.kernels = &best_kernels()};
};

bool is_zero(const Constant& constant) {
  return std::ranges::all_of(constant.as<char>(), [](char byte) { return byte == 0; });
}

/// The steps of a folded result, if it still consists of whole multiples. They are moved as the
/// data is moved, or scaled as it is scaled.
std::shared_ptr<const Constant> fold_steps(const Node& node, std::vector<const Constant*> inputs,
                                           std::span<const Type> outputs) {
  const auto stepped = std::ranges::count_if(
      inputs, [](const Constant* input) { return input != nullptr && input->steps; });
  const bool scales = node.op == Op::Binary && node.attributes.binary == BinaryFunction::Mul &&
                      !clamps(node.attributes);
  if (stepped == 0 || !(moves_data(node.op) || (scales && stepped == 1))) return nullptr;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i]->steps) {
      inputs[i] = inputs[i]->steps.get();
    } else if (!scales && is_data_input(node.op, i) && !is_zero(*inputs[i])) {
      return nullptr;
    }
  }
  Constant steps = std::move(evaluate(node, inputs, outputs).front());
  for (float& step : steps.as<float>()) step = std::abs(step);
  return std::make_shared<const Constant>(std::move(steps));
}

}  // namespace

std::vector<Type> infer(const Node& node) {
  NodeSignature signature(node);
  const Status status = ops::infer(*ops::find_operator(node.op), signature);
  if (!status.ok()) fail("{}: {}", schema::EnumNameOp(node.op), status.message());
  return {signature.outputs().begin(), signature.outputs().end()};
}

std::vector<Constant> evaluate(const Node& node, std::span<const Constant* const> inputs,
                               std::span<const Type> outputs) {
  std::vector<Constant> results;
  for (const Type& type : outputs) results.emplace_back(type.dtype, fixed_shape(type.shape));
  if (std::ranges::any_of(results, [](const Constant& c) { return c.elements() > 0; })) {
    ConstantCall(node, inputs, results).run();
  }
  return results;
}

std::optional<std::vector<Constant>> fold(const Node& node, std::span<const Type> outputs) {
  if (node.op == Op::Random || ops::find_operator(node.op)->weight_layout != nullptr ||
      !std::ranges::all_of(node.sizes, &Size::known)) {
    return std::nullopt;
  }
  std::vector<const Constant*> inputs;
  for (const Value input : node.inputs) {
    if (input && input.constant() == nullptr) return std::nullopt;
    inputs.push_back(input ? input.constant() : nullptr);
  }
  const bool fills = node.op == Op::Range || (node.op == Op::Expand && inputs[0]->elements() == 1);
  if (fills && outputs[0].shape.elements().value() > kLargestFoldedFill) return std::nullopt;

  std::vector<Constant> results = evaluate(node, inputs, outputs);
  results.front().steps = fold_steps(node, inputs, outputs);
  return results;
}

Constant converted(const Constant& constant, DType dtype) {
  const Node cast = {.op = Op::Cast, .attributes = {.dtype = static_cast<schema::DType>(dtype)}};
  const std::array inputs = {&constant};
  const std::array outputs = {Type{dtype, Sizes(constant.shape().begin(), constant.shape().end())}};
  return std::move(evaluate(cast, inputs, outputs).front());
}

Shape fixed_shape(const Sizes& shape) {
  Shape fixed;
  for (const Size size : shape) {
    if (!size.known()) {
      fail("the shape {} must be fixed here; {}", to_string(shape), how_to_fix(size));
    }
    fixed.push_back(size.value());
  }
  return fixed;
}

}  // namespace rt::converter
