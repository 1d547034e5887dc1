#pragma once

#include <array>

namespace rt::text {

/// The special tokens that transformers knows by name. Each is a key of a model's metadata, and a
/// variable of its chat template.
inline constexpr std::array kSpecialTokenNames = {
    "bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"};

}  // namespace rt::text
