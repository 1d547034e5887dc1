// Attention whose two products are in int8. Every query, key and value has a scale of its own, so
// that no token's bits depend on a token that it does not see.
//
// Keys have a few channels that are far larger than the rest, and would leave those few steps. So
// queries and keys are first multiplied by a Hadamard matrix, which spreads each channel over all
// and changes their dot product only by a known factor.
//
// The values' scales go into the softmax weights, which are then rounded to uint8. One scale for a
// whole row would round away the many small weights beside an attention sink, so each tile of 64
// keys has its own. The tiles are added in float, in order, and divided by the sum of the
// exponentials as they were before rounding.
#include <algorithm>
#include <array>

#include "kernels/attention_kernels.h"
#include "kernels/drivers/attention_blocks.h"
#include "kernels/integer_kernels.h"
#include "kernels/kernel_set.h"
#include "kernels/vector_kernels.h"

namespace rt::kernels {
namespace {

/// The room for one row of inputs in a GEMM's own form.
constexpr size_t kPackedRowBytes = 256;

size_t padded(size_t size) { return round_up(size, kPanel); }

/// A decoder is sensitive to its keys and values, and is bound by reading them. Other models give
/// up a bit of each for a faster GEMM.
int key_headroom(const Attention& job) { return job.causal || job.cache ? 0 : 16; }
int value_headroom(const Attention& job) { return job.causal || job.cache ? 0 : 4; }

template <class T>
T* array_in(std::byte* bytes, uint64_t offset) {
  return reinterpret_cast<T*>(bytes + static_cast<size_t>(offset));
}

void prefetch(const void* data, size_t bytes) {
  constexpr size_t kCacheLine = 64;
  for (size_t i = 0; i < bytes; i += kCacheLine) {
    __builtin_prefetch(static_cast<const std::byte*>(data) + i, 0, 2);
  }
}

/// The keys and values of one group, for a capacity of whole tiles.
struct Store {
  Store(const Attention& job, std::byte* bytes, size_t capacity)
      : keys(array_in<int8_t>(bytes, 0)),
        values(keys + capacity * padded(job.key_size)),
        key_scales(reinterpret_cast<float*>(values + capacity * padded(job.value_size))),
        key_offsets(key_scales + capacity),
        value_scales(key_offsets + capacity) {}

  /// NK16n4k: one matrix with a column for each key, and one for each tile with a row for each.
  int8_t *keys, *values;
  float *key_scales, *key_offsets, *value_scales;
};

/// Where the parts of the scratch start, in bytes. Without a cache, a Store comes first.
struct Regions {
  explicit Regions(const Attention& job)
      : capacity(round_up(job.cache ? job.cache->capacity : job.keys, kKeyTile)) {
    const uint64_t rows = most_query_rows(job);
    const uint64_t key_size = padded(job.key_size);
    const auto take = [&](uint64_t bytes) {
      const uint64_t start = end;
      end += (bytes + kScratchAlignment - 1) / kScratchAlignment * kScratchAlignment;
      return start;
    };
    if (!job.cache) take(capacity * integer_cache_bytes(job.key_size, job.value_size));
    room = take(kPanel * key_size * sizeof(float));
    panel = take(kPanel * key_size);
    queries = take(rows * key_size);
    packed = take(rows * kPackedRowBytes);
    sums = take(rows * kKeyTile * sizeof(int32_t));
    weights = take(rows * kKeyTile);
    parts = take(rows * kKeyParts * sizeof(float));
    totals = take(rows * padded(job.value_size) * sizeof(float));
    scores = take(rows * capacity * sizeof(float));
  }

  size_t capacity;
  uint64_t room, panel, queries, packed, sums, weights, parts, totals, scores, end = 0;
};

/// Quantizes the keys and values of one group behind those that the store holds.
void append(const AttentionKernels& kernels, const Attention& job, size_t group, const Store& to,
            float* room) {
  const size_t batch = group / job.groups;
  const size_t head = group % job.groups;
  const size_t filled = job.length() - job.keys;
  for (size_t at = filled, count = 0; at < job.length(); at += count) {
    const size_t lane = at % kPanel;
    count = std::min(kPanel - lane, job.length() - at);
    std::array<const float*, kPanel> rows{};
    for (size_t i = 0, key = at - filled; i < count; ++i, ++key) {
      rows[i] = job.key.at(batch, head, key);
      // The rows of one head lie too far apart for the CPU to fetch them ahead by itself.
      if (key + kPanel >= job.keys) continue;
      prefetch(job.key.at(batch, head, key + kPanel), job.key_size * sizeof(float));
      prefetch(job.value.at(batch, head, key + kPanel), job.value_size * sizeof(float));
    }
    kernels.quantize_keys(
        {.rows = rows.data(),
         .count = count,
         .size = job.key_size,
         .headroom = key_headroom(job),
         .panel = reinterpret_cast<int32_t*>(to.keys + (at - lane) * padded(job.key_size)) + lane,
         .scales = to.key_scales + at,
         .offsets = to.key_offsets + at,
         .room = room});
    const size_t first = at % kKeyTile;
    kernels.quantize_values(
        {.x = job.value.at(batch, head, at - filled),
         .stride = job.value.row_stride,
         .count = count,
         .size = job.value_size,
         .limit = value_headroom(job) == 0 ? 127.0F : 64.0F,
         .panels = reinterpret_cast<int32_t*>(to.values + (at - first) * padded(job.value_size)),
         .first = first,
         .scales = to.value_scales + at});
  }
}

/// Computes one block of queries against a store.
class BlockAttention {
 public:
  BlockAttention(const KernelSet& set, const Attention& job, const Regions& regions,
                 const QueryBlock& block, const Store& store, std::byte* scratch)
      : set_(set),
        kernels_(*set.vector->attention),
        job_(job),
        regions_(regions),
        block_(block),
        store_(store),
        scratch_(scratch),
        first_key_(block.seen_by(job, 0).begin / kKeyTile * kKeyTile),
        end_key_(padded(block.seen_by(job, block.queries - 1).end)) {}

  void run() {
    const size_t rows = block_.rows();
    auto* parts = array<float>(regions_.parts);
    std::array<float, kQueryRows> folded{};
    find_rows();
    quantize_queries();

    std::fill_n(parts, rows * kKeyParts, -__builtin_inff());
    score();
    set_.vector->reduce_rows(Reduction::Max, parts, rows, kKeyParts, folded.data());
    for (size_t row = 0; row < rows; ++row) {
      const bool zeros = job_.zero_masked_rows && folded[row] == -__builtin_inff();
      rows_[row].top = zeros ? 0 : folded[row];
    }

    std::fill_n(parts, rows * kKeyParts, 0.0F);
    mix();
    set_.vector->reduce_rows(Reduction::Sum, parts, rows, kKeyParts, folded.data());
    for (size_t row = 0; row < rows; ++row) {
      // Only a masked row sums to 0.
      kernels_.scale(array<float>(regions_.totals) + row * padded(job_.value_size),
                     folded[row] == 0 ? 1 : 1 / folded[row], job_.value_size, results_[row]);
    }
  }

 private:
  template <class T>
  T* array(uint64_t offset) const {
    return array_in<T>(scratch_, offset);
  }

  /// Also prefetches the results, and the queries of the next block.
  void find_rows() {
    for (size_t query = 0, row = 0; query < block_.queries; ++query) {
      const KeyRange seen = block_.seen_by(job_, query);
      const size_t position = block_.first_query + query;
      for (size_t head = block_.first_head; head < block_.first_head + block_.heads;
           ++head, ++row) {
        const float* mask =
            job_.mask.data != nullptr ? job_.mask.at(block_.batch, head, position) : nullptr;
        rows_[row] = {.begin = seen.begin, .end = seen.end, .mask = mask};
        queries_[row] = job_.query.at(block_.batch, head, position);
        results_[row] = job_.result.at(block_.batch, head, position);
        prefetch(results_[row], job_.value_size * sizeof(float));
        if (position + block_.queries >= job_.queries) continue;
        prefetch(job_.query.at(block_.batch, head, position + block_.queries),
                 job_.key_size * sizeof(float));
      }
    }
  }

  /// As keys without headroom, which then become rows of uint8 with the zero point 128.
  void quantize_queries() {
    const size_t size = padded(job_.key_size);
    // Both sides of the product have grown by the square root of the Hadamard matrix's order.
    const float factor = job_.scale / static_cast<float>(size & (~size + 1));
    auto* panel = array<int32_t>(regions_.panel);
    auto* to = array<int32_t>(regions_.queries);
    for (size_t first = 0; first < block_.rows(); first += kPanel) {
      const size_t count = std::min(kPanel, block_.rows() - first);
      std::array<float, kPanel> scales{}, offsets{};
      kernels_.quantize_keys({&queries_[first], count, job_.key_size, 0, panel, scales.data(),
                              offsets.data(), array<float>(regions_.room)});
      for (size_t i = 0; i < count; ++i) {
        for (size_t k = 0; k < size / 4; ++k) {
          *to++ = panel[k * kPanel + i] ^ static_cast<int32_t>(0x80808080);
        }
        rows_[first + i].score_scale = scales[i] * factor;
      }
    }
  }

  /// The scores lie tile after tile.
  ScoreTile tile_at(size_t key, size_t most) {
    const size_t lane = key % kKeyTile;
    return {
        .rows = rows_.data(),
        .row_count = block_.rows(),
        .first = key,
        .keys = std::min({most, kKeyTile - lane, end_key_ - key}),
        .scores = array<float>(regions_.scores) + (key - lane - first_key_) * block_.rows() + lane,
        .parts = array<float>(regions_.parts)};
  }

  /// Gives the dense sums of all rows with a few panels, in as many pieces as the kernel needs.
  const int32_t* multiply(const IntegerGemmKernel& gemm, const uint8_t* inputs, size_t stride,
                          const int8_t* weights, size_t columns, size_t depth) const {
    auto* sums = array<int32_t>(regions_.sums);
    const size_t most =
        std::min(gemm.tile.depth, kPackedRowBytes / std::max<size_t>(gemm.packed_size, 1));
    for (size_t row = 0; row < block_.rows(); row += gemm.tile.rows) {
      for (size_t k = 0; k < depth; k += most) {
        IntegerGemm piece{.inputs = inputs + row * stride + k,
                          .input_stride = stride,
                          .weights = weights + k * kPanel,
                          .panel_stride = stride * kPanel,
                          .sums = sums + row * columns,
                          .rows = std::min(gemm.tile.rows, block_.rows() - row),
                          .panels = columns / kPanel,
                          .depth = std::min(most, depth - k),
                          .accumulate = k != 0,
                          .shifted = false};
        if (gemm.pack != nullptr) {
          gemm.pack(piece.inputs, stride, piece.rows, piece.depth, array<uint8_t>(regions_.packed));
          piece.inputs = array<uint8_t>(regions_.packed);
          piece.input_stride = piece.depth * gemm.packed_size;
        }
        gemm.multiply(piece);
      }
    }
    return sums;
  }

  void score() {
    const IntegerGemmKernel& gemm = set_.integer->gemm[headroom_index(key_headroom(job_))];
    const size_t size = padded(job_.key_size);
    for (size_t key = first_key_; key < end_key_;) {
      const ScoreTile tile = tile_at(key, gemm.tile.columns);
      const int32_t* sums = multiply(gemm, array<uint8_t>(regions_.queries), size,
                                     store_.keys + key * size, tile.keys, size);
      kernels_.score(tile, sums, store_.key_scales, store_.key_offsets);
      key += tile.keys;
    }
  }

  /// A weight of 0 cancels whatever bytes lie past the last value.
  void mix() {
    const IntegerGemmKernel& gemm = set_.integer->gemm[headroom_index(value_headroom(job_))];
    const size_t size = padded(job_.value_size);
    const size_t most = std::min(gemm.tile.columns, kKeyTile);
    auto* weights = array<uint8_t>(regions_.weights);
    auto* totals = array<float>(regions_.totals);
    std::fill_n(totals, block_.rows() * size, 0.0F);
    for (size_t key = first_key_; key < end_key_; key += kKeyTile) {
      const ScoreTile tile = tile_at(key, kKeyTile);
      kernels_.weigh(tile, store_.value_scales, weights);
      for (size_t n = 0; n < size; n += most) {
        const size_t columns = std::min(most, size - n);
        const int32_t* sums = multiply(
            gemm, weights, kKeyTile, store_.values + key * size + n * kKeyTile, columns, tile.keys);
        kernels_.add_values(rows_.data(), block_.rows(), sums, columns, totals + n, size);
      }
    }
  }

  const KernelSet& set_;
  const AttentionKernels& kernels_;
  const Attention& job_;
  const Regions& regions_;
  QueryBlock block_;
  Store store_;
  std::byte* scratch_;
  /// From the start of a tile to the end of a panel: all that any of the queries sees.
  size_t first_key_, end_key_;
  std::array<QueryRow, kQueryRows> rows_;
  std::array<const float*, kQueryRows> queries_;
  std::array<float*, kQueryRows> results_;
};

}  // namespace

uint64_t integer_attention_scratch(const Attention& job) { return Regions(job).end; }

void integer_attention(const Context& context, const Attention& job) {
  const KernelSet& set = *context.kernels;
  const Regions regions(job);
  const auto store_of = [&](size_t group, std::byte* own) {
    const auto bytes = static_cast<size_t>(integer_cache_bytes(job.key_size, job.value_size));
    return Store(job, job.cache ? job.cache->integers + group * regions.capacity * bytes : own,
                 regions.capacity);
  };
  for_each_query_block(
      context, job,
      [&](size_t group, std::byte* own) {
        append(*set.vector->attention, job, group, store_of(group, own),
               array_in<float>(own, regions.room));
      },
      [&](const QueryBlock& block, size_t group, std::byte* own) {
        BlockAttention(set, job, regions, block, store_of(group, own), own).run();
      });
}

}  // namespace rt::kernels
