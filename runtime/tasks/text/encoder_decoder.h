// What the converter and the task libraries agree on about an encoder-decoder, such as Whisper or
// T5.
//
// Its file has two graphs. The first, "decoder", is like any decoder: it takes `input_ids` int64
// [1, T], gives `logits` [1, min(T, logit_rows), vocabulary], and has a cache of Model::context()
// tokens. Its cross-attention reads keys and values from states, which a run of the second graph,
// "encoder", fills. That has one input, and its output `length`, int64 [], counts the positions.
//
// For each new source: select the encoder, set its input and run, select the decoder, and
// rewind(0). Then feed the start token and what follows it. Any further rewind() keeps the source,
// whereas reset_state() erases it. Selecting a graph resets "logit_rows" to its maximum.
//
// Where the source is a prompt whose length is a dimension, the decoder has that dimension too,
// and the caller sets it to `length` after selecting the decoder.
#pragma once

namespace rt::text {

inline constexpr char kDecoderGraph[] = "decoder";
inline constexpr char kEncoderGraph[] = "encoder";

/// The encoder's input for text: int64 [1, S], with the markers that the tokenizer adds.
inline constexpr char kTokensInput[] = "input_ids";
/// The encoder's input for sound: float32 [1, window], mono, from -1 to 1. The window has one
/// length, which is 30 s for Whisper, and the caller pads with zeros. Log-mel is in the graph.
/// The input may be longer by two equal margins, which hold the sound before and after the window.
/// Without them, the frames at its ends take their mirror image.
inline constexpr char kSamplesInput[] = "samples";
/// A dimension of that encoder, which starts at all the frames of a window. The features past so
/// many are zeros, which is how Whisper pads the last window of a long recording.
inline constexpr char kFramesDimension[] = "frames";
/// That encoder's second output: the decimal logarithm of the window's highest mel power.
inline constexpr char kPeakOutput[] = "peak";
/// Features have a floor, 8 decades below the peak. This dimension gives the peak of the earlier
/// windows, which counts if it is higher, as kQuietnessDecades / 2 - quietness / kQuietnessSteps.
inline constexpr char kQuietnessDimension[] = "quietness";
inline constexpr int kQuietnessSteps = 1 << 19, kQuietnessDecades = 32;

// The keys of the metadata, beside "tokenizer.json" and "eos_token_ids".

/// In decimal: the decoder's first token. Every encoder-decoder has it, and no other model.
inline constexpr char kStartTokenKey[] = "decoder_start_token_id";
/// In decimal: samples in a second. Only a model that takes sound has it.
inline constexpr char kSamplingRateKey[] = "sampling_rate";
/// For Whisper, the JSON of that file of its folder, or of config.json if there is no such file.
inline constexpr char kGenerationConfigKey[] = "generation_config.json";

}  // namespace rt::text
