// A product of ours as oneDNN computes it, for the oracle tests and the kernel benchmark.
#pragma once

#include <dnnl.hpp>
#include <unordered_map>

#include "kernels/drivers/product.h"

namespace rt::test {

/// Reads the product's input, and dense weights [channels, depth]. Padding is zero, and of the
/// output stage only the result and its type count.
class OnednnConvolution {
 public:
  OnednnConvolution(const kernels::Product& product, const void* dense_weights) {
    using Memory = dnnl::memory;
    using Type = Memory::data_type;
    using Tag = Memory::format_tag;
    const kernels::WindowAxis& y = product.window.y;
    const kernels::WindowAxis& x = product.window.x;
    const auto batch = static_cast<Memory::dim>(product.window.batch);
    const auto groups = static_cast<Memory::dim>(product.groups);
    const auto inputs = static_cast<Memory::dim>(product.window.channels);
    const auto outputs = static_cast<Memory::dim>(product.output.channels);
    const Type weight_type = product.integer ? Type::s8 : Type::f32;
    Type result_type = Type::f32;
    if (product.output.result_type == kernels::Element::UInt8) result_type = Type::u8;
    if (product.output.result_type == kernels::Element::Int32) result_type = Type::s32;

    const Memory::desc input({batch, inputs, y.input, x.input},
                             product.integer ? Type::u8 : Type::f32, Tag::nhwc);
    const Memory::desc result({batch, outputs, y.output, x.output}, result_type, Tag::nhwc);
    const Memory::dims shape{groups, outputs / groups, inputs / groups, y.taps, x.taps};
    const Memory::desc weights(shape, weight_type, Tag::any);
    const auto plan =
        [&](const auto&... arguments) {
#if DNNL_VERSION_MAJOR >= 3
          return dnnl::convolution_forward::primitive_desc(engine_, arguments...);
#else
          return dnnl::convolution_forward::primitive_desc({arguments...}, engine_);
#endif
        }(dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct, input, weights,
          result, Memory::dims{y.stride, x.stride}, Memory::dims{y.dilation - 1, x.dilation - 1},
          Memory::dims{y.pad_before, x.pad_before}, Memory::dims{y.pad_after, x.pad_after});

    Memory dense({shape, weight_type, Tag::gohwi}, engine_, const_cast<void*>(dense_weights));
    Memory packed(plan.weights_desc(), engine_);
    dnnl::reorder(dense, packed).execute(stream_, dense, packed);
    stream_.wait();
    convolution_ = dnnl::convolution_forward(plan);
    arguments_ = {{DNNL_ARG_SRC, Memory(input, engine_, const_cast<void*>(product.input))},
                  {DNNL_ARG_WEIGHTS, packed},
                  {DNNL_ARG_DST, Memory(result, engine_, product.output.result)}};
  }

  void run() {
    convolution_.execute(stream_, arguments_);
    stream_.wait();
  }

 private:
  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{engine_};
  dnnl::primitive convolution_;
  std::unordered_map<int, dnnl::memory> arguments_;
};

}  // namespace rt::test
