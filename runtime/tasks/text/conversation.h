// What a chat template is given to work on.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "rt/chat.h"
#include "runtime/tasks/text/jinja/value.h"

namespace rt::text {

/// Adds "messages" and the other variables that transformers passes. The roles count as the
/// template's own text, since many templates build tokens from them, so a role must be a usual one
/// or among the template's `literals`, each of which stands between two zeros.
Status add_conversation(std::span<const ChatMessage> messages, const ChatOptions& options,
                        std::string_view literals, jinja::Dict& variables);

}  // namespace rt::text
