#include "kernels/drivers/pieces.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/inline.h"

namespace rt::kernels {
namespace {

constexpr size_t kResult = Piece::kMaxInputs;

struct Axis {
  size_t size = 1;
  /// In elements, for each input and then the result. It is 0 where an input is broadcast.
  std::array<size_t, kResult + 1> strides{};
  /// How much of the axis one piece takes.
  size_t block = 1;
};

/// The innermost axis comes first, and neighbours that every input walks alike are one.
struct Walk {
  std::array<Axis, kMaxAxes> axes;
  size_t rank = 0;
};

Walk collapse(std::span<const Array> inputs) {
  Walk walk;
  std::array<size_t, kResult + 1> inner{1, 1, 1, 1};
  for (size_t source = inputs[0].shape.size(); source-- > 0;) {
    Axis axis;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const auto size = static_cast<size_t>(inputs[i].shape[source]);
      axis.size = std::max(axis.size, size);
      axis.strides[i] = size == 1 ? 0 : inner[i];
      inner[i] *= size;
    }
    if (axis.size == 1) continue;
    axis.strides[kResult] = inner[kResult];
    inner[kResult] *= axis.size;

    Axis& last = walk.axes[walk.rank > 0 ? walk.rank - 1 : 0];
    bool joins = walk.rank > 0;
    for (size_t i = 0; i < inputs.size(); ++i) {
      joins &= axis.strides[i] == last.strides[i] * last.size;
    }
    if (joins) {
      last.size *= axis.size;
    } else {
      walk.axes[walk.rank++] = axis;
    }
  }
  walk.axes[0].block = std::min(walk.axes[0].size, kPiece);
  walk.axes[1].block = kPiece / walk.axes[0].block;
  return walk;
}

/// A part of an input that is not dense: its rows, or the elements of each row, repeat.
struct Pattern {
  const std::byte* data = nullptr;
  size_t rows = 0, columns = 0;
  size_t row_stride = 0;
  bool repeats_elements = false;
};

template <class T>
void fill(std::byte* to, const std::byte* element, size_t count) {
  T value;
  std::memcpy(&value, element, sizeof(T));
  for (size_t i = 0; i < count; ++i) std::memcpy(to + i * sizeof(T), &value, sizeof(T));
}

class Buffer {
 public:
  const std::byte* spell_out(const Pattern& pattern, size_t size) {
    if (pattern.data == held_.data && pattern.columns <= held_.columns &&
        pattern.rows <= held_.rows) {
      return bytes_;
    }
    held_ = pattern;
    for (size_t row = 0; row < pattern.rows; ++row) {
      std::byte* to = bytes_ + row * pattern.columns * size;
      const std::byte* from = pattern.data + row * pattern.row_stride * size;
      if (pattern.repeats_elements) {
        const auto wide = size == 4 ? fill<uint32_t> : fill<uint64_t>;
        const auto narrow = size == 1 ? fill<uint8_t> : fill<uint16_t>;
        (size >= 4 ? wide : narrow)(to, from, pattern.columns);
      } else {
        std::memcpy(to, from, pattern.columns * size);
      }
    }
    return bytes_;
  }

 private:
  alignas(32) std::byte bytes_[kPiece * sizeof(uint64_t)];
  Pattern held_;
};

size_t blocks_of(const Axis& axis) { return divide_up(axis.size, axis.block); }

void walk_pieces(const Walk& walk, std::span<const Array> inputs, size_t begin, size_t end,
                 PieceTask task, const void* argument) {
  std::array<size_t, kMaxAxes> at{};
  for (size_t axis = 0, rest = begin; axis < walk.rank; ++axis) {
    at[axis] = rest % blocks_of(walk.axes[axis]) * walk.axes[axis].block;
    rest /= blocks_of(walk.axes[axis]);
  }
  const auto offset = [&](size_t operand) {
    size_t sum = 0;
    for (size_t axis = 0; axis < walk.rank; ++axis) {
      sum += at[axis] * walk.axes[axis].strides[operand];
    }
    return sum;
  };
  const Axis& across = walk.axes[0];
  const Axis& down = walk.axes[1];
  Buffer buffers[Piece::kMaxInputs];

  for (size_t index = begin; index < end; ++index) {
    const size_t columns = std::min(across.block, across.size - at[0]);
    const size_t rows = std::min(down.block, down.size - at[1]);
    Piece piece{.first = offset(kResult), .count = rows * columns};
    for (size_t i = 0; i < inputs.size(); ++i) {
      const size_t size = bytes_of(inputs[i].type);
      const std::byte* data = static_cast<const std::byte*>(inputs[i].data) + offset(i) * size;
      const bool repeats = across.strides[i] == 0;
      const bool dense = !repeats && (rows == 1 || down.strides[i] == columns);
      piece.inputs[i] =
          dense ? data
                : buffers[i].spell_out({data, rows, columns, down.strides[i], repeats}, size);
    }
    task(argument, piece);
    for (size_t axis = 0; axis < walk.rank; ++axis) {
      at[axis] += walk.axes[axis].block;
      if (at[axis] < walk.axes[axis].size) break;
      at[axis] = 0;
    }
  }
}

}  // namespace

size_t bytes_of(Element type) {
  static constexpr uint8_t kBytes[] = {4, 1, 1, 4, 8, 1, 2, 2, 4, 8, 2, 2, 8};
  return kBytes[static_cast<size_t>(type)];
}

void run_pieces(const Context& context, std::span<const Array> inputs, PieceTask task,
                const void* argument) {
  const Walk walk = collapse(inputs);
  size_t pieces = 1;
  for (size_t axis = 0; axis < walk.rank; ++axis) pieces *= blocks_of(walk.axes[axis]);
  context.parallel_ranges(pieces, kGrain / kPiece, [&](size_t begin, size_t end, std::byte*) {
    walk_pieces(walk, inputs, begin, end, task, argument);
  });
}

}  // namespace rt::kernels
