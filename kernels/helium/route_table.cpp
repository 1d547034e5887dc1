// rt_embed_model() compiles this once more, so that the linker can drop a route that no model
// takes.
#include "kernels/generic/own_routes.h"
#include "kernels/selection.h"

namespace rt::kernels::RT_ISA {

extern constexpr OwnRoute kConvolution{"gemm-uint8", convolution_scratch_bytes, convolve};
extern constexpr OwnRoute kDepthwise =
    is_selected("DepthwiseConv")
        ? OwnRoute{"packed-int16", depthwise_scratch_bytes, convolve_depthwise}
        : OwnRoute{};

}  // namespace rt::kernels::RT_ISA
