#include "converter/lower/cache.h"

#include <algorithm>

#include "converter/error.h"
#include "converter/ir/rewrite.h"
#include "converter/lower/elementwise.h"
#include "runtime/core/ops/attention.h"

namespace rt::converter::lower {

Value logit_rows(Value x) {
  const Size tokens = x.size(1);
  const Size wanted = x.graph().algebra()->add_dimension("logit_rows", {0, at_largest(tokens)});
  return slice(x, 1, tokens - min(tokens, wanted), min(tokens, wanted));
}

Cache::Cache(Graph& graph, int context, Size tokens)
    : graph_(graph), context_(context), tokens_(tokens) {
  if (context < std::max<int64_t>(range_of(tokens).max, 1)) {
    fail("a cache of {} tokens cannot take a run of {}; raise --context", context,
         range_of(tokens).max);
  }
  const auto existing = std::ranges::find(graph.states, context, &State::context);
  if (existing != graph.states.end()) {
    count_ = existing->current;
    if (existing->next != length()) {
      fail("the layers of a decoder take different numbers of tokens");
    }
    return;
  }
  count_ = graph.placeholder({DType::Int64, {}});
  graph.states.push_back({count_, length(), context});
}

Value Cache::positions() const {
  // Past the context, it is for the first attention to say that the cache is full, and not for a
  // table of positions to refuse an index.
  return minimum(count_ + iota(graph_, tokens_), size_scalar(graph_, context_ - 1));
}

Value Cache::length() const { return count_ + size_scalar(graph_, tokens_); }

Value Cache::attend(Value query, Value key, Value value, float scale, int span, Value bias) const {
  if (key.size(1) != tokens_) {
    fail("it has {} new keys, but a run has {} tokens", to_string(key.size(1)), to_string(tokens_));
  }
  return attend_with_caches({.op = Op::Attention,
                             .inputs = {query, key, value, bias, count_},
                             .attributes = {.scale = scale, .causal = true, .span = span}},
                            context_);
}

Value attend_with_caches(Node attention, Size context) {
  using Input = ops::AttentionInput;
  Graph& graph = attention.inputs[Input::Query].graph();
  for (const Type& type :
       {ops::key_cache_type(attention.inputs[Input::Key].shape(), context),
        ops::value_cache_type(attention.inputs[Input::Value].shape(), context)}) {
    if (!std::ranges::all_of(type.shape, &Size::known)) {
      fail("a cache needs one batch size and one size of heads; use --dim NAME=N");
    }
    const Value cache = graph.placeholder(type);
    graph.states.push_back({cache, cache});
    attention.inputs.push_back(cache);
  }
  return graph.add(std::move(attention));
}

Value attend_in_integers(Node attention) {
  using Input = ops::AttentionInput;
  Graph& graph = attention.inputs[Input::Query].graph();
  attention.attributes.dtype = schema::DType::UInt8;
  if (const Value values = attention.input(Input::ValueCache)) {
    const Size context = values.size(3);
    const Value cache = graph.placeholder(ops::integer_cache_type(
        attention.inputs[Input::Key].shape(), attention.inputs[Input::Value].shape(), context));
    graph.states.push_back({cache, cache});
    attention.inputs.resize(Input::KeyCache);
    attention.inputs.push_back(cache);
    attention.sizes = {context};
  }
  return graph.add(std::move(attention));
}

void drop_unused_caches(Graph& graph) {
  const std::vector<size_t> uses = count_uses(graph);
  // Being its own next value is one use.
  std::erase_if(graph.states, [&](const State& state) {
    return state.current == state.next && state.name.empty() && uses[state.current.id()] == 1;
  });
}

}  // namespace rt::converter::lower
