#include "converter/frontends/onnx/heads.h"

#include "converter/lower/attention.h"
#include "converter/lower/indexing.h"
#include "converter/lower/rotary.h"

namespace rt::converter::onnx {

Value read_heads(const Call& call, Value x, std::string_view count) {
  return x.rank() == 3 ? lower::split_heads(x, call.integer(count)) : lower::swap_heads(x);
}

Value restore_heads(Value y, Value original) {
  return original.rank() == 3 ? lower::merge_heads(y) : lower::swap_heads(y);
}

std::optional<float> read_scale(const Call& call) {
  const float scale = call.real("scale", 0);
  return scale != 0 ? std::optional(scale) : std::nullopt;
}

Value fit_mask(Value mask, Size keys) {
  if (!mask) return {};
  mask = with_rank(lower::additive_mask(mask), 4);
  mask = lower::pad_or_crop(mask, {0, 0, 0, 0}, {0, 0, 0, keys - mask.size(3)},
                            lower::PadMode::Constant, scalar_like(mask, lower::kHidden));
  return reshape(mask, {mask.size(0), mask.size(1), mask.size(2), keys});
}

Value rotate_heads(const Call& call, Value x, Value cosines, Value sines, Value positions,
                   std::string_view interleaved) {
  const int64_t width = call.integer("rotary_embedding_dim", 0);
  const auto angles = [&](Value table) {
    if (width > 0) table = slice(table, -1, 0, width / 2);
    // With a third axis it is not taken for a table of embeddings, which is stored in int8.
    return positions ? squeeze(gather(unsqueeze(table, 0), positions, 1), 0) : table;
  };
  const auto pairing = call.flag(interleaved) ? lower::Pairing::Neighbours : lower::Pairing::Halves;
  return lower::rotate(x, angles(cosines), angles(sines), pairing);
}

}  // namespace rt::converter::onnx
