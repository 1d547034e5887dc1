// The edges of a graph: what the source model declares, under --dim, --shape, --fix and --state.
// Every front end goes through here, so the flags mean the same for every format.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "converter/ir/graph.h"
#include "converter/options.h"

namespace rt::converter {

struct DeclaredAxis {
  /// Absent if the source leaves it free.
  std::optional<int64_t> size;
  /// Free axes of one name have one size. May be empty.
  std::string name;
  /// What the source allows a free axis. The flags override it.
  std::optional<Range> range = std::nullopt;
};

struct DeclaredInput {
  std::string name;
  DType dtype = DType::Float32;
  /// Absent if the source does not even give the rank.
  std::optional<std::vector<DeclaredAxis>> shape;
};

struct DeclaredOutput {
  std::string name;
  Value value;
  /// The source's type, which the port keeps.
  DType dtype = DType::Float32;
};

/// The type in which a graph computes on values of `dtype`: float32 for every float.
DType computed_type(DType dtype);

class Ports {
 public:
  Ports(Graph& graph, const InputOptions& options) : graph_(graph), options_(options) {}

  /// Gives the value of each input, in its computed_type().
  std::vector<Value> declare_inputs(std::vector<DeclaredInput> inputs);
  /// Call it once, after declare_inputs().
  void declare_outputs(const std::vector<DeclaredOutput>& outputs);

 private:
  Graph& graph_;
  const InputOptions& options_;
  /// By the name of the input.
  std::map<std::string, Value> states_;
};

}  // namespace rt::converter
