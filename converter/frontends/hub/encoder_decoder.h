// What Whisper and T5 have in common.
#pragma once

#include <utility>

#include "converter/frontends/hub/architectures.h"
#include "converter/frontends/inputs.h"

namespace rt::converter::hub {

void build_t5(const Source& source, Graph& graph);
void build_whisper(const Source& source, Graph& graph);

/// Declares the encoder's input and then the decoder's, and gives their values.
std::pair<Value, Value> declare_source_and_tokens(const InputOptions& options, Ports& ports,
                                                  const DeclaredInput& input, int context);

/// Stores the decoder's first token, which is `fallback` if the folder names none.
void store_start_token(const Source& source, int64_t fallback, int vocabulary, Graph& graph);

}  // namespace rt::converter::hub
