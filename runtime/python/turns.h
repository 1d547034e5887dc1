#pragma once

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "rt/chat.h"

namespace rt::python {

/// The role, the content and the further fields of each message.
using Turns = std::vector<std::tuple<std::string, std::string, std::string>>;

inline std::vector<ChatMessage> messages_of(const Turns& turns) {
  std::vector<ChatMessage> messages;
  messages.reserve(turns.size());
  for (const auto& [role, content, fields] : turns) messages.push_back({role, content, fields});
  return messages;
}

}  // namespace rt::python
