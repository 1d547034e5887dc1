// Norms of a tensor [B, C, ...]. A gain or bias has one element for each channel, and may be
// absent.
#pragma once

#include "converter/ir/build.h"

namespace rt::converter::lower {

/// As x·a + b, where a and b fold to constants if the statistics are.
Value batch_norm(Value x, Value gain, Value bias, Value mean, Value variance, float epsilon);
/// With as many groups as channels, this is instance norm.
Value group_norm(Value x, Size groups, Value gain, Value bias, float epsilon);
/// x / (bias + alpha·m)^beta, where m is the mean square over the channels from `before` below to
/// `after` above, with zeros beyond the ends.
Value local_response_norm(Value x, int64_t before, int64_t after, float alpha, float beta,
                          float bias);

}  // namespace rt::converter::lower
