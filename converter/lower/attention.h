// Scaled dot-product attention and its masks. Heads are laid out as [batch, position, head, size].
#pragma once

#include <limits>
#include <optional>

#include "converter/ir/build.h"

namespace rt::converter::lower {

// Layouts

/// From [B, T, H·D] to [B, T, H, D], and back.
Value split_heads(Value x, Size heads);
Value merge_heads(Value x);
/// From [B, H, T, D] to [B, T, H, D], or back.
Value swap_heads(Value x);
/// The cache [B, H, P, D], which may be absent, followed by x [B, T, H, D]: [B, H, P + T, D].
Value extend_cache(Value cache, Value x);

// Masks. A mask is float, broadcasts to the scores [B, H, T, S], and is added to them. An absent
// one hides nothing.

inline constexpr float kHidden = -std::numeric_limits<float>::infinity();

/// A float mask stays as it is. Of any other type, zero or false becomes `fill`, and the rest 0.
Value additive_mask(Value mask, float fill = kHidden);
/// Hides the keys from position lengths[b] on.
Value length_mask(Value lengths, Size keys, float fill = kHidden);

/// How many keys a query sees on either side of its own position; without a limit, all.
struct Band {
  std::optional<int64_t> before, after;
};
inline constexpr Band kCausal = {.after = 0};
/// `first` is the position of the first query among the keys: one integer, or one for each batch
/// entry.
Value band_mask(const Band& band, Value first, Size queries, Size keys);

// Attention

struct Attention {
  /// [B, T, H, D], [B, S, G, D] and [B, S, G, E], where G divides H.
  Value query, key, value;
  Value mask;
  /// By default 1 / √D.
  std::optional<float> scale;
  /// If positive, a scaled score s becomes softcap·tanh(s / softcap) before the mask is added.
  float softcap = 0;
  /// Whether a query that sees no key gives zeros instead of NaN.
  bool zero_masked_rows = false;
};
/// Gives [B, T, H, E].
Value attention(const Attention& job);

/// What attention computes on the way, each [B, H, T, S].
struct AttentionScores {
  Value scaled, capped, masked, weights;
};
AttentionScores attention_scores(const Attention& job);

/// Adds a key that has no value, and whose score for head h is sinks[h]: a share of the softmax
/// that goes to nothing. One number serves all heads.
Attention with_sinks(Attention job, Value sinks);

}  // namespace rt::converter::lower
