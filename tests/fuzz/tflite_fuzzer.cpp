// Converts TFLite files. The mutator unpacks a model, changes its tensors, operators and wiring,
// and packs it again; crossing two models feeds one into the other.
#include <memory>
#include <vector>

#include "converter/frontends/tflite/operators.h"
#include "tests/fuzz/convert_file.h"
#include "tests/fuzz/dice.h"

namespace rt::fuzz {
namespace {

namespace file = converter::tflite::file;
using file::TensorType;

size_t width_of(TensorType type) {
  using enum TensorType;
  switch (type) {
    case INT64:
    case UINT64:
    case FLOAT64:
    case COMPLEX64: return 8;
    case FLOAT32:
    case INT32:
    case UINT32: return 4;
    case FLOAT16:
    case BFLOAT16:
    case INT16:
    case UINT16: return 2;
    default: return 1;
  }
}

template <class T>
T& add(std::vector<std::unique_ptr<T>>& list) {
  return *list.emplace_back(std::make_unique<T>());
}

template <class List>
int last_index(const List& list) {
  return static_cast<int>(list.size()) - 1;
}

/// Moves the elements of `from` to the end of `to`.
template <class List>
void append(List& to, List& from) {
  std::ranges::move(from, std::back_inserter(to));
}

class Mutator {
 public:
  /// The model must have a subgraph.
  Mutator(file::ModelT& model, Dice& dice)
      : model_(model), graph_(*dice.pick(model.subgraphs)), dice_(dice) {}

  void mutate() {
    const int kind = dice_.below(32);
    if (graph_.tensors.empty() || graph_.operators.empty() || kind < 2) return append_node();
    if (kind < 20) return change_tensor(*dice_.pick(graph_.tensors));
    file::OperatorT& node = *dice_.pick(graph_.operators);
    switch (dice_.below(12)) {
      case 0: return change_operator(node);
      case 1: return rewire(node.outputs);
      case 2: return rewire(dice_.one_in(2) ? graph_.outputs : graph_.inputs);
      case 3: return make_inputs_weights();
      case 4: return make_weight_an_input();
      case 5: return change_custom_options(node);
      case 6: return node.inputs.push_back(new_weight());
      default: return rewire(node.inputs);
    }
  }

  /// Appends the first subgraph of another model, with its first input tied to an output.
  void cross(file::ModelT& other) {
    file::SubGraphT& donor = *other.subgraphs.front();
    if (donor.inputs.empty() || graph_.outputs.empty()) return;
    const int fed = donor.inputs.front();
    donor.inputs.erase(donor.inputs.begin());
    const auto renumber = [&](std::vector<int>& tensors) {
      for (int& tensor : tensors) {
        if (tensor < 0 || tensor >= std::ssize(donor.tensors)) continue;
        tensor =
            tensor == fed ? graph_.outputs[0] : tensor + static_cast<int>(graph_.tensors.size());
      }
    };
    for (const auto& node : donor.operators) {
      node->opcode_index += model_.operator_codes.size();
      renumber(node->inputs);
      renumber(node->outputs);
    }
    for (const auto& tensor : donor.tensors) {
      tensor->buffer += model_.buffers.size();
      tensor->name += std::to_string(graph_.tensors.size());
    }
    renumber(donor.inputs);
    renumber(donor.outputs);
    graph_.outputs = donor.outputs;
    append(graph_.inputs, donor.inputs);
    append(graph_.operators, donor.operators);
    append(graph_.tensors, donor.tensors);
    append(model_.operator_codes, other.operator_codes);
    append(model_.buffers, other.buffers);
  }

 private:
  // Tensors

  /// Null unless the tensor is a weight.
  std::vector<uint8_t>* elements_of(const file::TensorT& tensor) {
    const bool has = tensor.buffer > 0 && tensor.buffer < model_.buffers.size();
    return has ? &model_.buffers[tensor.buffer]->data : nullptr;
  }

  void fit(const file::TensorT& tensor) {
    if (auto* bytes = elements_of(tensor)) {
      refill(*bytes, small_byte_count(tensor.shape, width_of(tensor.type)));
    }
  }

  void change_elements(const file::TensorT& tensor) {
    dice_.edit_elements(std::as_writable_bytes(std::span(*elements_of(tensor))),
                        width_of(tensor.type), tensor.type == TensorType::FLOAT32);
  }

  void change_tensor(file::TensorT& tensor) {
    if (elements_of(tensor) != nullptr && dice_.one_in(2)) return change_elements(tensor);
    switch (dice_.below(8)) {
      case 0: tensor.type = TensorType(dice_.below(static_cast<int>(TensorType::MAX) + 1)); break;
      case 1:
      case 2: change_quantization(tensor); break;
      case 3:
        tensor.shape_signature = tensor.shape;
        dice_.edit(tensor.shape_signature, [](int) { return -1; });
        break;
      default: dice_.edit_integers(tensor.shape); tensor.shape_signature.clear();
    }
    if (!dice_.one_in(16)) fit(tensor);
  }

  void change_quantization(file::TensorT& tensor) {
    if (!tensor.quantization) {
      tensor.quantization = std::make_unique<file::QuantizationParametersT>();
      tensor.quantization->scale = {0.5F};
      if (tensor.type == TensorType::FLOAT32) tensor.type = TensorType::INT8;
    }
    file::QuantizationParametersT& parameters = *tensor.quantization;
    switch (dice_.below(6)) {
      case 0: parameters.quantized_dimension = static_cast<int>(dice_.integer()); break;
      case 1:
      case 2: dice_.edit_integers(parameters.zero_point); break;
      default: dice_.edit(parameters.scale, [&](float) { return dice_.real(); });
    }
  }

  void give_elements(file::TensorT& tensor) {
    // The first buffer is always empty.
    if (model_.buffers.empty()) add(model_.buffers);
    add(model_.buffers);
    tensor.buffer = last_index(model_.buffers);
    fit(tensor);
    for (int i = 0; i < 3; ++i) change_elements(tensor);
  }

  int new_tensor(TensorType type) {
    file::TensorT& tensor = add(graph_.tensors);
    tensor.name = "n" + std::to_string(graph_.tensors.size());
    tensor.type = type;
    return last_index(graph_.tensors);
  }

  int new_weight() {
    const int index = new_tensor(dice_.one_in(3) ? TensorType::FLOAT32 : TensorType::INT32);
    if (!dice_.one_in(3)) graph_.tensors[index]->shape = {dice_.below(5)};
    give_elements(*graph_.tensors[index]);
    return index;
  }

  /// The converter then runs the operators, to fold them.
  void make_inputs_weights() {
    std::erase_if(graph_.inputs, [&](int index) {
      if (index < 0 || index >= std::ssize(graph_.tensors) || dice_.one_in(4)) return false;
      give_elements(*graph_.tensors[index]);
      return true;
    });
  }

  void make_weight_an_input() {
    const int index = dice_.below(graph_.tensors.size());
    if (std::exchange(graph_.tensors[index]->buffer, 0) != 0) graph_.inputs.push_back(index);
  }

  // Nodes

  void rewire(std::vector<int>& tensors) {
    dice_.edit(tensors, [&](int) {
      return dice_.one_in(3) ? new_weight() : dice_.below(graph_.tensors.size() + 1) - 1;
    });
  }

  void change_operator(file::OperatorT& node) {
    file::OperatorCodeT& code = add(model_.operator_codes);
    do {
      code.builtin_code =
          file::BuiltinOperator(dice_.below(static_cast<int>(file::BuiltinOperator::MAX) + 1));
    } while (converter::tflite::find_operator(EnumNameBuiltinOperator(code.builtin_code)) ==
             nullptr);
    node.opcode_index = last_index(model_.operator_codes);
  }

  static void change_custom_options(file::OperatorT& node) {
    std::vector<uint8_t>& bytes = node.custom_options;
    if (!bytes.empty()) bytes.resize(LLVMFuzzerMutate(bytes.data(), bytes.size(), bytes.size()));
  }

  /// Puts a node after one of the outputs.
  void append_node() {
    if (graph_.outputs.empty()) graph_.outputs.push_back(new_weight());
    int& output = dice_.pick(graph_.outputs);
    file::OperatorT& node = add(graph_.operators);
    change_operator(node);
    node.inputs = {output};
    for (int i = dice_.below(3); i > 0; --i) node.inputs.push_back(new_weight());
    output = new_tensor(TensorType::FLOAT32);
    node.outputs = {output};
  }

  file::ModelT& model_;
  file::SubGraphT& graph_;
  Dice& dice_;
};

/// Null for bytes that are no model with a subgraph.
std::unique_ptr<file::ModelT> unpack(const uint8_t* data, size_t size) {
  flatbuffers::Verifier verifier(data, size);
  if (!file::VerifyModelBuffer(verifier)) return nullptr;
  std::unique_ptr<file::ModelT> model(file::GetModel(data)->UnPack());
  if (model->subgraphs.empty()) return nullptr;
  // Packing takes the table of a union for granted.
  for (const auto& graph : model->subgraphs) {
    for (const auto& node : graph->operators) {
      if (node->builtin_options.value == nullptr) node->builtin_options.type = {};
      if (node->builtin_options_2.value == nullptr) node->builtin_options_2.type = {};
    }
  }
  return model;
}

/// Gives 0 if the model does not fit.
size_t pack(const file::ModelT& model, uint8_t* data, size_t max_size) {
  flatbuffers::FlatBufferBuilder builder;
  // So that every option is there to be changed.
  builder.ForceDefaults(true);
  file::FinishModelBuffer(builder, file::Model::Pack(builder, &model));
  if (builder.GetSize() > max_size) return 0;
  std::memcpy(data, builder.GetBufferPointer(), builder.GetSize());
  return builder.GetSize();
}

/// Changes a field of some operator's options where it lies, whichever table that is.
void change_option(uint8_t* data, size_t size, Dice& dice) {
  std::vector<const void*> tables;
  for (const file::SubGraph* graph : *file::GetModel(data)->subgraphs()) {
    if (graph->operators() == nullptr) continue;
    for (const file::Operator* node : *graph->operators()) {
      for (const void* table : {node->builtin_options(), node->builtin_options_2()}) {
        if (table != nullptr) tables.push_back(table);
      }
    }
  }
  if (tables.empty()) return;
  const auto* table = static_cast<const flatbuffers::Table*>(dice.pick(tables));
  constexpr int kMostFields = 8;
  std::vector<size_t> places;
  for (flatbuffers::voffset_t i = 0; i < kMostFields; ++i) {
    const uint8_t* field = table->GetAddressOf(flatbuffers::FieldIndexToOffset(i));
    if (field != nullptr) places.push_back(field - data);
  }
  if (places.empty()) return;
  // Fields have one byte or four, and those of one lie together.
  const size_t place = dice.pick(places);
  if (place % 4 != 0 || std::ranges::count(places, place + 1) > 0 || place + 4 > size) {
    data[place] = dice.below(6);
  } else {
    dice.edit_elements(std::as_writable_bytes(std::span(data + place, 4)), 4, dice.one_in(6));
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are libFuzzer's
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  Dice dice(seed);
  const auto model = dice.one_in(12) ? nullptr : unpack(data, size);
  if (!model) return LLVMFuzzerMutate(data, size, max_size);
  const bool options = dice.one_in(4);
  for (bool more = !options; more; more = dice.one_in(3)) Mutator(*model, dice).mutate();
  size = pack(*model, data, max_size);
  if (size > 0 && options) change_option(data, size, dice);
  return size;
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* data, size_t size,
                                            const uint8_t* other_data, size_t other_size,
                                            uint8_t* out, size_t max_size, unsigned seed) {
  Dice dice(seed);
  if (!dice.one_in(3)) return 0;
  const auto model = unpack(data, size);
  const auto other = unpack(other_data, other_size);
  if (!model || !other) return 0;
  Mutator(*model, dice).cross(*other);
  return pack(*model, out, max_size);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  converter::Options options;
  if (size % 3 == 0) options.quantize.mode = converter::QuantizeMode::None;
  convert_file(write_scratch_file("model.tflite", {data, size}), options);
  return 0;
}
// NOLINTEND(readability-identifier-naming)

}  // namespace rt::fuzz
