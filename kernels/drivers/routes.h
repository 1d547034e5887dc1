// The fast paths among which choose_convolution() and choose_depthwise() choose. Each gives a route
// with a null `run` if it does not suit the product. That route still has the scratch that the path
// would need for a smaller image.
#pragma once

#include <algorithm>

#include "kernels/drivers/product.h"
#include "kernels/float_kernels.h"

namespace rt::kernels {

Route winograd_route(const KernelSet& kernels, const Product& product);
Route small_image_route(const KernelSet& kernels, const Product& product);

/// Only x86 has them, so other CPUs are spared their routes, unless they plan for another machine.
#if defined(__x86_64__) || defined(RT_EVERY_ROUTE)
inline constexpr bool kHasPairKernels = true;
#else
inline constexpr bool kHasPairKernels = false;
#endif

Route float_lines_route(const KernelSet& kernels, const Product& product);
Route paired_lines_route(const KernelSet& kernels, const Product& product);
Route quad_lines_route(const KernelSet& kernels, const Product& product);
Route packed_tiles_route(const KernelSet& kernels, const Product& product);

/// Gives `faster` if it suits the product and otherwise `route`, with the scratch for either.
inline Route prefer(Route faster, Route route) {
  const uint64_t scratch_bytes = std::max(faster.scratch_bytes, route.scratch_bytes);
  if (faster.run != nullptr) route = faster;
  route.scratch_bytes = scratch_bytes;
  return route;
}

/// The route of a driver: a class that plans its scratch when constructed, and has a `run`.
template <class Driver>
Route route_of(const char* name, const Driver& driver, bool suits = true) {
  constexpr auto kRun = +[](const Context& context, const Product& product) {
    Driver(*context.kernels, product).run(context);
  };
  return {name, driver.scratch_bytes(), suits ? kRun : nullptr};
}

/// This reads the scales and the bias, so a driver asks when it runs, not when it is chosen.
inline bool can_requantize(const FloatKernels& kernels, const Product& product) {
  const float depth =
      static_cast<float>(product.taps()) * static_cast<float>(product.window.channels);
  return product.integer && kernels.can_requantize(product.output, depth);
}

/// Gives the widest of a set's LineKernels or PairKernels that takes so few channels, or null.
template <class Kernels>
const Kernels* widest_for(const Kernels* kernels, size_t channels) {
  while (kernels != nullptr && channels < kernels->least_channels) kernels = kernels->narrower;
  return kernels;
}

}  // namespace rt::kernels
