// Turns what a chat template has written into ids, so that only the template gives control tokens.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "runtime/tasks/text/jinja/marked_text.h"
#include "runtime/tasks/text/pipeline.h"

namespace rt::text {

/// A special token counts where the template wrote all of it. Many tokenizers leave tags such as
/// <think> and <tool_response> unmarked, so that they show in the answer. Such an added token is a
/// control token too if the template's `literals` or its part of the prompt have the tag, but it
/// also counts where the assistant wrote it, so that an answer goes back in as it came out.
Result<std::vector<int64_t>> encode_prompt(const Pipeline& pipeline, const jinja::Text& prompt,
                                           std::string_view literals, size_t context);

/// The tag, such as <|im_end|> or [/INST], that a text starts with. Empty if there is none.
std::string_view leading_tag(std::string_view text);

}  // namespace rt::text
