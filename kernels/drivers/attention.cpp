#include "kernels/drivers/attention.h"

#include <algorithm>

#include "kernels/drivers/attention_blocks.h"
#include "kernels/float_kernels.h"
#include "kernels/inline.h"
#include "kernels/kernel_set.h"
#include "kernels/packing.h"
#include "kernels/vector_kernels.h"

namespace rt::kernels {
namespace {

size_t padded(size_t columns) { return round_up(columns, kPanel); }

/// An odd number of cache lines, so that the rows of a block do not compete for the same few sets.
size_t score_stride(size_t keys) { return padded(keys) | kPanel; }

/// Where the parts of the scratch start, in floats. Without a cache, the packed keys come first.
struct Regions {
  uint64_t values = 0, queries = 0, scores, results, end;

  explicit Regions(const Attention& job) {
    const size_t sharing = job.heads / job.groups;
    const uint64_t rows = most_query_rows(job);
    if (!job.cache) {
      values = uint64_t{padded(job.keys)} * job.key_size;
      queries = values + uint64_t{padded(job.value_size)} * job.keys;
    }
    scores = queries + (sharing > 1 ? rows * job.key_size : 0);
    results = scores + rows * score_stride(job.cache ? job.cache->capacity : job.keys);
    end = results + rows * padded(job.value_size);
  }
};

/// The part of the job's cache for one group, counted through all batch entries.
KeyValueCache cache_of(const Attention& job, KeyValueCache cache, size_t group) {
  cache.keys += group * padded(cache.capacity) * job.key_size;
  cache.values += group * padded(job.value_size) * cache.capacity;
  return cache;
}

/// Packs the keys and values of one group behind those that `to` holds.
void append(const KernelSet& set, const Attention& job, size_t group, const KeyValueCache& to) {
  const float* key = job.key.at(group / job.groups, group % job.groups, 0);
  const float* value = job.value.at(group / job.groups, group % job.groups, 0);
  // Up to the end of a panel that has been begun, keys go in one by one.
  const size_t single = std::min(padded(to.filled) - to.filled, job.keys);
  for (size_t i = 0; i < single; ++i) {
    const size_t lane = (to.filled + i) % kPanel;
    float* column = to.keys + (to.filled + i - lane) * job.key_size + lane;
    for (size_t k = 0; k < job.key_size; ++k) {
      column[k * kPanel] = key[i * job.key.row_stride + k];
    }
  }
  if (single < job.keys) {
    set.vector->pack_transposed(key + single * job.key.row_stride, job.key.row_stride, job.key_size,
                                job.keys - single, to.keys + padded(to.filled) * job.key_size);
  }
  for (size_t n = 0; n < job.value_size; n += kPanel) {
    set.vector->pack_panels(value + n, job.value.row_stride, job.keys,
                            std::min(kPanel, job.value_size - n),
                            to.values + n * to.capacity + to.filled * kPanel);
  }
}

/// Computes one block against packed keys and values.
class BlockAttention {
 public:
  BlockAttention(const KernelSet& set, const Attention& job, const QueryBlock& block,
                 const KeyValueCache& packed)
      : set_(set),
        job_(job),
        block_(block),
        packed_(packed),
        first_key_(seen_by(0).begin / kPanel * kPanel),
        width_(padded(seen_by(block.queries - 1).end) - first_key_),
        stride_(score_stride(width_)) {}

  void run(float* scratch) {
    const Regions regions(job_);
    const size_t width = padded(job_.value_size);
    const bool direct = block_.heads == 1 && width == job_.value_size;
    scores_ = scratch + regions.scores;
    results_ = direct ? block_.row_of(job_.result, 0) : scratch + regions.results;
    result_stride_ = direct ? job_.result.row_stride : width;
    score(scratch + regions.queries);
    weigh();
    mix();
    for (size_t row = 0; !direct && row < block_.rows(); ++row) {
      std::copy_n(results_ + row * width, job_.value_size, block_.row_of(job_.result, row));
    }
  }

 private:
  KeyRange seen_by(size_t query) const { return block_.seen_by(job_, query); }

  float* score_of(size_t query, size_t key) const {
    return scores_ + query * block_.heads * stride_ + (key - first_key_);
  }

  /// Multiplies by the whole panels of keys that any query sees.
  void score(float* gathered) const {
    const bool direct = block_.heads == 1;
    for (size_t row = 0; !direct && row < block_.rows(); ++row) {
      std::copy_n(block_.row_of(job_.query, row), job_.key_size, gathered + row * job_.key_size);
    }
    set_.floating->gemm({.a = direct ? block_.row_of(job_.query, 0) : gathered,
                         .a_stride = direct ? job_.query.row_stride : job_.key_size,
                         .b = packed_.keys + first_key_ * job_.key_size,
                         .b_stride = kPanel,
                         .panel_stride = job_.key_size * kPanel,
                         .c = scores_,
                         .c_stride = stride_,
                         .rows = block_.rows(),
                         .panels = width_ / kPanel,
                         .depth = job_.key_size});
  }

  /// Takes the softmax of each row over just the keys that it sees.
  void weigh() const {
    const bool alike = !job_.causal && block_.heads == 1;
    for (size_t query = 0; query < (alike ? 1 : block_.queries); ++query) {
      const KeyRange seen = seen_by(query);
      const bool masked = job_.mask.data != nullptr;
      set_.vector->softmax(
          {.x = score_of(query, seen.begin),
           .y = score_of(query, seen.begin),
           .stride = stride_,
           .rows = alike ? block_.queries : block_.heads,
           .count = seen.end - seen.begin,
           .scale = job_.scale,
           .mask = masked ? block_.row_of(job_.mask, query * block_.heads) + seen.begin : nullptr,
           .mask_stride = alike ? job_.mask.row_stride : job_.mask.head_stride,
           .zero_masked_rows = job_.zero_masked_rows});
    }
  }

  /// The keys that all queries see make one product, and each query adds its own on either side.
  /// A weight of zero would not do for the others, since it does not cancel an infinite value.
  void mix() const {
    const size_t count = block_.queries;
    const KeyRange common = {seen_by(count - 1).begin, seen_by(0).end};
    if (common.begin > common.end) {
      for (size_t query = 0; query < count; ++query) add_values(query, 1, seen_by(query), false);
      return;
    }
    const bool sliding = seen_by(0).begin < common.begin;
    for (size_t query = 0; sliding && query < count; ++query) {
      add_values(query, 1, {seen_by(query).begin, common.begin}, false);
    }
    add_values(0, count, common, sliding);
    for (size_t query = 1; job_.causal && query < count; ++query) {
      add_values(query, 1, {common.end, seen_by(query).end}, true);
    }
  }

  void add_values(size_t query, size_t queries, KeyRange keys, bool accumulate) const {
    set_.floating->gemm({.a = score_of(query, keys.begin),
                         .a_stride = stride_,
                         .b = packed_.values + keys.begin * kPanel,
                         .b_stride = kPanel,
                         .panel_stride = packed_.capacity * kPanel,
                         .c = results_ + query * block_.heads * result_stride_,
                         .c_stride = result_stride_,
                         .rows = queries * block_.heads,
                         .panels = padded(job_.value_size) / kPanel,
                         .depth = keys.end - keys.begin,
                         .accumulate = accumulate});
  }

  const KernelSet& set_;
  const Attention& job_;
  QueryBlock block_;
  KeyValueCache packed_;
  /// A row of scores starts at this key, is this long, and this far from the next.
  size_t first_key_, width_, stride_;
  float* scores_ = nullptr;
  float* results_ = nullptr;
  size_t result_stride_ = 0;
};

}  // namespace

uint64_t attention_scratch(const Attention& job) { return Regions(job).end * sizeof(float); }

void attention(const Context& context, const Attention& job) {
  const KernelSet& set = *context.kernels;
  const auto packed = [&](size_t group, std::byte* own) {
    auto* scratch = reinterpret_cast<float*>(own);
    return job.cache ? cache_of(job, *job.cache, group)
                     : KeyValueCache{scratch, scratch + Regions(job).values, job.keys};
  };
  for_each_query_block(
      context, job,
      [&](size_t group, std::byte* own) { append(set, job, group, packed(group, own)); },
      [&](const QueryBlock& block, size_t group, std::byte* own) {
        BlockAttention(set, job, block, packed(group, own)).run(reinterpret_cast<float*>(own));
      });
}

}  // namespace rt::kernels
