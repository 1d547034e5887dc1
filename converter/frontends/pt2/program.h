// What torch.export.save writes, as plain data: one flat list of nodes that refer to values by
// name.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "converter/frontends/inputs.h"
#include "converter/frontends/zip_archive.h"

namespace rt::converter::pt2 {

struct Argument {
  /// A Name is that of a tensor, or of a number that the graph computes.
  enum class Kind { None, Name, Integer, Real, Text, List };
  Kind kind = Kind::None;
  /// Truth values and enumerations are integers too.
  int64_t integer = 0;
  double real = 0;
  std::string text;
  std::vector<Argument> items;
};

struct SourceNode {
  std::string name;
  /// The path of the module that ran it, as in "layer1.0.conv1", or else empty.
  std::string module;
  /// Without the overload, as in "aten.add_".
  std::string op;
  /// In the order of the operator's schema. Those left at their defaults are missing.
  std::vector<std::pair<std::string, Argument>> arguments;
  /// With lists flattened. A result that is None has an empty name.
  std::vector<std::string> results;
};

/// What the trace saw of a tensor. Where a number is symbolic, this is the example's.
struct Traced {
  DType dtype = DType::Float32;
  std::vector<int64_t> sizes, strides;
  int64_t offset = 0;
  /// A symbolic axis has no size here.
  std::vector<DeclaredAxis> axes;
};

/// A parameter, a buffer or a constant: a strided view of an entry of the archive.
struct Weight {
  std::string entry;
  Traced layout;
};

struct Output {
  std::string name;
  Argument value;
};

struct Program {
  std::vector<DeclaredInput> inputs;
  std::map<std::string, Weight> weights;
  std::vector<SourceNode> nodes;
  std::vector<Output> outputs;
  /// In a functional graph, the name of the new value of each weight or input that changes.
  std::map<std::string, std::string> mutations;
  std::map<std::string, Traced> tensors;
  /// The names that some node or output reads.
  std::set<std::string> used;
};

/// The type that a number in the file stands for.
DType dtype_from(int64_t code);

/// Inlines the blocks that only switch gradients or autocast.
Program read_program(const ZipArchive& archive, const std::filesystem::path& path);

}  // namespace rt::converter::pt2
