// The metadata that the converter writes for rt::Encoder. Each key may be absent.
#pragma once

namespace rt::text {

/// What turns a text's logits into scores: softmax, sigmoid, tanh or none.
inline constexpr char kClassFunctionKey[] = "text.class_function";
inline constexpr char kRankFunctionKey[] = "text.rank_function";
/// How embeddings are compared: cosine, dot, euclidean or manhattan.
inline constexpr char kSimilarityKey[] = "text.similarity";
/// A prompt's name follows.
inline constexpr char kPromptKeyStart[] = "text.prompt.";
/// The prompt itself, not its name.
inline constexpr char kDefaultPromptKey[] = "text.default_prompt";
inline constexpr char kMaskTokenKey[] = "text.mask_token";
/// "false" if the model takes zeros in place of the tokenizer's segment ids.
inline constexpr char kSegmentsKey[] = "text.segment_ids";

}  // namespace rt::text
