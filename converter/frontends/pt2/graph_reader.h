#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "converter/frontends/pt2/program.h"

namespace rt::converter::pt2 {

/// The file spells a union as an object with one key.
std::pair<std::string, Json> chosen(const Json& json);

/// Appends the nodes and tensors of a graph to the program.
class GraphReader {
 public:
  /// An inlined graph has names of its own, which get the prefix.
  GraphReader(Program& program, Json ranges, std::string prefix = {})
      : program_(program), ranges_(std::move(ranges)), prefix_(std::move(prefix)) {}

  void read(const Json& graph);
  Argument argument(const Json& json) const;

 private:
  Argument reference(const std::string& name) const;
  Argument literal(const Json& value) const;
  std::vector<Argument> flattened(const Json& list) const;
  void read_node(const Json& json);
  Block read_block(const Json& graph, const std::string& prefix);
  void inline_block(const Json& inputs, const SourceNode& node);
  void alias(const std::string& name, const Argument& value);

  Program& program_;
  Json ranges_;
  std::string prefix_;
  std::map<std::string, Argument> aliases_;
};

}  // namespace rt::converter::pt2
