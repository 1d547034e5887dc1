// Read access to the parts of an .rtm file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "rt/model.h"
#include "schema/graph_generated.h"
#include "schema/header.h"

namespace rt {

/// Checks the header, the structure of each graph, the meaning of every node when each dimension is
/// at its maximum and, as far as a file alone can tell, what the options ask. Only the hash reads
/// weights, and `on_threads` lets it start threads.
Status verify(std::span<const std::byte> bytes, const ModelOptions& options,
              bool on_threads = false);
/// For a file that has passed verify().
Status verify_hash(std::span<const std::byte> bytes, bool on_threads = false);

/// What a constant takes in the weight section. The shape must pass ops::check_limits(), and have
/// two axes or more if the layout is packed.
uint64_t stored_bytes(DType dtype, const Shape& shape, schema::Layout layout);

inline std::string_view text_of(const flatbuffers::String* text) {
  return text != nullptr ? std::string_view(text->c_str(), text->size()) : std::string_view();
}

Shape shape_of(const flatbuffers::Vector<int32_t>* sizes);

using Ports = flatbuffers::Vector<flatbuffers::Offset<schema::Port>>;

/// The error lists the names that exist, and calls a port `kind`.
Result<size_t> find_port(const Ports& ports, const char* kind, std::string_view name);

/// A graph has two plans for its arena. In the `tight` one, an input lives only until its last use.
inline uint64_t arena_bytes_of(const schema::Graph& graph, bool tight) {
  return tight && graph.tight_arena_bytes() != 0 ? graph.tight_arena_bytes() : graph.arena_bytes();
}
inline uint64_t offset_of(const schema::Tensor& tensor, bool tight) {
  return tight ? tensor.tight_offset().value_or(tensor.offset()) : tensor.offset();
}

/// In either plan.
bool overlap(const schema::Tensor& a, const schema::Tensor& b);
/// In both plans.
bool start_together(const schema::Tensor& a, const schema::Tensor& b);

inline bool is_cache(const schema::State& state) { return state.next() == state.current(); }

/// At least 1.
size_t graph_count(std::span<const std::byte> bytes);
/// Empty if the graph does not lie before the weights. The header must have been verified.
std::span<const std::byte> graph_bytes(std::span<const std::byte> bytes, size_t index);
/// For a file that has passed verify(). The error lists the names that exist.
Result<size_t> find_graph(std::span<const std::byte> bytes, std::string_view name);

/// One graph of a file. Its accessors trust their indices, so it is for a file that has passed
/// verify().
class File {
 public:
  explicit File(std::span<const std::byte> bytes, size_t graph = 0);

  const schema::Graph& graph() const { return *graph_; }
  size_t tensor_count() const { return graph_->tensors()->size(); }
  size_t node_count() const { return graph_->nodes()->size(); }
  const schema::Node& node(size_t index) const { return *graph_->nodes()->Get(index); }
  const schema::Expression& expression(size_t index) const {
    return *graph_->expressions()->Get(index);
  }

  bool is_constant(size_t operand) const { return operand >= tensor_count(); }
  const schema::Tensor& tensor(size_t operand) const { return *graph_->tensors()->Get(operand); }
  const schema::Constant& constant(size_t operand) const {
    return *graph_->constants()->Get(operand - tensor_count());
  }
  const std::byte* data(const schema::Constant& constant) const {
    return weights_ + constant.offset();
  }
  DType dtype(size_t operand) const;
  /// When every dimension is at its maximum.
  Shape largest_shape(size_t operand) const;

  /// The state that counts the tokens in the caches, or null.
  const schema::State* token_count() const;

 private:
  const schema::Graph* graph_;
  const std::byte* weights_;
};

}  // namespace rt
