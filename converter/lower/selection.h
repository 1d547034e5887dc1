// Choosing elements by their values. Where the data decides how many there are, the result has a
// dimension of its own, which later shapes and sizes may use like any other.
#pragma once

#include "converter/ir/build.h"

namespace rt::converter::lower {

/// The first `count` entries along axis 0. Tensors of one length that are trimmed by one count get
/// one dimension. It is for front ends: a pass must keep the dimensions that it finds.
Value trim(Value x, Value count);

struct Ranked {
  Value values, indices;
};
/// In order, and stable, so with k the whole axis it sorts. NaN is above every number.
Ranked top_k(Value x, Size k, int64_t axis, bool largest);

/// The positions in the flattened x of the elements that are not zero.
Value nonzero_positions(Value x);
/// The same as coordinates: int64 [rank, count].
Value nonzero(Value x);
/// The entries along `axis` for which the vector `condition` has a true element.
Value compress(Value x, Value condition, int64_t axis);

struct Distinct {
  Value values;
  /// Where each value first occurs, which value each entry of x is, and how often each occurs.
  Value first, inverse, counts;
};
/// The different entries along an axis: ascending, or else in the order in which they first occur.
Distinct unique(Value x, int64_t axis, bool sorted);

/// From boxes [..., 4] as center and size to two corners. A negative size counts as 0.
Value corners_of(Value boxes);
/// For boxes [B,N,4] as two corners and scores [B,C,N], gives int64 [count, 3]: the batch, class
/// and box of at most `most` boxes for each class. `threshold` may be absent.
Value non_max_suppression(Value boxes, Value scores, Size most, Value overlap, Value threshold);

}  // namespace rt::converter::lower
