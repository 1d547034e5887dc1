// A .tflite file that has been verified: every index in it names something that exists.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "converter/frontends/tflite/tflite_generated.h"
#include "converter/ir/constant.h"

namespace rt::converter::tflite {

using Tensor = file::TensorT;
using Subgraph = file::SubGraphT;
using SourceNode = file::OperatorT;

class Model {
 public:
  explicit Model(const std::filesystem::path& path);
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;

  /// There is at least one.
  const std::vector<Subgraph>& subgraphs() const { return subgraphs_; }
  /// The builtin operator's name, or that of a custom one.
  const std::string& operator_name(const SourceNode& node) const {
    return operator_names_[node.opcode_index];
  }
  int operator_version(const SourceNode& node) const {
    return operator_versions_[node.opcode_index];
  }
  /// The names of the builtin options that the file sets.
  std::vector<std::string> given_options(const SourceNode& node) const;
  std::span<const std::byte> custom_options(const SourceNode& node) const;
  /// The name and the subgraph of each entry point.
  std::vector<std::pair<std::string, size_t>> signatures() const;

  bool is_constant(const Tensor& tensor) const;
  /// The elements of a constant as they are stored, but dense, and with floats as float32 and 4
  /// bits as 8.
  Constant elements(const Tensor& tensor) const;

 private:
  std::span<const std::byte> flatbuffer() const;
  void require_whole(bool holds, std::string_view fault) const;
  std::span<const std::byte> bytes_at(uint64_t offset, uint64_t size) const;
  std::span<const std::byte> bytes_of_tensor(const Tensor& tensor) const;
  void check_indices(const Subgraph& subgraph) const;
  void give_zeros_a_scale(Subgraph& subgraph) const;

  std::filesystem::path path_;
  std::vector<std::byte> bytes_;
  std::vector<std::span<const std::byte>> buffers_;
  std::vector<std::string> operator_names_;
  std::vector<int> operator_versions_;
  std::vector<Subgraph> subgraphs_;
  /// Unpacking drops the options that the schema lacks, so they are looked for in the file.
  std::unordered_map<const SourceNode*, const file::Operator*> packed_nodes_;
};

/// Refuses a type that a graph cannot hold.
DType dtype_of(const Tensor& tensor);
/// Whether the tensor holds integers that stand for real numbers, by a scale for all or for each
/// channel.
bool is_quantized(const Tensor& tensor);
/// Null unless the tensor has a scale for each block.
const file::BlockwiseQuantizationT* blocks_of(const Tensor& tensor);
/// An operator has no name of its own, and goes by that of its first output.
std::string node_name(const Subgraph& subgraph, const SourceNode& node);

}  // namespace rt::converter::tflite
