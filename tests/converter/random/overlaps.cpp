#include "tests/converter/random/overlaps.h"

#include <fmt/format.h>

#include <vector>

#include "runtime/core/file.h"
#include "runtime/core/ops/table.h"

namespace rt::test {
namespace {

struct Life {
  uint64_t offset = 0, bytes = 0, elements = 0;
  /// Nodes count from 1. Inputs and states are written at 0.
  size_t written = 0, last_read = 0;
  /// The tensor whose very bytes this one is, through Reshapes that copy nothing.
  size_t origin = 0;
};

std::vector<Life> lives_of(const File& file) {
  const schema::Graph& graph = file.graph();
  const size_t end = file.node_count() + 1;
  const size_t lasting = graph.inputs()->size() + graph.states()->size();
  std::vector<Life> lives;
  for (size_t i = 0; i < file.tensor_count(); ++i) {
    const auto elements = static_cast<uint64_t>(file.largest_shape(i).elements());
    lives.push_back({.offset = file.tensor(i).offset(),
                     .bytes = elements * size_of(file.dtype(i)),
                     .elements = elements,
                     .last_read = i < lasting ? end : 0,
                     .origin = i});
  }
  const auto read = [&](int operand, size_t step) {
    if (operand < 0 || file.is_constant(operand)) return;
    lives[operand].last_read = std::max(lives[operand].last_read, step);
  };
  for (size_t step = 1; step < end; ++step) {
    const schema::Node& node = file.node(step - 1);
    for (const int input : *node.inputs()) read(input, step);
    for (const int output : *node.outputs()) lives[output].written = lives[output].last_read = step;
    if (node.op() != schema::Op::Reshape || file.is_constant(node.inputs()->Get(0))) continue;
    const Life& x = lives[node.inputs()->Get(0)];
    Life& y = lives[node.outputs()->Get(0)];
    if (y.offset == x.offset) y.origin = x.origin;
  }
  for (const schema::Port* port : *graph.outputs()) read(port->tensor(), end);
  for (const schema::State* state : *graph.states()) read(state->next(), end);
  return lives;
}

/// Whether the node that writes `fresh` is the last to read `old`, and may work in place over it.
bool takes_over(const File& file, std::span<const Life> lives, int fresh, int old) {
  const Life& y = lives[fresh];
  const Life& x = lives[old];
  if (y.written == 0 || x.written == y.written || x.last_read != y.written ||
      x.offset != y.offset || x.bytes != y.bytes || x.elements != y.elements) {
    return false;
  }
  const schema::Node& node = file.node(y.written - 1);
  unsigned allowed = ops::find_operator(node.op())->in_place;
  for (const int input : *node.inputs()) {
    if (input == old && (allowed & 1) == 0) return false;
    allowed >>= 1;
  }
  return node.outputs()->Get(0) == fresh;
}

}  // namespace

std::string find_overlap(std::span<const std::byte> bytes) {
  const File file(bytes);
  const std::vector<Life> lives = lives_of(file);
  for (int fresh = 0; fresh < std::ssize(lives); ++fresh) {
    const Life& y = lives[fresh];
    if (y.offset + y.bytes > file.graph().arena_bytes()) {
      return fmt::format("tensor {} ends outside the arena", fresh);
    }
    for (int old = 0; old < fresh; ++old) {
      const Life& x = lives[old];
      const bool meet =
          std::max(x.offset, y.offset) < std::min(x.offset + x.bytes, y.offset + y.bytes);
      if (meet && x.last_read >= y.written && x.origin != y.origin &&
          !takes_over(file, lives, fresh, old)) {
        return fmt::format("step {} writes tensor {} over tensor {}, which lives until step {}",
                           y.written, fresh, old, x.last_read);
      }
    }
  }
  return {};
}

}  // namespace rt::test
