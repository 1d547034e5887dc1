// Makes the stages that work on text from their parts of tokenizer.json. Each may be null or a
// Sequence.
#pragma once

#include "runtime/tasks/text/document.h"
#include "runtime/tasks/text/pipeline.h"

namespace rt::text {

Normalizer read_normalizer(const Json& json);
std::function<Words(AlignedView text, Budget&)> read_pre_tokenizer(const Json& json);
Decoder read_decoder(const Json& json);

}  // namespace rt::text
