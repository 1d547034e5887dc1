// What torch.export.save writes, as plain data: one flat list of nodes that refer to values by
// name.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "converter/frontends/inputs.h"
#include "converter/frontends/pt2/weights.h"

namespace rt::converter::pt2 {

struct Argument {
  /// A Name is that of a tensor, or of a number that the graph computes. An Opaque argument,
  /// such as a device, has a value that no lowering needs.
  enum class Kind { None, Name, Integer, Real, Text, List, Opaque, Complex };
  Kind kind = Kind::None;
  /// Truth values and enumerations are integers too.
  int64_t integer = 0;
  double real = 0;
  std::string text;
  /// Of a List, or the two parts of a Complex.
  std::vector<Argument> items;
};

/// A graph that a branch or a loop runs.
struct Block {
  /// Its part of Program::nodes, which follows the node that runs it.
  size_t first = 0, end = 0;
  std::vector<Argument> parameters, results;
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
  /// One for each argument that is a graph.
  std::vector<Block> blocks;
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

/// Inlines the blocks that only switch gradients or autocast.
Program read_program(const Archive& archive);

}  // namespace rt::converter::pt2
