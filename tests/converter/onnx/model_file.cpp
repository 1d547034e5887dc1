#include "tests/converter/onnx/model_file.h"

#include <unistd.h>

#include <fstream>

#include "converter/error.h"
#include "converter/ir/evaluate.h"

namespace rt::converter::test {
namespace {

namespace fs = std::filesystem;

std::string varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

Fields field(int number, int64_t value) { return varint(number << 3) + varint(value); }

Fields field(int number, const std::string& bytes) {
  return varint(number << 3 | 2) + varint(bytes.size()) + bytes;
}

template <class T>
Fields repeated(int number, const std::vector<T>& values) {
  Fields fields;
  for (const T& value : values) fields += field(number, value);
  return fields;
}

Fields attribute(const std::string& name, int type, const Fields& value) {
  return field(5, field(1, name) + field(20, type) + value);
}

Fields initializer(const std::string& name, Element type, const Integers& shape,
                   const Fields& data) {
  return field(5, repeated(1, shape) + field(2, static_cast<int>(type)) + field(8, name) + data);
}

std::string node_message(const NodeSpec& spec) {
  return repeated(1, spec.inputs) + repeated(2, spec.outputs) + field(4, spec.op) + spec.rest;
}

}  // namespace

Fields named(const std::string& name) { return field(3, name); }
Fields in_domain(const std::string& domain) { return field(7, domain); }

Fields integer(const std::string& name, int64_t value) {
  return attribute(name, 2, field(3, value));
}

Fields integers(const std::string& name, const Integers& values) {
  return attribute(name, 7, repeated(8, values));
}

Fields real(const std::string& name, float value) {
  return attribute(name, 1, varint(2 << 3 | 5) + bytes_of({value}));
}

Fields text(const std::string& name, const std::string& value) {
  return attribute(name, 3, field(4, value));
}

Fields subgraph(const std::string& name, const Fields& graph) {
  return attribute(name, 5, field(6, graph));
}

Fields reference(const std::string& name, const std::string& outer) {
  return attribute(name, 1, field(21, outer));
}

Fields node(const NodeSpec& spec) { return field(1, node_message(spec)); }

Fields input(const std::string& name, const std::vector<Axis>& shape, Element type) {
  Fields axes;
  for (const Axis& axis : shape) {
    const int* size = std::get_if<int>(&axis);
    axes += field(1, size != nullptr ? field(1, *size) : field(2, std::get<std::string>(axis)));
  }
  const Fields tensor_type = field(1, static_cast<int>(type)) + field(2, axes);
  return field(11, field(1, name) + field(2, field(1, tensor_type)));
}

Fields output(const std::string& name) { return field(12, field(1, name)); }

Fields floats(const std::string& name, const Integers& shape, const Floats& values) {
  return initializer(name, Element::Float, shape, field(9, bytes_of(values)));
}

Fields int64s(const std::string& name, const Integers& values) {
  return initializer(name, Element::Int64, {std::ssize(values)}, repeated(7, values));
}

Fields external_floats(const std::string& name, const Integers& shape,
                       const std::map<std::string, std::string>& entries) {
  Fields data = field(14, 1);
  for (const auto& [key, value] : entries) data += field(13, field(1, key) + field(2, value));
  return initializer(name, Element::Float, shape, data);
}

Fields model(const Fields& graph, int opset) {
  return field(1, 8) + field(7, graph) + field(8, field(2, opset)) +
         field(8, field(1, "local") + field(2, 1));
}

Fields function(const std::string& name, const std::vector<NodeSpec>& nodes) {
  Fields fields = field(1, name) + field(4, "x") + field(5, "y") + field(10, "local");
  for (const NodeSpec& spec : nodes) fields += field(7, node_message(spec));
  return field(25, fields);
}

Folder::Folder() : path_(fs::temp_directory_path() / fmt::format("rt_onnx_test_{}", ::getpid())) {
  fs::create_directories(path_ / "model");
}

Folder::~Folder() {
  std::error_code error;
  fs::remove_all(path_, error);
}

fs::path Folder::write(const std::string& name, const std::string& bytes) const {
  fs::path path = path_ / "model" / name;
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

std::unique_ptr<Graph> Folder::import(const Fields& file, const InputOptions& options) const {
  return import_model(write("model.onnx", file), options);
}

std::string Folder::refusal(const Fields& file, const InputOptions& options) const {
  try {
    import(file, options);
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

std::string bytes_of(const Floats& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)};
}

Floats elements_of(const Graph& graph, size_t output) {
  const Constant* constant = graph.outputs.at(output).value.constant();
  if (constant == nullptr) fail("output {} is not a constant", output);
  const Constant real = converted(*constant, DType::Float32);
  return {real.as<float>().begin(), real.as<float>().end()};
}

}  // namespace rt::converter::test
