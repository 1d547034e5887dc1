// Our products beside oneDNN's on one thread, in GMAC/s. The two take turns, with warm caches.
//
//   product_benchmark [PART OF A LAYER'S NAME [KERNEL SET]]
//
// Ours requantizes with a scale and a bias for each channel, and is exact. oneDNN only narrows its
// sums to uint8, and on AVX2 they may saturate.
#include <omp.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string>
#include <vector>

#include "kernels/drivers/product.h"
#include "kernels/kernel_set.h"
#include "kernels/packing.h"
#include "tests/kernels/oracle/onednn_convolution.h"

namespace {

using namespace rt::kernels;

constexpr int kFloat = -1;

struct Layer {
  const char* model;
  /// Of the weights, or kFloat.
  int headroom;
  int height, width;
  size_t inputs, outputs;
  int taps = 1, stride = 1;
  size_t groups = 1;
};

constexpr Layer kLayers[] = {
    {"resnet", 16, 224, 224, 3, 64, 7, 2},
    {"resnet", 16, 56, 56, 64, 64, 3},
    {"resnet", 16, 56, 56, 64, 128, 3, 2},
    {"resnet", 16, 28, 28, 128, 128, 3},
    {"resnet", 16, 14, 14, 256, 256, 3},
    {"resnet", 16, 7, 7, 512, 512, 3},
    {"resnet", 16, 56, 56, 64, 256},
    {"resnet", 16, 56, 56, 256, 64},
    {"resnet", 16, 56, 56, 256, 512, 1, 2},
    {"resnet", 16, 28, 28, 128, 512},
    {"resnet", 16, 14, 14, 256, 1024},
    {"resnet", 16, 14, 14, 1024, 256},
    {"resnet", 16, 7, 7, 512, 2048},
    {"resnet", 16, 1, 1, 2048, 1000},
    {"resnext", 16, 28, 28, 256, 256, 3, 1, 32},
    {"minilm", 16, 1, 16, 384, 1152},
    {"minilm", 16, 1, 16, 384, 1536},
    {"minilm", 16, 1, 16, 1536, 384},
    {"minilm", 16, 1, 128, 384, 384},
    {"minilm", 16, 1, 128, 1536, 384},
    {"minilm", 16, 1, 128, 384, 1536},
    {"minilm", 8, 1, 128, 384, 1536},
    {"minilm", 4, 1, 128, 384, 1536},
    {"minilm", 0, 1, 128, 384, 1536},
    {"decoder", 8, 1, 1, 576, 49152},
    {"decoder", 0, 1, 1, 576, 49152},
    {"mobilenet", 0, 224, 224, 3, 32, 3, 2},
    {"mobilenet", 0, 112, 112, 16, 96},
    {"mobilenet", 0, 56, 56, 24, 144},
    {"mobilenet", 0, 56, 56, 144, 24},
    {"mobilenet", 0, 14, 14, 64, 384},
    {"mobilenet", 0, 7, 7, 960, 160},
    {"wake words", 0, 96, 96, 3, 8, 3, 2},
    {"wake words", 0, 48, 48, 8, 16},
    {"wake words", 0, 24, 24, 32, 32},
    {"wake words", 0, 6, 6, 128, 128},
    {"keywords", 0, 25, 5, 64, 64},
    {"depthwise", 0, 48, 48, 8, 8, 3, 1, 8},
    {"depthwise", 0, 25, 5, 64, 64, 3, 1, 64},
    {"depthwise", 0, 6, 6, 128, 128, 3, 1, 128},
    {"depthwise", 0, 112, 112, 32, 32, 3, 1, 32},
    {"depthwise", 0, 112, 112, 96, 96, 3, 2, 96},
    {"depthwise", 0, 56, 56, 144, 144, 3, 1, 144},
    {"depthwise", 0, 14, 14, 576, 576, 5, 1, 576},
    {"depthwise", 0, 7, 7, 960, 960, 3, 1, 960},
    {"depthwise", kFloat, 48, 48, 8, 8, 3, 1, 8},
    {"depthwise", kFloat, 56, 56, 144, 144, 3, 1, 144},
    {"resnet", kFloat, 224, 224, 3, 64, 7, 2},
    {"resnet", kFloat, 56, 56, 64, 64, 3},
    {"resnet", kFloat, 7, 7, 512, 512, 3},
    {"resnet", kFloat, 1, 1, 2048, 1000},
    {"minilm", kFloat, 1, 16, 384, 1536},
    {"minilm", kFloat, 1, 128, 1536, 384},
};

std::string name_of(const Layer& layer) {
  const auto text = [](auto number) { return std::to_string(number); };
  return layer.model + (layer.headroom == kFloat ? " float " : " h" + text(layer.headroom) + " ") +
         text(layer.height) + "x" + text(layer.width) + " " + text(layer.inputs) + "->" +
         text(layer.outputs) + " k" + text(layer.taps) + " s" + text(layer.stride);
}

/// Time does not depend on the values. These are small int8, and ordinary floats.
class Buffer {
 public:
  explicit Buffer(uint64_t bytes) : blocks_(bytes / sizeof(Block) + 1) {
    for (Block& block : blocks_) std::ranges::fill(block.words, 0x3C010203);
  }
  template <class T = std::byte>
  T* data() {
    return reinterpret_cast<T*>(blocks_.data());
  }

 private:
  struct alignas(kScratchAlignment) Block {
    uint32_t words[kScratchAlignment / 4];
  };
  std::vector<Block> blocks_;
};

template <class Function>
double seconds(const Function& function) {
  const auto start = std::chrono::steady_clock::now();
  function();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void measure(const KernelSet& set, const Layer& layer) {
  const auto axis = [&](int size) {
    const int pad = layer.taps / 2;
    return WindowAxis{size, (size - 1) / layer.stride + 1, layer.taps, layer.stride, 1, pad, pad};
  };
  Product product{.integer = layer.headroom != kFloat,
                  .window = {1, axis(layer.height), axis(layer.width), layer.inputs},
                  .groups = layer.groups,
                  .headroom = std::max(layer.headroom, 0)};
  const bool depthwise = layer.groups == layer.outputs;
  const size_t depth = product.taps() * layer.inputs / layer.groups;
  const size_t element = product.element_size();
  Buffer input(product.input_elements() * element);
  Buffer weights(layer.groups * packed_nk16n4k_bytes(layer.outputs / layer.groups, depth) *
                 element);
  Buffer result(product.rows() * layer.outputs * element);
  Buffer terms(layer.outputs * sizeof(float));
  product.input = input.data();
  product.weights = weights.data();
  product.output = {
      .channels = layer.outputs, .bias = terms.data<float>(), .result = result.data()};
  if (product.integer) {
    product.output.scales = terms.data<float>();
    product.output.offsets = terms.data<int32_t>();
    product.output.result_type = Element::UInt8;
  }

  const Route route = (depthwise ? choose_depthwise : choose_convolution)(set, product);
  Buffer scratch(route.scratch_bytes);
  const Context context{.kernels = &set, .scratch = scratch.data()};
  rt::test::OnednnConvolution peer(product, weights.data());

  std::vector<double> ours;
  std::vector<double> theirs;
  for (double total = 0; total < 0.1 || ours.size() < 5; total += ours.back() + theirs.back()) {
    ours.push_back(seconds([&] { route.run(context, product); }));
    theirs.push_back(seconds([&] { peer.run(); }));
  }
  std::ranges::sort(ours);
  std::ranges::sort(theirs);
  const double work = 1e-9 * static_cast<double>(product.rows() * layer.outputs * depth);
  const size_t middle = ours.size() / 2;
  std::printf("%-40s %7.1f %7.1f %7.1f %7.1f %6.2f\n", name_of(layer).c_str(), work / ours[middle],
              work / ours[0], work / theirs[middle], work / theirs[0],
              theirs[middle] / ours[middle]);
}

}  // namespace

int main(int argc, char** argv) {
  const KernelSet* set = argc > 2 ? find_kernel_set(argv[2]) : &best_kernel_set();
  if (set == nullptr || !set->supported()) {
    std::fprintf(stderr, "this CPU has no kernel set '%s'\n", argv[2]);
    return 1;
  }
  omp_set_num_threads(1);
  std::printf("%-40s %7s %7s %7s %7s %6s\n", "GMAC/s, median and best", set->name, "best", "oneDNN",
              "best", "ratio");
  for (const Layer& layer : kLayers) {
    if (argc < 2 || name_of(layer).find(argv[1]) != std::string::npos) measure(*set, layer);
  }
}
