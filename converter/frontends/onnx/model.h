// An ONNX file as plain structures. Only model.cpp knows of protobuf.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "converter/frontends/inputs.h"
#include "converter/frontends/onnx/tensor.h"

namespace rt::converter::onnx {

struct Body;

/// A single number or text is held as a list of one.
struct Attribute {
  std::vector<int64_t> ints;
  std::vector<float> floats;
  std::vector<std::string> strings;
  std::optional<Tensor> tensor;
  std::shared_ptr<const Body> body;
  /// Inside a function: the attribute of the call that this one stands for.
  std::string reference;
};
using AttributeMap = std::map<std::string, Attribute, std::less<>>;

/// The default domain is the empty text.
struct OperatorId {
  std::string domain, name, overload;
  friend auto operator<=>(const OperatorId&, const OperatorId&) = default;
};

struct SourceNode {
  /// Its own, or else that of its first output.
  std::string name;
  OperatorId op;
  /// An empty name marks an absent operand.
  std::vector<std::string> inputs, outputs;
  AttributeMap attributes;
};

struct ValueInfo {
  std::string name;
  /// Undefined for anything but a tensor.
  ElementType type = ElementType::Undefined;
  std::optional<std::vector<DeclaredAxis>> shape;
};

/// The main graph, a branch, or the inside of a function.
struct Body {
  std::vector<ValueInfo> inputs, outputs;
  std::vector<Tensor> initializers;
  /// Only those that the outputs depend on, each after its inputs.
  std::vector<SourceNode> nodes;
};

/// The version of each domain.
using Opsets = std::map<std::string, int64_t>;

struct Function {
  Body body;
  Opsets opsets;
  AttributeMap defaults;
};

struct Model {
  std::filesystem::path path;
  Body body;
  Opsets opsets;
  std::map<OperatorId, Function> functions;
  std::map<std::string, std::string> metadata;
};

Model read_model(const std::filesystem::path& path);

}  // namespace rt::converter::onnx
