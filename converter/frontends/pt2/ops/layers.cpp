#include "converter/frontends/pt2/operators.h"
#include "converter/lower/attention.h"
#include "converter/lower/einsum.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/normalization.h"
#include "converter/lower/recurrent.h"
#include "converter/lower/shapes.h"

namespace rt::converter::pt2 {
namespace {

/// beta·self + alpha·(a @ b). With a beta of 0, not even a NaN in self counts.
Value addmm(const Call& call) {
  Value product = matmul(call.tensor(1), call.tensor(2));
  if (call.number("alpha", 1) != 1) product = product * call.operand("alpha");
  if (call.number("beta", 1) == 0) return product;
  return product + call.self() * call.operand("beta", 1);
}

Value linear_layer(const Call& call) {
  const Value weights = call.tensor(1);
  if (weights.rank() == 2) return linear(call.self(), weights, call.optional("bias"));
  return lower::add_optional(matmul(call.self(), weights), call.optional("bias"));
}

float epsilon(const Call& call) { return call.real("eps", 1e-5F); }

Value batch_norm(const Call& call) {
  const Value x = call.self();
  Value mean = call.optional("running_mean");
  Value variance = call.optional("running_var");
  if (call.flag("training") && mean) {
    fail("the model is in training mode; call model.eval() and export it again");
  }
  if (!mean) {
    Axes axes = lower::axes_between(0, x.rank());
    std::erase(axes, 1);
    const Value centered = x - reduce(Reduction::Mean, x, axes, true);
    mean = reduce(Reduction::Mean, x, axes, false);
    variance = reduce(Reduction::Mean, centered * centered, axes, false);
  }
  return lower::batch_norm(x, call.optional("weight"), call.optional("bias"), mean, variance,
                           epsilon(call));
}

Value grouped_norm(const Call& call, Size groups) {
  return lower::group_norm(call.self(), groups, call.optional("weight"), call.optional("bias"),
                           epsilon(call));
}

Value instance_norm(const Call& call) {
  return call.flag("use_input_stats") ? grouped_norm(call, call.self().size(1)) : batch_norm(call);
}

template <bool kCentered>
Value layer_or_rms_norm(const Call& call) {
  // An RMS norm takes the epsilon of the type in which PyTorch adds up.
  const float least = call.traced_dtype(0) == DType::Float64 ? 0x1p-52F : 0x1p-23F;
  const float fallback = kCentered ? 1e-5F : least;
  return layer_norm(call.self(), -std::ssize(call.sizes("normalized_shape")),
                    call.optional("weight"), call.optional("bias"), call.real("eps", fallback),
                    kCentered);
}

Value attention(const Call& call) {
  if (call.real("dropout_p", 0) > 0) {
    fail("it drops weights at random; call model.eval() and export the model again");
  }
  const Value query = call.self();
  const int rank = std::max({query.rank(), call.tensor(1).rank(), call.tensor(2).rank(), 4});
  Sizes batch;
  const auto leading = [&](Value x) {
    const Sizes shape = with_rank(x, rank).shape();
    return Sizes(shape.begin(), shape.end() - 3);
  };
  for (int i = 0; i < 3; ++i) batch = lower::broadcast_shape(batch, leading(call.tensor(i)));
  // As [B, H, T, D], with all the axes before the heads in B.
  const auto batched = [&](Value x) {
    x = with_rank(x, rank);
    Sizes shape = x.shape();
    for (size_t i = 0; i < batch.rank(); ++i) shape[i] = batch[i];
    return reshape(expand(x, shape), {batch.elements(), x.size(-3), x.size(-2), x.size(-1)});
  };

  lower::Attention job = {.query = lower::swap_heads(batched(query)),
                          .key = lower::swap_heads(batched(call.tensor(1))),
                          .value = lower::swap_heads(batched(call.tensor(2)))};
  if (call.has("scale")) job.scale = call.real("scale", 1);
  if (const Value mask = call.optional("attn_mask")) {
    job.mask = lower::additive_mask(rank > 4 ? batched(mask) : mask);
    job.zero_masked_rows = true;
  }
  if (call.flag("is_causal")) {
    job.mask =
        lower::add_optional(job.mask, lower::band_mask(lower::kCausal, size_scalar(call.graph(), 0),
                                                       job.query.size(1), job.key.size(1)));
  }
  const Value y = lower::swap_heads(lower::attention(job));
  Sizes shape = batch;
  for (int axis = 1; axis < 4; ++axis) shape.push_back(y.size(axis));
  const int given = std::max({query.rank(), call.tensor(1).rank(), call.tensor(2).rank()});
  return reshape(y, Sizes(shape.end() - given, shape.end()));
}

/// From PyTorch's order of the gates to the runtime's.
Value reorder_gates(Value x, schema::Cell cell) {
  if (!x || cell == schema::Cell::Tanh || cell == schema::Cell::Relu) return x;
  const Axes order = cell == schema::Cell::Lstm ? Axes{0, 3, 1, 2} : Axes{1, 0, 2};
  const Size width = x.size(0) / std::ssize(order);
  Values gates;
  for (const int gate : order) gates.push_back(slice(x, 0, width * gate, width));
  return concat(gates, 0);
}

/// `weights` holds the two matrices, then maybe the two biases.
lower::RecurrentLayer recurrent_layer(schema::Cell cell, Values weights, const Values& states) {
  if (states.size() != (cell == schema::Cell::Lstm ? 2U : 1U)) fail("a state is missing");
  weights.resize(4);
  return {.cell = cell,
          .input_weights = reorder_gates(weights[0], cell),
          .input_bias = reorder_gates(weights[2], cell),
          .state_weights = reorder_gates(weights[1], cell),
          .state_bias = reorder_gates(weights[3], cell),
          .hidden = states[0],
          .memory = states.size() > 1 ? states[1] : Value()};
}

template <schema::Cell kCell>
Values recurrent_stack(const Call& call) {
  const Values weights = call.tensors("params");
  const int64_t layers = call.integer("num_layers");
  const int directions = call.flag("bidirectional") ? 2 : 1;
  const int each = call.flag("has_biases") ? 4 : 2;
  if (call.has("batch_sizes") || Size(layers) * directions * each != std::ssize(weights)) {
    fail("packed sequences and proj_size are not supported");
  }
  if (call.flag("train") && call.real("dropout", 0) > 0) {
    fail("the model is in training mode; call model.eval() and export it again");
  }
  const bool batch_first = call.flag("batch_first");
  Value x = batch_first ? move_axis(call.self(), 0, 1) : call.self();
  Values hidden;
  Values memory;
  for (int64_t index = 0; index < layers * directions;) {
    Values sequences;
    for (int direction = 0; direction < directions; ++direction, ++index) {
      Values states = call.tensors("hx");
      for (Value& state : states) state = lower::slice_at(state, 0, index);
      const auto first = weights.begin() + index * each;
      lower::RecurrentLayer layer = recurrent_layer(kCell, {first, first + each}, states);
      layer.backward = direction == 1;
      const lower::RecurrentResults results = lower::recurrent(x, layer);
      sequences.push_back(results.sequence);
      hidden.push_back(results.hidden);
      if (results.memory) memory.push_back(results.memory);
    }
    x = concat(sequences, 2);
  }
  return {batch_first ? move_axis(x, 0, 1) : x, lower::stack(hidden, 0),
          memory.empty() ? Value() : lower::stack(memory, 0)};
}

template <schema::Cell kCell>
Values recurrent_step(const Call& call) {
  const Values weights = {call.tensor("w_ih"), call.tensor("w_hh"), call.optional("b_ih"),
                          call.optional("b_hh")};
  const lower::RecurrentResults results = lower::recurrent(
      unsqueeze(call.self(), 0), recurrent_layer(kCell, weights, call.tensors("hx")));
  return {results.hidden, results.memory};
}

}  // namespace

Operators layer_operators() {
  using C = const Call&;
  using enum schema::Cell;
  return {
      {"linear", linear_layer},
      {"matmul mm bmm mv dot", +[](C c) { return matmul(c.tensor(0), c.tensor(1)); }},
      {"addmm addmv baddbmm", addmm, Inert{"self"}},
      {"outer", +[](C c) { return unsqueeze(c.operand(0), 1) * c.operand(1); }},
      {"einsum", +[](C c) { return lower::einsum(c.text(0), c.tensors(1)); }, Inert{"path"}},
      {"batch_norm native_batch_norm _native_batch_norm_legit _native_batch_norm_legit_no_training "
       "_native_batch_norm_legit_functional _batch_norm_no_update",
       batch_norm, Inert{"momentum cudnn_enabled"}},
      {"instance_norm", instance_norm, Inert{"running_mean running_var momentum cudnn_enabled"}},
      {"group_norm", +[](C c) { return grouped_norm(c, c.size("num_groups")); },
       Inert{"cudnn_enabled"}},
      {"native_group_norm", +[](C c) { return grouped_norm(c, c.size("group")); },
       Inert{"N C HxW"}},
      {"layer_norm native_layer_norm", layer_or_rms_norm<true>, Inert{"cudnn_enable"}},
      {"rms_norm _fused_rms_norm", layer_or_rms_norm<false>},
      {"scaled_dot_product_attention _scaled_dot_product_flash_attention_for_cpu", attention,
       Inert{"enable_gqa"}},
      {"lstm", recurrent_stack<Lstm>, Inert{"dropout"}},
      {"gru", recurrent_stack<GruResetAfter>, Inert{"dropout"}},
      {"rnn_tanh", recurrent_stack<Tanh>, Inert{"dropout"}},
      {"rnn_relu", recurrent_stack<Relu>, Inert{"dropout"}},
      {"lstm_cell", recurrent_step<Lstm>},
      {"gru_cell", recurrent_step<GruResetAfter>},
      {"rnn_tanh_cell", recurrent_step<Tanh>},
      {"rnn_relu_cell", recurrent_step<Relu>},
  };
}

}  // namespace rt::converter::pt2
