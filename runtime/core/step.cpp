#include "runtime/core/step.h"

#include <algorithm>
#include <bit>

#include "runtime/core/ops/table.h"

namespace rt {
namespace {

class StepSignature final : public ops::Signature {
 public:
  StepSignature(const Step& step, size_t size_count) : step_(step), size_count_(size_count) {}

  const schema::Attributes& attributes() const override { return step_.attributes(); }
  size_t input_count() const override { return step_.input_count(); }
  bool has(size_t input) const override { return step_.has(input); }
  ops::Type input(size_t index) const override {
    const ops::Operand operand = step_.input(index);
    return {operand.dtype, Sizes(operand.shape.begin(), operand.shape.end())};
  }
  size_t size_count() const override { return size_count_; }
  Size size(size_t index) const override { return step_.size(index); }

 private:
  const Step& step_;
  size_t size_count_;
};

}  // namespace

ops::Operand RunFrame::operand(size_t index) const {
  if (file.is_constant(index)) {
    const schema::Constant& constant = file.constant(index);
    return {static_cast<DType>(constant.dtype()), shape_of(constant.shape()),
            const_cast<std::byte*>(file.data(constant)), constant.headroom()};
  }
  const schema::Tensor& tensor = file.tensor(index);
  const auto dtype = static_cast<DType>(tensor.dtype());
  if (shapes == nullptr) return {dtype, shape_of(tensor.shape())};
  return {dtype, shapes[index], places[index].data};
}

int64_t RunFrame::size(size_t expression) const {
  return sizes != nullptr ? sizes[expression] : file.expression(expression).value();
}

Step::Step(const RunFrame& frame, size_t index)
    : frame_(frame), node_(frame.file.node(index)), op_(*ops::find_operator(node_.op())) {}

bool Step::has(size_t input) const {
  return input < input_count() && node_.inputs()->Get(input) >= 0;
}

ops::Operand Step::input(size_t index) const {
  return has(index) ? frame_.operand(node_.inputs()->Get(index)) : ops::Operand();
}

ops::Operand Step::output(size_t index) const {
  return frame_.operand(node_.outputs()->Get(index));
}

int64_t Step::size(size_t index) const { return frame_.size(node_.sizes()->Get(index)); }

Status Step::resize() const {
  StepSignature signature(*this, ops::elements_of(node_.sizes()).size());
  RT_TRY(blame(ops::infer(op_, signature)));
  if (signature.outputs().size() != node_.outputs()->size()) {
    return blame(error(Code::InvalidModel, "it has the wrong number of outputs"));
  }
  for (size_t i = 0; i < signature.outputs().size(); ++i) {
    RT_TRY(blame(place(i, signature.outputs()[i])));
  }
  return {};
}

Status Step::place(size_t output, const ops::Type& type) const {
  const File& file = frame_.file;
  const size_t index = node_.outputs()->Get(output);
  const schema::Tensor& tensor = file.tensor(index);
  Shape shape;
  for (const Size size : type.shape) shape.push_back(size.value());
  const uint64_t bytes = stored_bytes(type.dtype, shape, schema::Layout::Dense);
  RT_REQUIRE(type.dtype == file.dtype(index) && bytes <= tensor.capacity() &&
                 (frame_.shapes != nullptr || shape == file.largest_shape(index)),
             "its result, {}{}, does not fit the planned {}{}", type.dtype, shape,
             file.dtype(index), file.largest_shape(index));
  if (frame_.shapes != nullptr) {
    RT_REQUIRE(bytes <= frame_.places[index].capacity,
               "its result takes {} bytes, but the buffer bound to it has {}", bytes,
               frame_.places[index].capacity);
    frame_.shapes[index] = shape;
  }

  for (size_t i = 0; i < output; ++i) {
    RT_REQUIRE(!overlap(tensor, file.tensor(node_.outputs()->Get(i))), "its results overlap");
  }
  for (size_t i = 0; i < input_count(); ++i) {
    const size_t other = node_.inputs()->Get(i);
    if (!has(i) || file.is_constant(other) || !overlap(tensor, file.tensor(other))) continue;
    const ops::Operand operand = input(i);
    RT_REQUIRE(output == 0 && i < 8 && ((op_.in_place >> i) & 1) != 0 &&
                   start_together(file.tensor(other), tensor) &&
                   size_of(operand.dtype) == size_of(type.dtype) &&
                   operand.shape.elements() == shape.elements(),
               "its result overlaps input {}", i);
  }
  return {};
}

bool Step::is_empty() const {
  for (size_t i = 0; i < node_.outputs()->size(); ++i) {
    if (output(i).elements() > 0) return false;
  }
  return true;
}

void Step::prepare(ops::Prepared& into) const {
  into.idle = is_empty();
  into.kernel = "";
  into.scratch_bytes = op_.scratch == nullptr || into.idle ? 0 : op_.scratch(*this);
  if (op_.prepare != nullptr && !into.idle) op_.prepare(*this, into);
}

uint64_t Step::multiply_adds() const {
  return op_.multiply_adds == nullptr || is_empty() ? 0 : op_.multiply_adds(*this).value();
}

uint64_t Step::steps() const {
  return op_.steps == nullptr || is_empty() ? 0 : op_.steps(*this).value();
}

Status Step::run(const ops::Prepared& decisions) {
  prepared = &decisions;
  if (!decisions.idle) return blame(op_.run(*this));
  // An operator that does not run adds nothing to its caches.
  ops::CacheFill* fill = frame_.cache_fill;
  if (fill != nullptr && op_.caches != 0 && has(std::countr_zero(op_.caches))) {
    fill->after_run = std::min(fill->after_run, fill->before_run);
  }
  return {};
}

Status Step::blame(const Status& status) const {
  if (status.ok()) return {};
  return error(status.code(), "{} '{}': {}",
               {schema::EnumNameOp(node_.op()), text_of(node_.name()), status.message()});
}

}  // namespace rt
