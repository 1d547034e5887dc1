#pragma once

#include <new>

#include "rt/status.h"

namespace rt::text {

inline Status out_of_memory() {
  return {Code::OutOfMemory, "out of memory; free some, or use a shorter text"};
}

/// Gives the Result of `body`, or an error if the heap runs out. Public functions throw nothing.
template <class Body>
auto using_heap(const Body& body) -> decltype(body()) {
  try {
    return body();
  } catch (const std::bad_alloc&) {
    return out_of_memory();
  }
}

}  // namespace rt::text
