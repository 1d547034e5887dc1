// An encoder-decoder is imported, optimized and quantized as one graph, so that the error of every
// layer is measured where it matters: in the logits. That graph takes the source and the decoder's
// tokens, in this order. Only at the end is it cut into the two graphs of the file, which
// runtime/tasks/text/encoder_decoder.h describes.
#pragma once

#include <memory>

#include "converter/ir/graph.h"

namespace rt::converter::lower {

/// Cross-attention, which is where the graph is cut. The decoder may take nothing from the encoder
/// but the keys [1, S, G, D] and the values [1, S, G, E] of these nodes.
Value attend_to_source(Value query, Value key, Value value, float scale);

/// Whether it is such a graph, and still whole.
bool is_encoder_decoder(const Graph& graph);

/// The halves compute the same bits as the whole. The decoder gets the metadata.
std::unique_ptr<Graph> encoder_of(const Graph& whole);
std::unique_ptr<Graph> decoder_of(const Graph& whole);

}  // namespace rt::converter::lower
