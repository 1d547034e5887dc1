// An ONNX decoder takes its past keys and values as inputs, and gives them back as outputs. With
// --context they move into the session, and the model gets the ports of one from a hub folder.
#pragma once

#include "converter/frontends/onnx/model.h"

namespace rt::converter::onnx {

/// The attribute that tells a GroupQueryAttention to use the session's cache, and how long it is.
inline constexpr std::string_view kContextAttribute = "session_context";
/// The input that the count of tokens replaces, where a model has it.
inline constexpr const char* kPositionsInput = "position_ids";

/// Marks each GroupQueryAttention, and drops the ports and nodes that served only its cache.
/// Refuses a model that has none.
void move_caches_into_session(Body& body, int context);

}  // namespace rt::converter::onnx
