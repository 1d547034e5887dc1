// The decoder of an encoder-decoder, such as Whisper or T5, reads what a run of its encoder leaves.
#pragma once

#include <string>
#include <vector>

#include "rt/model.h"
#include "rt/session.h"

namespace rt::tool {

/// Whether the model describes such a decoder.
bool needs_source(const Model& model);

/// If it does, runs the encoder on the first of two arguments of --input. Gives the arguments that
/// are left for the model itself. Failures throw std::runtime_error.
std::vector<std::string> encode_source(const Model& model, Session& session,
                                       const std::vector<std::string>& arguments);

}  // namespace rt::tool
