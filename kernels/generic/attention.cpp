#include <type_traits>

#include "kernels/attention_kernels.h"
#include "kernels/generic/math.h"
#include "kernels/packing.h"

namespace rt::kernels::RT_ISA {
namespace {

/// A row whose elements are all smaller counts as zeros, so that no scale has an infinite inverse.
constexpr float kLeastMagnitude = 0x1p-110F;
/// Sixteen keys, or one in a set without vectors.
constexpr WholeVectors<kLanes == 1 ? 1 : kKeyParts / kLanes> kStep;
/// Enough vectors to fill the waits of a long formula, and to narrow to one vector of bytes.
constexpr WholeVectors<kLanes == 1 ? 1 : 4> kLongStep;

/// The greater of two magnitudes, where NaN is the greatest.
struct Wider {
  RT_INLINE Floats operator()(Floats a, Floats b) const {
    return from_bits(max_unsigned(bits_of(a), bits_of(b)));
  }
};

/// The scale that takes a magnitude of `bound` to `limit`, and its inverse.
struct Scaling {
  RT_INLINE Scaling(Floats bound, float limit)
      : scale(select(bound < kInfinity, keep(bound >= kLeastMagnitude, bound) / limit, kNaN)),
        inverse(limit / max(bound, kLeastMagnitude)) {}

  /// The low byte of each lane is the int8. A NaN gives any bits, but no undefined behaviour.
  RT_INLINE Ints round(Floats x) const { return bits_of(fma(x, inverse, kRounder)); }

  Floats scale, inverse;
};

/// Writes element k of each row from `first` on into vector k of the room.
RT_INLINE void transpose_rows(const KeyRows& job, size_t first, size_t padded) {
  const float* rows[kLanes];
  for (size_t i = 0; i < kLanes; ++i) rows[i] = job.rows[smaller(first + i, job.count - 1)];
  float* const room = job.room;
  const size_t whole = job.size / kLanes * kLanes;
  for (size_t k = 0; k < whole; k += kLanes) {
    Floats square[kLanes];
    RT_UNROLL for (size_t i = 0; i < kLanes; ++i) square[i] = load(rows[i] + k);
    transpose(square);
    RT_UNROLL for (size_t i = 0; i < kLanes; ++i) store(room + (k + i) * kLanes, square[i]);
  }
  for (size_t i = whole * kLanes; i < padded * kLanes; ++i) {
    room[i] = i / kLanes < job.size ? rows[i % kLanes][i / kLanes] : 0;
  }
}

/// The fast Walsh-Hadamard transform of `count` vectors, two stages at a time.
RT_INLINE void rotate(float* x, size_t count) {
  const size_t end = count * kLanes;
  const size_t order = end & (~end + 1);
  size_t step = kLanes;
  for (; 4 * step <= order; step *= 4) {
    for (size_t start = 0; start < end; start += 4 * step) {
      for (float* at = x + start; at != x + start + step; at += kLanes) {
        const Floats a = load(at), b = load(at + step);
        const Floats c = load(at + 2 * step), d = load(at + 3 * step);
        store(at, (a + b) + (c + d));
        store(at + step, (a - b) + (c - d));
        store(at + 2 * step, (a + b) - (c + d));
        store(at + 3 * step, (a - b) - (c - d));
      }
    }
  }
  for (size_t start = 0; step < order && start < end; start += order) {
    for (float* at = x + start; at != x + start + step; at += kLanes) {
      const Floats a = load(at), b = load(at + step);
      store(at, a + b);
      store(at + step, a - b);
    }
  }
}

/// Without headroom, each element must fit an int8. With it, the positive and the negative sum of
/// the eight that share an int16 must stay within 128, after each has gained a half by rounding.
/// A limit of 120 also makes eight equal elements exact, as the rotation of a lone channel gives.
RT_INLINE Scaling scaling_of(const float* x, size_t count, int headroom) {
  Floats bound = 0.0F;
  if (headroom == 0) {
    for (size_t k = 0; k < count; ++k) bound = Wider()(bound, abs(load(x + k * kLanes)));
    return {bound, 127};
  }
  for (size_t lane = 0; lane < count / 8; ++lane) {
    const float* first = x + (lane / 2 * 16 + lane % 2 * 2) * kLanes;
    Floats sum = 0.0F;
    Floats magnitudes = 0.0F;
    RT_UNROLL for (size_t k = 0; k < 16; k += 4) {
      const Floats a = load(first + k * kLanes), b = load(first + (k + 1) * kLanes);
      sum = sum + (a + b);
      magnitudes = magnitudes + (abs(a) + abs(b));
    }
    bound = Wider()(bound, (magnitudes + abs(sum)) * 0.5F);
  }
  return {bound, 120};
}

/// Each lane takes one row, so that no step has to look across a vector.
void quantize_keys(const KeyRows& job) {
  const size_t padded = round_up(job.size, kDepthStep);
  for (size_t first = 0; first < job.count; first += kLanes) {
    const size_t lanes = smaller(job.count - first, kLanes);
    transpose_rows(job, first, padded);
    rotate(job.room, padded);
    const Scaling scaling = scaling_of(job.room, padded, job.headroom);
    Ints sum = 0;
    const float* x = job.room;
    int32_t* to = job.panel + first;
    for (size_t k = 0; k < padded; k += 4, x += 4 * kLanes, to += kPanel) {
      const Ints a = scaling.round(load(x)), b = scaling.round(load(x + kLanes));
      const Ints c = scaling.round(load(x + 2 * kLanes)), d = scaling.round(load(x + 3 * kLanes));
      sum = sum + (a + b) + (c + d);
      store(to, (a & 255) | ((b & 255) << 8) | ((c & 255) << 16) | (d << 24), lanes);
    }
    sum = sum - bits_of(kRounder) * static_cast<int32_t>(padded);
    store(job.scales + first, scaling.scale, lanes);
    store(job.offsets + first, to_float(sum) * -128.0F * scaling.scale, lanes);
  }
}

void quantize_values(const ValueRows& rows) {
  // A copy, which no store can change.
  const ValueRows job = rows;
  // The magnitudes wait where their scales will be, and share the divisions.
  for (size_t row = 0; row < job.count; ++row) {
    Floats bound = 0.0F;
    for_each_vector(job.size, [&](size_t i, size_t lanes) RT_INLINE_LAMBDA {
      bound = Wider()(bound, abs(load(job.x + row * job.stride + i, lanes)));
    });
    job.scales[row] = fold_lanes(bound, Wider());
  }
  float inverses[kKeyTile];
  for_each_vector(job.count, [&](size_t i, size_t lanes) RT_INLINE_LAMBDA {
    const Scaling scaling(load(job.scales + i, lanes), job.limit);
    store(job.scales + i, scaling.scale, lanes);
    store(inverses + i, scaling.inverse);
  });
  for (size_t row = 0; row < job.count; ++row) {
    const size_t k = job.first + row;
    const int shift = static_cast<int>(k % 4 * 8);
    const Ints earlier = (1 << shift) - 1;
    const Floats inverse = inverses[row];
    for_each_vector(job.size, [&](size_t i, size_t lanes) RT_INLINE_LAMBDA {
      int32_t* to = job.panels + (i / kPanel * kKeyTile + k) / 4 * kPanel + i % kPanel;
      const Ints q = bits_of(fma(load(job.x + row * job.stride + i, lanes), inverse, kRounder));
      store(to, (load(to) & earlier) | (q << shift));
    });
  }
}

RT_INLINE Floats greatest_of(Floats x, size_t lanes) {
  return lanes == kLanes ? x : select(first_lanes(lanes), x, -kInfinity);
}
template <size_t kCount>
RT_INLINE Floats greatest_of(const Bundle<Floats, kCount>& x, WholeVectors<kCount> /*lanes*/) {
  return fold_parts(x, [](Floats a, Floats b) RT_INLINE_LAMBDA { return loose_max(a, b); });
}

void score(const ScoreTile& rows, const int32_t* sums, const float* scales, const float* offsets) {
  const ScoreTile tile = rows;
  for (size_t r = 0; r < tile.row_count; ++r, sums += tile.keys) {
    const QueryRow row = tile.rows[r];
    const size_t begin = row.begin > tile.first ? row.begin : tile.first;
    const size_t end = smaller(row.end, tile.first + tile.keys);
    if (begin >= end) continue;
    float* scores = tile.scores + r * kKeyTile;
    const Floats scale = row.score_scale;
    Floats top = load(tile.parts + r * kKeyParts);
    const auto write = [&](size_t key, auto lanes) RT_INLINE_LAMBDA {
      const size_t i = key - tile.first;
      const auto product = fma(to_float(load(sums + i, lanes)), load(scales + key, lanes),
                               load(offsets + key, lanes));
      const auto x =
          row.mask != nullptr ? fma(product, scale, load(row.mask + key, lanes)) : product * scale;
      store(scores + i, x, lanes);
      top = loose_max(top, greatest_of(x, lanes));
    };
    for_each_bundle<kLongStep / kLanes>(end, write, begin);
    store(tile.parts + r * kKeyParts, top);
  }
}

/// e^x for x <= 0 within 0.18%, which is less than rounding the weights and the values costs.
template <class V>
RT_INLINE V rough_exp(V x) {
  static constexpr Addend kTerms[] = {1.00044314F, 0.703448007F, 0.238428936F};
  constexpr float kBiased = kRounder + 127;
  x = loose_max(-88.0F, x);
  const V biased = fma(x, kLog2E, kBiased);
  return polynomial(fma(x, kLog2E, kBiased - biased), kTerms) * from_bits(bits_of(biased) << 23);
}

/// Gives the keys that a row does not see a score of -infinity and a scale of 0, since what a cache
/// holds there may be NaN.
RT_INLINE void hide_keys(const ScoreTile& tile, const QueryRow& row, float* scores,
                         const float* scales, float* own_scales) {
  const auto place = [&](size_t key) RT_INLINE_LAMBDA {
    return static_cast<float>(
        static_cast<int>(key > tile.first ? smaller(key - tile.first, kKeyTile) : 0));
  };
  static constexpr float kIndices[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  const Floats begin = place(row.begin), end = place(row.end);
  Floats index = load(kIndices);
  for (size_t i = 0; i < tile.keys; i += kLanes, index = index + static_cast<float>(kLanes)) {
    const Mask seen = (begin <= index) & (index < end);
    store(scores + i, select(seen, load(scores + i), -kInfinity));
    store(own_scales + i, keep(seen, load(scales + i)));
  }
}

/// Replaces a row's scores by its weights, and gives the greatest of those.
RT_INLINE float exponentiate(float* scores, const float* scales, size_t keys, Floats top,
                             float* parts) {
  constexpr size_t kVectors = kKeyParts / kLanes;
  auto sums = load(parts, WholeVectors<kVectors>());
  Floats bound = 0.0F;
  const auto take = [&](size_t i, auto lanes) RT_INLINE_LAMBDA {
    const auto exponentials = rough_exp(load(scores + i, lanes) - top);
    for_each_index<kPartsOf<std::remove_const_t<decltype(exponentials)>>>(
        [&](size_t v) RT_INLINE_LAMBDA {
          Floats& sum = sums.parts[(kLanes == 1 ? i : v) % kVectors];
          sum = sum + exponentials.parts[v];
        });
    const auto weights = exponentials * load(scales + i, lanes);
    store(scores + i, weights, lanes);
    bound = Wider()(bound, fold_parts(weights, Wider()));
  };
  size_t i = 0;
  for (; i + kLongStep <= keys; i += kLongStep) take(i, kLongStep);
  if constexpr (kLongStep > kStep) {
    for (; i < keys; i += kStep) take(i, kStep);
  }
  store(parts, sums, WholeVectors<kVectors>());
  return fold_lanes(bound, Wider());
}

void weigh(const ScoreTile& rows, const float* value_scales, uint8_t* weights) {
  const ScoreTile tile = rows;
  for (size_t r = 0; r < tile.row_count; ++r) {
    QueryRow& row = tile.rows[r];
    float* scores = tile.scores + r * kKeyTile;
    const float* scales = value_scales + tile.first;
    float own_scales[kKeyTile];
    if (row.begin > tile.first || row.end < tile.first + tile.keys) {
      hide_keys(tile, row, scores, scales, own_scales);
      scales = own_scales;
    }
    row.weight_scale = exponentiate(scores, scales, tile.keys, row.top, tile.parts + r * kKeyParts);
  }
  // In a loop of their own, the rows need not wait for their maxima.
  for (size_t r = 0; r < tile.row_count; ++r) {
    float& scale = tile.rows[r].weight_scale;
    // A negative scale can come only from a damaged cache.
    if (__builtin_bit_cast(uint32_t, scale) >= __builtin_bit_cast(uint32_t, kInfinity)) {
      scale = kNaN;
      continue;
    }
    const float bound = scale > kLeastMagnitude ? scale : kLeastMagnitude;
    const Floats inverse = 255 / bound;
    scale = bound * (1.0F / 255);
    // With wide vectors this passes the last key, within the row.
    for (size_t i = r * kKeyTile; i < r * kKeyTile + tile.keys; i += kLongStep) {
      store_rounded(weights + i, load(tile.scores + i, kLongStep) * inverse, 0, kLongStep);
    }
  }
}

void add_values(const QueryRow* rows, size_t row_count, const int32_t* sums, size_t columns,
                float* totals, size_t stride) {
  for (size_t r = 0; r < row_count; ++r, sums += columns, totals += stride) {
    const Floats scale = rows[r].weight_scale;
    for (size_t i = 0; i < columns; i += kStep) {
      store(totals + i, fma(to_float(load(sums + i, kStep)), scale, load(totals + i, kStep)),
            kStep);
    }
  }
}

void scale_row(const float* x, float factor, size_t count, float* y) {
  for_each_vector(count, [=](size_t i, size_t lanes) RT_INLINE_LAMBDA {
    store(y + i, load(x + i, lanes) * factor, lanes);
  });
}

}  // namespace

extern const AttentionKernels kAttention{.quantize_keys = quantize_keys,
                                         .quantize_values = quantize_values,
                                         .score = score,
                                         .weigh = weigh,
                                         .add_values = add_values,
                                         .scale = scale_row};

}  // namespace rt::kernels::RT_ISA
