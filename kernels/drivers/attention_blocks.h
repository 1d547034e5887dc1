// How attention is cut into tasks, in float and in int8 alike.
#pragma once

#include <algorithm>

#include "kernels/drivers/attention.h"
#include "kernels/inline.h"

namespace rt::kernels {

/// Few enough that their scores stay in the first cache level, and a multiple of the GEMM's rows.
inline constexpr size_t kQueryRows = 24;

/// The keys from `begin` up to, but without, `end`.
struct KeyRange {
  size_t begin, end;
};

/// Neighbouring queries in neighbouring heads of one group. As rows, they run (query, head).
struct QueryBlock {
  size_t batch, first_head, heads, first_query, queries;

  size_t rows() const { return queries * heads; }

  template <class T>
  T* row_of(const HeadRows<T>& x, size_t row) const {
    return x.at(batch, first_head + row % heads, first_query + row / heads);
  }

  KeyRange seen_by(const Attention& job, size_t query) const {
    if (!job.causal) return {0, job.length()};
    const size_t end = job.length() - job.queries + first_query + query + 1;
    return {job.span != 0 && end > job.span ? end - job.span : 0, end};
  }
};

/// The most rows that a block of the job can have.
inline uint64_t most_query_rows(const Attention& job) {
  return std::min<uint64_t>(uint64_t{job.queries} * (job.heads / job.groups), kQueryRows);
}

/// How many heads of a group go into one block, where they share each read of a key: as many as
/// leave the threads equal work.
inline size_t heads_per_block(const Attention& job, size_t threads) {
  const size_t sharing = job.heads / job.groups;
  // Without `causal`, further queries of one head fill a block as well, and need no copy.
  if (!job.causal && job.queries >= kQueryRows) return 1;
  for (size_t heads = std::min(sharing, kQueryRows); heads > 1; --heads) {
    const size_t queries = kQueryRows / heads;
    const size_t blocks = job.batch * job.heads / heads * divide_up(job.queries, queries);
    if (sharing % heads == 0 && (blocks % threads == 0 || blocks >= 4 * threads)) return heads;
  }
  return 1;
}

/// Calls `attend(block, group, scratch)` for each block, after `pack(group, scratch)` has stored
/// its keys and values: in the job's cache, or if there is none in that same scratch. Groups are
/// counted through all batch entries.
template <class Pack, class Attend>
void for_each_query_block(const Context& context, const Attention& job, const Pack& pack,
                          const Attend& attend) {
  // For fewer keys than this, waking another thread costs more than it saves.
  constexpr size_t kAppendGrain = 64;
  if (job.cache && job.keys > 0) {
    context.parallel_ranges(job.batch * job.groups, kAppendGrain / job.keys,
                            [&](size_t begin, size_t end, std::byte* own) {
                              for (size_t group = begin; group < end; ++group) pack(group, own);
                            });
  }

  const size_t heads = heads_per_block(job, context.threads);
  const size_t queries = kQueryRows / heads;
  const size_t blocks = divide_up(job.queries, queries);
  const size_t bundles = job.batch * job.heads / heads;
  // A bundle of heads is split among tasks, each of which may have to pack its keys anew, only if
  // the threads need that.
  const size_t unit = bundles >= 4 * context.threads ? blocks : 1;
  context.parallel_ranges(bundles * blocks / unit, 1,
                          [&](size_t begin, size_t end, std::byte* own) {
                            size_t packed_group = SIZE_MAX;
                            for (size_t index = begin * unit; index < end * unit; ++index) {
                              const size_t head = index / blocks * heads;
                              const size_t group = head / (job.heads / job.groups);
                              if (!job.cache && packed_group != group) pack(group, own);
                              packed_group = group;
                              const size_t first = index % blocks * queries;
                              attend(QueryBlock{head / job.heads, head % job.heads, heads, first,
                                                std::min(queries, job.queries - first)},
                                     group, own);
                            }
                          });
}

}  // namespace rt::kernels
