// Converts ONNX files. The mutator parses a model, changes its numbers, operators, attributes and
// wiring, and writes it again; crossing two models feeds one into the other.
#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "converter/frontends/onnx/onnx.pb.h"
#include "converter/frontends/onnx/operators.h"
#include "tests/fuzz/convert_file.h"
#include "tests/fuzz/dice.h"

namespace rt::fuzz {
namespace {

namespace onnx = converter::onnx;
namespace proto = onnx::proto;
using onnx::ElementType;

constexpr const char* kDataFile = "weights";
constexpr int kElementTypes = 28;
constexpr int kLatestOpset = 30;

/// Lets `edit` work on a repeated field as on a vector.
template <class Field, class Edit>
void as_vector(Field& field, Edit edit) {
  std::vector<typename Field::value_type> list(field.begin(), field.end());
  edit(list);
  field = {list.begin(), list.end()};
}

size_t width_of(int type) { return std::max(onnx::bits_of(ElementType(type)) / 8, 1); }

void add_subgraph(proto::Node& node, const char* name, const proto::Graph& graph) {
  proto::Attribute& attribute = *node.add_attribute();
  attribute.set_name(name);
  *attribute.mutable_g() = graph;
}

class Mutator {
 public:
  Mutator(proto::Model& model, Dice& dice)
      : model_(model), main_(*model.mutable_graph()), dice_(dice) {
    collect(main_);
    for (proto::Function& function : *model.mutable_functions()) {
      for (proto::Node& node : *function.mutable_node()) collect(node);
    }
  }

  /// Makes one change. The next needs a new Mutator.
  void mutate() {
    const int kind = dice_.below(32);
    if (nodes_.empty() || kind < 2) return append_node();
    if (kind < 9 && !tensors_.empty()) return change_tensor(*dice_.pick(tensors_));
    if (kind < 14 && main_.input_size() > 0) {
      return change_input(dice_.pick(*main_.mutable_input()));
    }
    proto::Node& node = *dice_.pick(nodes_);
    if (kind < 22 && node.attribute_size() > 0) {
      return change_attribute(dice_.pick(*node.mutable_attribute()));
    }
    switch (dice_.below(12)) {
      case 0: return change_operator(node);
      case 1: return change_outputs(node);
      case 2: return change_opset();
      case 3: return dice_.one_in(2) ? wrap_in_function(node) : wrap_in_subgraph(node);
      case 4: return make_weight_an_input();
      case 5: return make_inputs_weights();
      case 6:
      case 7: return node.add_input(new_weight().name());
      default: return rewire(node);
    }
  }

  /// Takes over the graph of another model, or the attributes of one of its nodes.
  void cross(proto::Model& other) {
    const Mutator donor(other, dice_);
    if (nodes_.empty() || donor.nodes_.empty()) return;
    if (dice_.one_in(3)) {
      dice_.pick(nodes_)->mutable_attribute()->MergeFrom(dice_.pick(donor.nodes_)->attribute());
      return;
    }
    // The other's first input becomes this model's first output.
    proto::Graph& graph = *other.mutable_graph();
    if (graph.input_size() == 0 || main_.output_size() == 0) return;
    const std::string fed = graph.input(0).name();
    const std::string suffix = new_name();
    const auto rename = [&](std::string& name) {
      if (!name.empty()) name = name == fed ? main_.output(0).name() : name + suffix;
    };
    graph.mutable_input()->DeleteSubrange(0, 1);
    for (proto::Node* node : donor.nodes_) {
      for (std::string& name : *node->mutable_input()) rename(name);
      for (std::string& name : *node->mutable_output()) rename(name);
    }
    for (proto::Tensor* tensor : donor.tensors_) rename(*tensor->mutable_name());
    for (proto::ValueInfo& port : *graph.mutable_input()) rename(*port.mutable_name());
    for (proto::ValueInfo& port : *graph.mutable_output()) rename(*port.mutable_name());
    main_.clear_output();
    main_.MergeFrom(graph);
    for (const proto::OperatorSet& opset : other.opset_import()) import(opset.domain());
  }

 private:
  void collect(proto::Graph& graph) {
    for (const proto::ValueInfo& input : graph.input()) names_.push_back(input.name());
    for (proto::Tensor& tensor : *graph.mutable_initializer()) {
      tensors_.push_back(&tensor);
      names_.push_back(tensor.name());
    }
    for (proto::Node& node : *graph.mutable_node()) collect(node);
  }

  void collect(proto::Node& node) {
    nodes_.push_back(&node);
    names_.insert(names_.end(), node.output().begin(), node.output().end());
    for (proto::Attribute& attribute : *node.mutable_attribute()) {
      if (attribute.has_t()) tensors_.push_back(attribute.mutable_t());
      if (attribute.has_g()) collect(*attribute.mutable_g());
    }
  }

  std::string new_name() { return "n" + std::to_string(dice_.below(1000)); }

  void import(const std::string& domain) {
    if (std::ranges::count(model_.opset_import(), domain, &proto::OperatorSet::domain) > 0) return;
    proto::OperatorSet& opset = *model_.add_opset_import();
    opset.set_domain(domain);
    opset.set_version(1);
  }

  void change_opset() {
    if (model_.opset_import_size() == 0) import("");
    dice_.pick(*model_.mutable_opset_import()).set_version(dice_.below(kLatestOpset + 1));
  }

  // Tensors

  static void fit(proto::Tensor& tensor) {
    refill(*tensor.mutable_raw_data(),
           small_byte_count(tensor.dims(), width_of(tensor.data_type())));
  }

  void change_elements(proto::Tensor& tensor) {
    dice_.edit_elements(std::as_writable_bytes(std::span(*tensor.mutable_raw_data())),
                        width_of(tensor.data_type()),
                        ElementType(tensor.data_type()) == ElementType::Float);
  }

  void change_tensor(proto::Tensor& tensor) {
    const int kind = dice_.below(24);
    if (kind == 0) return make_external(tensor);
    if (kind > 8) return change_elements(tensor);
    if (kind < 3) {
      tensor.set_data_type(dice_.below(kElementTypes));
    } else {
      as_vector(*tensor.mutable_dims(), [&](auto& shape) { dice_.edit_integers(shape); });
    }
    if (!dice_.one_in(16)) fit(tensor);
  }

  void make_external(proto::Tensor& tensor) {
    const auto add = [&](const char* key, const std::string& value) {
      proto::Entry& entry = *tensor.add_external_data();
      entry.set_key(key);
      entry.set_value(value);
    };
    tensor.set_data_location(1);
    add("location", kDataFile);
    add(dice_.one_in(4) ? "length" : "offset", std::to_string(dice_.integer()));
  }

  proto::Tensor& new_weight() {
    proto::Tensor& tensor = *main_.add_initializer();
    tensor.set_name(new_name());
    tensor.set_data_type(
        static_cast<int>(dice_.one_in(3) ? ElementType::Float : ElementType::Int64));
    if (!dice_.one_in(3)) tensor.add_dims(dice_.below(5));
    fit(tensor);
    for (int i = 0; i < 3; ++i) change_elements(tensor);
    return tensor;
  }

  // Inputs

  void change_input(proto::ValueInfo& input) {
    proto::TensorType& type = *input.mutable_type()->mutable_tensor_type();
    if (dice_.one_in(6)) return type.set_elem_type(dice_.below(kElementTypes));
    as_vector(*type.mutable_shape()->mutable_dim(), [&](auto& shape) {
      dice_.edit(shape, [&](const proto::Dimension& old) {
        proto::Dimension axis;
        if (dice_.one_in(3)) {
          axis.set_dim_param(dice_.one_in(2) ? "a" : "b");
        } else {
          axis.set_dim_value(dice_.integer(old.dim_value()));
        }
        return axis;
      });
    });
  }

  /// The converter then runs the operators, to fold them.
  void make_inputs_weights() {
    for (const proto::ValueInfo& input : main_.input()) {
      if (dice_.one_in(4)) continue;
      proto::Tensor& tensor = *main_.add_initializer();
      tensor.set_name(input.name());
      tensor.set_data_type(input.type().tensor_type().elem_type());
      for (const auto& axis : input.type().tensor_type().shape().dim()) {
        tensor.add_dims(axis.dim_value());
      }
      fit(tensor);
      change_elements(tensor);
    }
  }

  void make_weight_an_input() {
    if (main_.initializer_size() == 0) return;
    const int index = dice_.below(main_.initializer_size());
    const proto::Tensor& tensor = main_.initializer(index);
    proto::ValueInfo& input = *main_.add_input();
    input.set_name(tensor.name());
    proto::TensorType& type = *input.mutable_type()->mutable_tensor_type();
    type.set_elem_type(tensor.data_type());
    proto::Shape& shape = *type.mutable_shape();
    for (const int64_t size : tensor.dims()) shape.add_dim()->set_dim_value(size);
    main_.mutable_initializer()->DeleteSubrange(index, 1);
  }

  // Nodes

  void change_attribute(proto::Attribute& attribute) {
    if (dice_.one_in(16)) return attribute.Clear();
    if (dice_.one_in(64)) return attribute.set_ref_attr_name(attribute.name());
    if (attribute.has_i()) attribute.set_i(dice_.integer(attribute.i()));
    if (attribute.has_f()) attribute.set_f(dice_.real());
    if (attribute.has_s()) change_text(*attribute.mutable_s());
    if (attribute.strings_size() > 0) change_text(dice_.pick(*attribute.mutable_strings()));
    if (attribute.ints_size() > 0) {
      as_vector(*attribute.mutable_ints(), [&](auto& list) { dice_.edit_integers(list); });
    }
    if (attribute.floats_size() > 0) {
      as_vector(*attribute.mutable_floats(),
                [&](auto& list) { dice_.edit(list, [&](float) { return dice_.real(); }); });
    }
  }

  /// libFuzzer knows the words that the converter has compared with.
  static void change_text(std::string& text) {
    const size_t size = text.size();
    text.resize(size + 16);
    text.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(text.data()), size, text.size()));
  }

  void change_operator(proto::Node& node) {
    node.set_domain(dice_.one_in(4) ? "com.microsoft" : "");
    const std::vector<std::string_view> names = onnx::operator_names(node.domain());
    node.set_op_type(std::string(dice_.pick(names)));
    import(node.domain());
  }

  void rewire(proto::Node& node) {
    as_vector(*node.mutable_input(), [&](auto& inputs) {
      dice_.edit(inputs, [&](const std::string&) {
        return dice_.one_in(3) ? new_weight().name() : dice_.pick(names_);
      });
    });
  }

  void change_outputs(proto::Node& node) {
    if (dice_.one_in(2)) node.add_output(new_name());
    if (dice_.one_in(4)) main_.clear_output();
    const bool own = node.output_size() > 0 && !dice_.one_in(4);
    main_.add_output()->set_name(own ? *node.output().rbegin() : dice_.pick(names_));
  }

  /// Puts a node after one of the outputs.
  void append_node() {
    if (main_.output_size() == 0) main_.add_output()->set_name(dice_.pick(names_));
    proto::ValueInfo& output = dice_.pick(*main_.mutable_output());
    proto::Node& node = *main_.add_node();
    change_operator(node);
    node.add_input(output.name());
    for (int i = dice_.below(3); i > 0; --i) {
      node.add_input(dice_.one_in(2) ? new_weight().name() : dice_.pick(names_));
    }
    node.add_output(new_name());
    output.Clear();
    output.set_name(node.output(0));
  }

  /// There are few names, so functions come to call each other and themselves.
  void wrap_in_function(proto::Node& node) {
    proto::Function& function = *model_.add_functions();
    function.set_domain("local");
    function.set_name(dice_.one_in(2) ? "F" : "G");
    *function.mutable_input() = node.input();
    *function.mutable_output() = node.output();
    *function.add_node() = node;
    node.set_domain(function.domain());
    node.set_op_type(function.name());
  }

  /// A branch or a loop is left to the runtime if a value that the model computes steers it.
  void wrap_in_subgraph(proto::Node& node) {
    proto::Graph body;
    const proto::Node& inner = *body.add_node() = node;
    node.Clear();
    *node.mutable_output() = inner.output();
    node.add_input(dice_.one_in(3) ? new_weight().name() : dice_.pick(names_));
    const bool loops = dice_.one_in(2);
    if (loops) {
      body.add_input()->set_name("round");
      body.add_input()->set_name("more");
      body.add_output()->set_name("more");
    }
    // The node's first result is then its first operand in the next trip.
    if (loops && inner.input_size() > 0 && dice_.one_in(2)) {
      node.add_input("");
      node.add_input(inner.input(0));
      body.add_input()->set_name(inner.input(0));
    }
    for (const std::string& name : node.output()) body.add_output()->set_name(name);
    node.set_op_type(loops ? "Loop" : "If");
    add_subgraph(node, loops ? "body" : "then_branch", body);
    if (!loops) add_subgraph(node, "else_branch", body);
  }

  proto::Model& model_;
  proto::Graph& main_;
  Dice& dice_;
  std::vector<proto::Node*> nodes_;
  std::vector<proto::Tensor*> tensors_;
  /// The empty one stands for an absent operand.
  std::vector<std::string> names_ = {""};
};

bool parse(proto::Model& model, const uint8_t* data, size_t size) {
  return model.ParseFromArray(data, static_cast<int>(size));
}

/// Gives 0 if the model does not fit.
size_t serialize(proto::Model& model, uint8_t* data, size_t max_size) {
  // The file is known by its first field, the IR version, which onnx.proto leaves out.
  model.mutable_unknown_fields()->clear();
  const std::string bytes = "\x08\x0A" + model.SerializeAsString();
  if (bytes.size() > max_size) return 0;
  std::ranges::copy(bytes, data);
  return bytes.size();
}

void write_data_file() {
  std::vector<uint8_t> bytes(4096);
  for (size_t i = 0; i < bytes.size(); i += 8) bytes[i] = i / 8 % 4;
  write_scratch_file(kDataFile, bytes);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are libFuzzer's
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  write_data_file();
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  Dice dice(seed);
  proto::Model model;
  if (dice.one_in(12) || !parse(model, data, size)) return LLVMFuzzerMutate(data, size, max_size);
  do {
    Mutator(model, dice).mutate();
  } while (dice.one_in(3));
  return serialize(model, data, max_size);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* data, size_t size,
                                            const uint8_t* other_data, size_t other_size,
                                            uint8_t* out, size_t max_size, unsigned seed) {
  Dice dice(seed);
  proto::Model model;
  proto::Model other;
  if (!dice.one_in(3) || !parse(model, data, size) || !parse(other, other_data, other_size)) {
    return 0;
  }
  Mutator(model, dice).cross(other);
  return serialize(model, out, max_size);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  converter::Options options;
  if (size % 3 == 0) options.quantize.mode = converter::QuantizeMode::None;
  if (size % 2 == 0 && text.find("GroupQueryAttention") != text.npos) options.inputs.context = 16;
  convert_file(write_scratch_file("model.onnx", {data, size}), options);
  return 0;
}
// NOLINTEND(readability-identifier-naming)

}  // namespace rt::fuzz
