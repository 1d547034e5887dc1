// A product with dense operands, which can be run on any kernel set.
#pragma once

#include <cstdint>
#include <cstring>
#include <list>
#include <string>
#include <vector>

#include "kernels/drivers/product.h"
#include "kernels/kernel_set.h"
#include "kernels/packing.h"
#include "tests/support/guarded.h"
#include "tests/support/random.h"

namespace rt::test {

inline kernels::WindowAxis window_axis(int input, int taps, int stride = 1, int dilation = 1,
                                       int before = 0, int after = 0) {
  const int output = (input + before + after - (taps - 1) * dilation - 1) / stride + 1;
  return {input, output, taps, stride, dilation, before, after};
}

template <class T>
std::vector<uint8_t> as_bytes(const std::vector<T>& values) {
  const auto* first = reinterpret_cast<const uint8_t*>(values.data());
  return {first, first + values.size() * sizeof(T)};
}

struct ProductCase {
  /// Everything but the pointers. For a depthwise product, `groups` is the number of channels.
  kernels::Product product;
  bool depthwise = false;
  bool over_residual = false;

  // An empty operand is absent. The weights are [channels, depth].
  std::vector<uint8_t> input_bytes, input_zeros, residual_bytes;
  std::vector<int8_t> weight_bytes;
  std::vector<float> input_floats, weight_floats, residual_floats, bias, scales, gains,
      input_scales;
  std::vector<int32_t> offsets, weight_zeros, weight_sums;

  size_t depth() const { return product.taps() * product.window.channels / product.groups; }
  size_t results() const { return product.rows() * product.output.channels; }

  /// The name of the route that a convolution takes with none of the optional operands.
  std::string route(const kernels::KernelSet& set) const {
    return kernels::choose_convolution(set, product).name;
  }

  /// Gives the bytes of the result. Every array ends at a guard page, and the threads take turns.
  std::vector<uint8_t> run(const kernels::KernelSet& set, size_t threads = 1) const {
    std::list<Guarded<uint8_t>> memory;
    const auto guard = [&]<class T>(const std::vector<T>& values) {
      return reinterpret_cast<T*>(memory.emplace_back(as_bytes(values)).data());
    };
    const auto optional = [&](const auto& values) {
      return values.empty() ? nullptr : guard(values);
    };
    kernels::Product p = product;
    p.input = guard(p.integer ? input_bytes : as_bytes(input_floats));
    p.weights = guard(packed_weights());
    p.output.bias = optional(bias);
    p.output.scales = optional(scales);
    p.output.offsets = optional(offsets);
    p.output.weight_zeros = optional(weight_zeros);
    p.output.weight_sums = optional(weight_sums);
    p.output.gains = optional(gains);
    p.output.input_scales = optional(input_scales);
    p.output.input_zeros = optional(input_zeros);
    uint8_t* residual =
        optional(residual_bytes.empty() ? as_bytes(residual_floats) : residual_bytes);
    p.output.residual = residual;
    const size_t bytes = results() * (p.output.result_type == kernels::Element::UInt8 ? 1 : 4);
    uint8_t* result = over_residual ? residual : memory.emplace_back(bytes).data();
    p.output.result = result;

    const kernels::Route route =
        (depthwise ? kernels::choose_depthwise : kernels::choose_convolution)(set, p);
    const auto stride = static_cast<size_t>(route.scratch_bytes);
    const GuardedBytes scratch(threads * stride);
    const kernels::Context context{
        .kernels = &set,
        .threads = threads,
        .dispatch =
            [](void* pool, size_t count, kernels::Context::Task task, const void* argument) {
              while (count-- > 0) task(argument, count, count % *static_cast<size_t*>(pool));
            },
        .pool = &threads,
        .scratch = scratch.data(),
        .scratch_stride = stride};
    route.run(context, p);
    return {result, result + bytes};
  }

  std::vector<uint8_t> packed_weights() const {
    const size_t matrices = depthwise ? 1 : product.groups;
    const size_t n = product.output.channels / matrices;
    const size_t k = depth();
    const size_t element = product.element_size();
    const bool blocked = product.integer && !depthwise;
    const auto bytes =
        static_cast<size_t>(blocked ? kernels::packed_nk16n4k_bytes(n, k)
                                    : kernels::packed_nk16n_elements(n, k) * element);
    const auto dense = product.integer ? as_bytes(weight_bytes) : as_bytes(weight_floats);
    std::vector<uint8_t> packed(matrices * bytes);
    for (size_t i = 0; i < matrices; ++i) {
      if (blocked) {
        kernels::pack_nk16n4k(weight_bytes.data() + i * n * k, n, k,
                              reinterpret_cast<int8_t*>(packed.data() + i * bytes));
      } else {
        kernels::pack_nk16n(dense.data() + i * n * k * element, n, k, element,
                            packed.data() + i * bytes);
      }
    }
    return packed;
  }
};

/// Random inputs and weights, and an output stage that gives the plain sums.
inline ProductCase random_product(Random& random, bool integer, const kernels::Window& window,
                                  size_t channels, size_t groups = 1, int weight_limit = 128) {
  ProductCase c;
  c.product = {.integer = integer, .window = window, .groups = groups};
  c.product.output.channels = channels;
  if (integer) {
    c.product.output.result_type = kernels::Element::Int32;
    c.input_bytes = random.integers<uint8_t>(c.product.input_elements(), 0, 255);
    c.weight_bytes = random.integers<int8_t>(channels * c.depth(), -weight_limit, weight_limit - 1);
  } else {
    c.input_floats = random.reals(c.product.input_elements());
    c.weight_floats = random.reals(channels * c.depth());
  }
  return c;
}

}  // namespace rt::test
