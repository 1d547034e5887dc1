// Relaxed instructions give different results on different hosts, but always the same on one. These
// run them on operands that tell apart all the results that the specification allows.
#pragma once

namespace rt::kernels {

/// Whether f32x4.relaxed_madd rounds only once.
bool madd_is_fused();

/// How a dot product of bytes takes its second operand. The first is always signed.
enum class DotInputs { Signed, Unsigned };
/// Which operands it must be exact for. Where two neighbouring products add up to more than an
/// int16, a host may saturate or wrap around.
enum class DotRange { PairsFit, Any };

/// For the form that adds two products into an int16, where they fit.
bool dot_of_two_is_exact(DotInputs inputs);
/// For the form that adds four products to an int32.
bool dot_of_four_is_exact(DotInputs inputs, DotRange range);

}  // namespace rt::kernels
