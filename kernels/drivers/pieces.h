// Cuts an element-wise operation into pieces in which every operand is dense, so that a kernel
// knows nothing of shapes. An operand that is broadcast within a piece is spelled out in a small
// buffer, which is kept for as long as the same pattern comes again.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/context.h"
#include "kernels/functions.h"

namespace rt::kernels {

/// The most elements in a piece. Its buffers are on the stack, of which small CPUs have little.
inline constexpr size_t kPiece = sizeof(size_t) == 8 ? 512 : 64;
/// The fewest elements of cheap work that are worth handing to another thread.
inline constexpr size_t kGrain = 8192;
inline constexpr size_t kMaxAxes = 8;

/// The fewest rows of `count` elements that are worth handing to another thread.
inline size_t grain_in_rows(size_t count) { return kGrain / (count + 1) + 1; }

size_t bytes_of(Element type);

/// A dense array. Where it is broadcast, each size is 1 or the result's.
struct Array {
  Element type;
  std::span<const int64_t> shape;
  const void* data;
};

struct Piece {
  static constexpr size_t kMaxInputs = 3;

  const void* inputs[kMaxInputs];
  /// The index of its first element in the result.
  size_t first;
  size_t count;

  template <class T>
  const T* input(size_t index) const {
    return static_cast<const T*>(inputs[index]);
  }
};

using PieceTask = void (*)(const void* argument, const Piece&);
void run_pieces(const Context& context, std::span<const Array> inputs, PieceTask task,
                const void* argument);

/// Calls `body(piece)`, on several threads, for pieces that cover the result of broadcasting the
/// inputs, which have one rank and are not empty.
template <class Body>
void for_each_piece(const Context& context, std::span<const Array> inputs, const Body& body) {
  run_pieces(
      context, inputs,
      [](const void* argument, const Piece& piece) {
        (*static_cast<const Body*>(argument))(piece);
      },
      &body);
}

}  // namespace rt::kernels
