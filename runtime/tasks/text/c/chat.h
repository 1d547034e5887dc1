// The C API's conversations, as the C++ API takes them. Each `options` may be null.
#pragma once

#include <span>
#include <vector>

#include "rt/chat.h"
#include "runtime/tasks/text/c/bridge.h"

namespace rt::c {

ChatOptions chat_options(const rt_chat_options* options);
Result<std::vector<ChatMessage>> conversation(std::span<const rt_chat_message> messages,
                                              const rt_chat_options* options);

}  // namespace rt::c
