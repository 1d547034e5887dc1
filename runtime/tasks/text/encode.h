// Runs a text through a tokenizer's stages, up to the markers.
#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "runtime/core/base/error.h"
#include "runtime/tasks/text/heap.h"
#include "runtime/tasks/text/layout.h"
#include "runtime/tasks/text/pipeline.h"

namespace rt::text {

/// The tokens that a text does not give just by spelling them.
struct Controls {
  const IdSet* ids = nullptr;
  /// Whether one of them counts at this place after all. Without it, none does.
  std::function<bool(int32_t id, Origin origin)> counts;
};

/// The text must be UTF-8. Throws std::runtime_error.
std::vector<Token> encode_text(const Pipeline& pipeline, std::string_view text,
                               const Controls& controls);

/// Gives the Result of `body`, or what a stage that it runs has thrown.
template <class Body>
auto running_stages(const Body& body) -> decltype(body()) {
  try {
    return using_heap(body);
  } catch (const std::runtime_error& failure) {
    return error(Code::InvalidArgument,
                 "the tokenizer fails on this text: {}; try a shorter one, or get tokenizer.json "
                 "again from the model's source",
                 {failure.what()});
  }
}

}  // namespace rt::text
