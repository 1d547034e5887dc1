#include "converter/frontends/onnx/model.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl.h>

#include <fstream>

#include "converter/error.h"
#include "converter/frontends/onnx/framing.h"
#include "converter/frontends/onnx/onnx.pb.h"
#include "converter/frontends/onnx/order.h"
#include "converter/limits.h"

namespace rt::converter::onnx {
namespace {

template <class T>
using Repeated = google::protobuf::RepeatedPtrField<T>;

constexpr int kFloatAttribute = 1;
constexpr int kIntAttribute = 2;
constexpr int kStringAttribute = 3;
constexpr int kExternalLocation = 1;

Body read_body(proto::Graph& graph);

std::string read_domain(const std::string& domain) { return domain == "ai.onnx" ? "" : domain; }

/// A typed field holds each narrow element, or each byte of packed ones, in a wider number.
template <class T>
void append_low_bytes(std::string& bytes, const google::protobuf::RepeatedField<T>& numbers,
                      size_t width) {
  for (const T& number : numbers) {
    bytes.append(reinterpret_cast<const char*>(&number), std::min(width, sizeof(T)));
  }
}

/// Takes the bytes out of the message, so that the weights are not held twice.
Tensor read_tensor(proto::Tensor& message) {
  Tensor tensor = {.name = message.name(),
                   .type = static_cast<ElementType>(message.data_type()),
                   .shape = {message.dims().begin(), message.dims().end()},
                   .bytes = std::move(*message.mutable_raw_data())};
  if (message.data_location() == kExternalLocation) {
    tensor.external["location"] = "";
    for (const proto::Entry& entry : message.external_data()) {
      tensor.external[entry.key()] = entry.value();
    }
  } else if (tensor.bytes.empty()) {
    const size_t width = (bits_of(tensor.type) + 7) / 8;
    append_low_bytes(tensor.bytes, message.float_data(), width);
    append_low_bytes(tensor.bytes, message.double_data(), width);
    append_low_bytes(tensor.bytes, message.int32_data(), width);
    append_low_bytes(tensor.bytes, message.int64_data(), width);
    append_low_bytes(tensor.bytes, message.uint64_data(), width);
    // A zero byte ends each string.
    for (const std::string& text : message.string_data()) (tensor.bytes += text) += '\0';
  }
  return tensor;
}

AttributeMap read_attributes(Repeated<proto::Attribute>& messages) {
  AttributeMap attributes;
  for (proto::Attribute& message : messages) {
    Attribute& attribute = attributes[message.name()];
    attribute.reference = message.ref_attr_name();
    attribute.ints.assign(message.ints().begin(), message.ints().end());
    attribute.floats.assign(message.floats().begin(), message.floats().end());
    attribute.strings.assign(message.strings().begin(), message.strings().end());
    // Old writers leave out the type, and proto3 writers leave out a value of zero.
    const auto holds = [&](int type, bool present) {
      return message.type() == type || (message.type() == 0 && present);
    };
    if (holds(kIntAttribute, message.has_i())) attribute.ints = {message.i()};
    if (holds(kFloatAttribute, message.has_f())) attribute.floats = {message.f()};
    if (holds(kStringAttribute, message.has_s())) attribute.strings = {message.s()};
    if (message.has_t()) attribute.tensor = read_tensor(*message.mutable_t());
    if (message.has_g()) attribute.body = std::make_shared<Body>(read_body(*message.mutable_g()));
  }
  return attributes;
}

void read_nodes(Repeated<proto::Node>& messages, Body& body) {
  for (proto::Node& message : messages) {
    const bool unnamed = message.name().empty() && message.output_size() > 0;
    body.nodes.push_back(
        {.name = unnamed ? message.output(0) : message.name(),
         .op = {read_domain(message.domain()), message.op_type(), message.overload()},
         .inputs = {message.input().begin(), message.input().end()},
         .outputs = {message.output().begin(), message.output().end()},
         .attributes = read_attributes(*message.mutable_attribute())});
  }
  order_nodes(body);
}

DeclaredAxis read_axis(const proto::Dimension& dimension) {
  if (dimension.has_dim_value() && dimension.dim_value() >= 0) return {dimension.dim_value()};
  // Some exporters give every free axis the same stand-in, which does not make their sizes equal.
  const std::string& name = dimension.dim_param();
  const bool stand_in = name == "?" || name == "*" || name == "None" || name == "-1";
  return {.name = stand_in ? "" : name};
}

ValueInfo read_value_info(const proto::ValueInfo& message) {
  const proto::TensorType& type = message.type().tensor_type();
  ValueInfo info = {message.name(), static_cast<ElementType>(type.elem_type())};
  if (type.has_shape()) {
    info.shape.emplace();
    for (const proto::Dimension& axis : type.shape().dim()) info.shape->push_back(read_axis(axis));
  }
  return info;
}

Body read_body(proto::Graph& graph) {
  if (graph.sparse_initializer_size() > 0) {
    fail("sparse initializers are not supported; export the model with dense weights");
  }
  Body body;
  for (const auto& input : graph.input()) body.inputs.push_back(read_value_info(input));
  for (const auto& output : graph.output()) body.outputs.push_back(read_value_info(output));
  for (auto& tensor : *graph.mutable_initializer()) {
    body.initializers.push_back(read_tensor(tensor));
  }
  read_nodes(*graph.mutable_node(), body);
  return body;
}

Opsets read_opsets(const Repeated<proto::OperatorSet>& messages, Opsets opsets) {
  for (const auto& message : messages) opsets[read_domain(message.domain())] = message.version();
  return opsets;
}

Function read_function(proto::Function& message, const Opsets& model_opsets) {
  Function function = {.opsets = read_opsets(message.opset_import(), model_opsets),
                       .defaults = read_attributes(*message.mutable_attribute_proto())};
  for (const std::string& name : message.input()) function.body.inputs.push_back({name});
  for (const std::string& name : message.output()) function.body.outputs.push_back({name});
  read_nodes(*message.mutable_node(), function.body);
  return function;
}

proto::Model parse(const std::filesystem::path& path) {
  check_framing(path);
  std::ifstream file(path, std::ios::binary);
  google::protobuf::io::IstreamInputStream bytes(&file);
  google::protobuf::io::CodedInputStream fields(&bytes);
  // A subgraph lies three messages below its graph, and a dimension five below that.
  fields.SetRecursionLimit(3 * limits().nesting + 8);
  proto::Model message;
  if (!message.ParseFromCodedStream(&fields)) refuse_damaged(path, "a field of it is malformed");
  // The opsets follow the graph, so their absence shows a cut that fell between two fields.
  if (!message.has_graph()) refuse_damaged(path, "it has no graph");
  if (message.opset_import_size() == 0) refuse_damaged(path, "it has no opset");
  return message;
}

}  // namespace

Model read_model(const std::filesystem::path& path) {
  proto::Model message = parse(path);
  Model model = {.path = path,
                 .body = read_body(*message.mutable_graph()),
                 .opsets = read_opsets(message.opset_import(), {})};
  for (proto::Function& function : *message.mutable_functions()) {
    model.functions[{read_domain(function.domain()), function.name(), function.overload()}] =
        read_function(function, model.opsets);
  }
  for (const auto& entry : message.metadata_props()) model.metadata[entry.key()] = entry.value();
  return model;
}

}  // namespace rt::converter::onnx
