// Writes small ONNX files. It spells out the wire format with the field numbers of the standard's
// onnx.proto, and so shares nothing with the reader.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "converter/frontends/frontend.h"

namespace rt::converter::test {

/// Serialized fields. Joining two of them gives the fields of both.
using Fields = std::string;
using Names = std::vector<std::string>;
using Integers = std::vector<int64_t>;
using Floats = std::vector<float>;

// Fields of a node

Fields named(const std::string& name);
Fields in_domain(const std::string& domain);
Fields integer(const std::string& name, int64_t value);
Fields integers(const std::string& name, const Integers& values);
Fields real(const std::string& name, float value);
Fields text(const std::string& name, const std::string& value);
Fields subgraph(const std::string& name, const Fields& graph);
/// Inside a function: stands for the attribute `outer` of the call.
Fields reference(const std::string& name, const std::string& outer);

// Fields of a graph

/// A size, or the name of a free dimension.
using Axis = std::variant<int, std::string>;
enum class Element { Float = 1, Int64 = 7, Bool = 9 };

struct NodeSpec {
  std::string op;
  Names inputs;
  Fields rest;
  Names outputs = {"y"};
};
Fields node(const NodeSpec& spec);
Fields input(const std::string& name, const std::vector<Axis>& shape,
             Element type = Element::Float);
Fields output(const std::string& name);
Fields floats(const std::string& name, const Integers& shape, const Floats& values);
Fields int64s(const std::string& name, const Integers& values);
Fields external_floats(const std::string& name, const Integers& shape,
                       const std::map<std::string, std::string>& entries);

// Fields of a model

/// It imports the default domain and the domain "local".
Fields model(const Fields& graph, int opset = 18);
/// From x to y, in the domain "local".
Fields function(const std::string& name, const std::vector<NodeSpec>& nodes);

/// A temporary folder to import from.
class Folder {
 public:
  Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  std::filesystem::path write(const std::string& name, const std::string& bytes) const;
  std::unique_ptr<Graph> import(const Fields& file, const InputOptions& options = {}) const;
  /// Empty if the file is accepted.
  std::string refusal(const Fields& file, const InputOptions& options = {}) const;

 private:
  std::filesystem::path path_;
};

std::string bytes_of(const Floats& values);
/// The elements of an output that folded to a constant.
Floats elements_of(const Graph& graph, size_t output = 0);

}  // namespace rt::converter::test

#define CHECK_MENTIONS(message, part)                          \
  do {                                                         \
    const std::string& said = (message);                       \
    CHECK_MESSAGE(said.find(part) != std::string::npos, said); \
  } while (false)
