// In each step the product driver multiplies the whole batch by one gate's weights after another.
// The calling thread then updates each sequence's state, which lives at the end of the result.
#include "kernels/drivers/recurrent.h"

#include <algorithm>
#include <cmath>

#include "kernels/drivers/product.h"
#include "kernels/drivers/tiling.h"
#include "kernels/kernel_set.h"
#include "kernels/packing.h"
#include "kernels/vector_kernels.h"

namespace rt::kernels {
namespace {

using tiling::array_at;

enum LstmGate : size_t { kInputGate, kOutputGate, kForgetGate, kNewMemory };
enum GruGate : size_t { kUpdateGate, kResetGate, kNewHidden };

/// The product with one gate's weights, short of its pointers.
Product gate_product(const Recurrence& job) {
  return {.integer = job.integer,
          .window = {.batch = job.batch, .channels = job.width},
          .headroom = job.headroom,
          .output = {.channels = job.width}};
}

/// Offsets in the scratch of the first thread, past what the product driver uses.
struct Workspace {
  Workspace(const KernelSet& kernels, const Recurrence& job)
      : route(choose_convolution(kernels, gate_product(job))) {
    const uint64_t elements = uint64_t{job.batch} * job.width;
    plan.add(route.scratch_bytes);
    sums = plan.add(job.gates * elements * sizeof(float));
    bytes = plan.add(elements);
    scales = plan.add(uint64_t{job.batch} * sizeof(float));
    zeros = plan.add(job.batch);
  }

  /// The terms of the output stage play no part in choosing it for a matrix product.
  Route route;
  tiling::ScratchPlan plan;
  size_t sums, bytes, scales, zeros;
};

class Layer {
 public:
  Layer(const Context& context, const Recurrence& job)
      : context_(context),
        vector_(*context.kernels->vector),
        job_(job),
        workspace_(*context.kernels, job) {}

  void run() {
    const bool lstm = job_.cell == Cell::Lstm;
    for (size_t row = 0; row < job_.batch; ++row) {
      start(job_.first_hidden, row, hidden(row));
      if (lstm) start(job_.first_memory, row, memory(row));
    }
    for (size_t i = 0; i < job_.steps; ++i) {
      step_ = job_.backward ? job_.steps - 1 - i : i;
      multiply_state();
      for (size_t row = 0; row < job_.batch; ++row) {
        if (step_ < length(row)) {
          update(row);
          std::copy_n(hidden(row), job_.width, result(step_, row));
        } else {
          std::fill_n(result(step_, row), job_.width, 0.0F);
        }
      }
    }
  }

 private:
  size_t length(size_t row) const {
    return job_.lengths != nullptr ? static_cast<size_t>(job_.lengths[row]) : SIZE_MAX;
  }
  float* result(size_t entry, size_t row) const {
    return job_.result + (entry * job_.batch + row) * job_.width;
  }
  float* hidden(size_t row) const { return result(job_.steps, row); }
  float* memory(size_t row) const { return result(job_.steps + 1, row); }
  float* sums(size_t gate, size_t row) const {
    return array_at<float>(context_.scratch, workspace_.sums) +
           (gate * job_.batch + row) * job_.width;
  }

  void start(const float* first, size_t row, float* state) const {
    if (first != nullptr && length(row) > 0) {
      std::copy_n(first + row * job_.width, job_.width, state);
    } else {
      std::fill_n(state, job_.width, 0.0F);
    }
  }

  void multiply_state() const {
    if (job_.cell != Cell::Gru) {
      multiply(hidden(0), 0, job_.gates);
      return;
    }
    multiply(hidden(0), 0, kNewHidden);
    for (size_t row = 0; row < job_.batch; ++row) {
      float* reset = activate(kResetGate, row, Unary::Sigmoid);
      apply(Binary::Mul, reset, hidden(row), reset);
    }
    multiply(sums(kResetGate, 0), kNewHidden, job_.gates);
  }

  /// Sets the sums of the gates from `first` up to, but without, `last`.
  void multiply(const float* state, size_t first, size_t last) const {
    Product product = gate_product(job_);
    OutputStage& stage = product.output;
    product.input = state;
    if (job_.integer) {
      const DynamicRows rows = {
          .x = state,
          .y = array_at<uint8_t>(context_.scratch, workspace_.bytes),
          .rows = job_.batch,
          .count = job_.width,
          .scales = array_at<float>(context_.scratch, workspace_.scales),
          .zero_points = array_at<uint8_t>(context_.scratch, workspace_.zeros),
          .divide = false};
      vector_.dynamic_quantize(rows);
      product.input = rows.y;
      stage.input_scales = rows.scales;
      stage.input_zeros = rows.zero_points;
    }
    const auto matrix_bytes = static_cast<size_t>(
        job_.integer ? packed_nk16n4k_bytes(job_.width, job_.width)
                     : packed_nk16n_elements(job_.width, job_.width) * sizeof(float));
    for (size_t gate = first; gate < last; ++gate) {
      const auto of_gate = [&](const auto* terms) {
        return terms != nullptr ? terms + gate * job_.width : nullptr;
      };
      product.weights = static_cast<const std::byte*>(job_.weights) + gate * matrix_bytes;
      stage.bias = of_gate(job_.terms.bias);
      stage.scales = of_gate(job_.terms.scales);
      stage.weight_zeros = of_gate(job_.terms.weight_zeros);
      stage.weight_sums = of_gate(job_.terms.weight_sums);
      stage.result = sums(gate, 0);
      workspace_.route.run(context_, product);
    }
  }

  void apply(Binary function, const float* a, const float* b, float* y) const {
    vector_.binary(function, a, b, y, job_.width, -INFINITY, INFINITY);
  }
  void apply(Unary function, const float* x, float* y, float min = -INFINITY) const {
    vector_.unary(function, x, y, job_.width, min, INFINITY);
  }

  /// Turns a gate's sums into its values, in place.
  float* activate(size_t gate, size_t row, Unary function) const {
    float* y = sums(gate, row);
    const float* x = job_.projected + ((step_ * job_.batch + row) * job_.gates + gate) * job_.width;
    vector_.binary(Binary::Add, x, y, y, job_.width, job_.min, job_.max);
    apply(function, y, y);
    return y;
  }

  float* lstm_gate(LstmGate gate, size_t row) const {
    if (job_.peepholes != nullptr) {
      float* seen = result(step_, row);
      apply(Binary::Mul, job_.peepholes + gate * job_.width, memory(row), seen);
      apply(Binary::Add, sums(gate, row), seen, sums(gate, row));
    }
    return activate(gate, row, Unary::Sigmoid);
  }

  void update_lstm(size_t row) const {
    float* added = activate(kNewMemory, row, Unary::Tanh);
    apply(Binary::Mul, lstm_gate(kInputGate, row), added, added);
    apply(Binary::Mul, lstm_gate(kForgetGate, row), memory(row), memory(row));
    const float clip = job_.memory_clip != nullptr ? *job_.memory_clip : INFINITY;
    vector_.binary(Binary::Add, memory(row), added, memory(row), job_.width, -clip, clip);
    apply(Unary::Tanh, memory(row), hidden(row));
    apply(Binary::Mul, lstm_gate(kOutputGate, row), hidden(row), hidden(row));
  }

  void update_gru(size_t row) const {
    if (job_.cell == Cell::GruResetAfter) {
      apply(Binary::Mul, activate(kResetGate, row, Unary::Sigmoid), sums(kNewHidden, row),
            sums(kNewHidden, row));
    }
    const float* fresh = activate(kNewHidden, row, Unary::Tanh);
    float* state = hidden(row);
    apply(Binary::Sub, state, fresh, state);
    apply(Binary::Mul, activate(kUpdateGate, row, Unary::Sigmoid), state, state);
    apply(Binary::Add, fresh, state, state);
  }

  void update(size_t row) const {
    switch (job_.cell) {
      case Cell::Tanh: std::copy_n(activate(0, row, Unary::Tanh), job_.width, hidden(row)); break;
      case Cell::Relu:
        apply(Unary::Identity, activate(0, row, Unary::Identity), hidden(row), 0);
        break;
      case Cell::Lstm: update_lstm(row); break;
      case Cell::Gru:
      case Cell::GruResetAfter: update_gru(row); break;
    }
  }

  const Context& context_;
  const VectorKernels& vector_;
  const Recurrence& job_;
  Workspace workspace_;
  size_t step_ = 0;
};

}  // namespace

void recur(const Context& context, const Recurrence& job) { Layer(context, job).run(); }

uint64_t recur_scratch(const KernelSet& kernels, const Recurrence& job) {
  return Workspace(kernels, job).plan.bytes();
}

}  // namespace rt::kernels
