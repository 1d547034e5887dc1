// The modules that sentence-transformers puts after an encoder.
#pragma once

#include <filesystem>

#include "converter/ir/graph.h"

namespace rt::converter::hub {

/// One vector for each sentence, from the states [B, T, C] of its tokens and their mask [B, T].
/// Absent unless the folder's modules.json lists a pooling.
Value sentence_embedding(const std::filesystem::path& folder, Value states, Value mask);

}  // namespace rt::converter::hub
