// The KV cache: the keys and values that a decoder keeps in the session from run to run.
#pragma once

#include "converter/ir/build.h"

namespace rt::converter::lower {

/// What a cache holds unless --context says otherwise.
inline constexpr int kDefaultContext = 2048;

/// The most tokens of one prefill step, unless --dim says otherwise. It sizes the arena, and more
/// would not make the products faster.
inline constexpr int kChunk = 128;

/// The last rows of x [B, T, ...], as many as the app asks for through the dimension "logit_rows".
Value logit_rows(Value x);

/// It adds the states that it needs. All caches of one graph share their count of tokens.
class Cache {
 public:
  /// It holds up to `context` tokens, and each run appends `tokens`.
  Cache(Graph& graph, int context, Size tokens);

  /// Of this run's tokens: int64 [T], each below the context.
  Value positions() const;
  /// How many tokens it holds with those of this run: int64 [].
  Value length() const;

  /// One layer of causal attention. It appends key [B, T, G, D] and value [B, T, G, E] to caches of
  /// its own, and gives [B, T, H, E] for query [B, T, H, D]. If `span` is not 0, a query sees only
  /// that many keys, its own included. A `bias` [B|1, H|1, T, context] is added to the scores.
  Value attend(Value query, Value key, Value value, float scale, int span = 0,
               Value bias = {}) const;

 private:
  Graph& graph_;
  int context_;
  Size tokens_;
  Value count_;
};

/// Adds attention that has a count, with new float caches for so many tokens.
Value attend_with_caches(Node attention, Size context);

/// Adds the same attention with int8 products. If it has caches, it gets one of int8 in their
/// place, and drop_unused_caches() must follow when the graph is complete.
Value attend_in_integers(Node attention);

void drop_unused_caches(Graph& graph);

}  // namespace rt::converter::lower
