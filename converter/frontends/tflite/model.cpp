#include "converter/frontends/tflite/model.h"

#include <algorithm>

#include "converter/error.h"
#include "converter/frontends/inputs.h"
#include "converter/frontends/tflite/options.h"
#include "converter/frontends/tflite/sparse.h"
#include "converter/ir/build.h"
#include "converter/ir/evaluate.h"
#include "converter/limits.h"
#include "runtime/core/ops/table.h"
#include "runtime/files/file.h"

namespace rt::converter::tflite {
namespace {

using file::TensorType;

constexpr uint32_t kSchemaVersion = 3;

/// The parts of a FlatBuffer may be shared, so that a small file unpacks to any size. Writers share
/// little.
constexpr uint64_t kMostGrowth = 64;

template <class T>
uint64_t bytes_of(const flatbuffers::Vector<T>* list) {
  return list != nullptr ? uint64_t{list->size()} * sizeof(T) : 0;
}

template <class T, class Measure>
uint64_t sum(const flatbuffers::Vector<flatbuffers::Offset<T>>* tables, Measure measure) {
  if (tables == nullptr) return 0;
  uint64_t total = 0;
  for (const T* table : *tables) total += measure(*table);
  return total;
}

uint64_t level_bytes(const file::DimensionMetadata& level) {
  const auto values = [](const auto* list) {
    return list != nullptr ? bytes_of(list->values()) : 0;
  };
  return sizeof(file::DimensionMetadataT) + values(level.array_segments_as_Int32Vector()) +
         values(level.array_segments_as_Uint16Vector()) +
         values(level.array_segments_as_Uint8Vector()) +
         values(level.array_indices_as_Int32Vector()) +
         values(level.array_indices_as_Uint16Vector()) +
         values(level.array_indices_as_Uint8Vector());
}

uint64_t tensor_bytes(const file::Tensor& tensor) {
  uint64_t bytes = sizeof(Tensor) + bytes_of(tensor.name()) + bytes_of(tensor.shape()) +
                   bytes_of(tensor.shape_signature());
  if (const auto* parameters = tensor.quantization()) {
    bytes += bytes_of(parameters->scale()) + bytes_of(parameters->zero_point());
    if (const auto* blocks = parameters->details_as_BlockwiseQuantization()) {
      bytes += bytes_of(blocks->block_shape());
    }
  }
  if (const auto* sparsity = tensor.sparsity()) {
    bytes += bytes_of(sparsity->traversal_order()) + bytes_of(sparsity->block_map()) +
             sum(sparsity->dim_metadata(), level_bytes);
  }
  return bytes;
}

uint64_t node_bytes(const file::Operator& node) {
  uint64_t bytes = sizeof(SourceNode) + bytes_of(node.inputs()) + bytes_of(node.outputs()) +
                   bytes_of(node.custom_options());
  if (const auto* options = node.builtin_options_as_ReshapeOptions()) {
    bytes += bytes_of(options->new_shape());
  }
  if (const auto* options = node.builtin_options_as_FullyConnectedOptions()) {
    bytes += bytes_of(options->quant_spec());
  }
  if (const auto* options = node.builtin_options_as_SqueezeOptions()) {
    bytes += bytes_of(options->squeeze_dims());
  }
  if (const auto* options = node.builtin_options_as_VarHandleOptions()) {
    bytes += bytes_of(options->container()) + bytes_of(options->shared_name());
  }
  return bytes;
}

/// Of all that Model copies out of the file.
uint64_t unpacked_bytes(const file::Model& root) {
  return sum(root.operator_codes(),
             [](const file::OperatorCode& code) { return bytes_of(code.custom_code()); }) +
         sum(root.subgraphs(), [](const file::SubGraph& subgraph) {
           return bytes_of(subgraph.inputs()) + bytes_of(subgraph.outputs()) +
                  sum(subgraph.tensors(), tensor_bytes) + sum(subgraph.operators(), node_bytes);
         });
}

void require_room(const file::Model& root, uint64_t unpacked) {
  // The nodes are charged to the conversion only as they are lowered.
  const Budget own;
  Budget::spend_nodes(sum(root.subgraphs(), [](const file::SubGraph& subgraph) {
    return subgraph.operators() != nullptr ? subgraph.operators()->size() : 0;
  }));
  Budget::keep_memory(unpacked);
}

std::string name_of_code(const file::OperatorCode& code) {
  const auto builtin = std::max(code.builtin_code(),
                                static_cast<file::BuiltinOperator>(code.deprecated_builtin_code()));
  if (builtin == file::BuiltinOperator::CUSTOM) {
    return "custom:" + flatbuffers::GetString(code.custom_code());
  }
  const std::string name = EnumNameBuiltinOperator(builtin);
  return name.empty() ? fmt::format("builtin operator {}", static_cast<int>(builtin)) : name;
}

/// Two to a byte, the first in the low half.
Constant unpack_nibbles(const Shape& shape, std::span<const std::byte> bytes) {
  if (const int64_t needed = (shape.elements() + 1) / 2; std::ssize(bytes) != needed) {
    fail("it needs {} bytes, but has {}", needed, bytes.size());
  }
  Constant wide(DType::Int8, shape);
  for (size_t i = 0; i < wide.elements(); ++i) {
    const int nibble = std::to_integer<int>(bytes[i / 2] >> (i % 2 * 4)) & 15;
    wide.as<int8_t>()[i] = static_cast<int8_t>((nibble ^ 8) - 8);
  }
  return wide;
}

bool has_scale(const Tensor& tensor) {
  return tensor.quantization &&
         std::ranges::any_of(tensor.quantization->scale, [](float scale) { return scale != 0; });
}

/// Whether its integers are so narrow that they may be quantized, and it has scales, but all 0.
bool has_zero_scale(const Tensor& tensor) {
  const bool narrow = tensor.type == TensorType::INT4 || tensor.type == TensorType::INT8 ||
                      tensor.type == TensorType::UINT8 || tensor.type == TensorType::INT16;
  return narrow && tensor.quantization && !tensor.quantization->scale.empty() && !has_scale(tensor);
}

/// For each tensor, whether it is an input of a node that works on real numbers.
std::vector<bool> meets_real_numbers(const Subgraph& subgraph) {
  std::vector<bool> real;
  real.reserve(subgraph.tensors.size());
  for (const auto& tensor : subgraph.tensors) {
    real.push_back(tensor->type == TensorType::FLOAT32 || has_scale(*tensor));
  }
  const auto is_real = [&](int index) { return index >= 0 && real[index]; };
  std::vector<bool> meets(real.size());
  for (const auto& node : subgraph.operators) {
    if (std::ranges::none_of(node->inputs, is_real) &&
        std::ranges::none_of(node->outputs, is_real)) {
      continue;
    }
    for (const int index : node->inputs) {
      if (index >= 0) meets[index] = true;
    }
  }
  return meets;
}

}  // namespace

Model::Model(const std::filesystem::path& path) : path_(path), bytes_(io::read_file(path)) {
  const size_t size = flatbuffer().size();
  // The schema has no recursion, and each table takes an offset to reach.
  constexpr int kDeepest = 64;
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(bytes_.data()), size, kDeepest,
                                 static_cast<uint32_t>(size / sizeof(flatbuffers::uoffset_t)));
  require_whole(file::VerifyModelBuffer(verifier),
                fmt::format("its {} bytes are no whole TFLite model", bytes_.size()));
  const file::Model& root = *file::GetModel(bytes_.data());
  if (root.version() != kSchemaVersion) {
    fail("the TFLite file has schema version {}, and only {} is read; export it again",
         root.version(), kSchemaVersion);
  }
  require_whole(root.subgraphs() != nullptr && root.subgraphs()->size() > 0, "it has no graph");
  const uint64_t unpacked = unpacked_bytes(root);
  require_whole(unpacked <= kMostGrowth * size, "its parts overlap");
  require_room(root, unpacked);

  if (root.buffers() != nullptr) {
    for (const file::Buffer* buffer : *root.buffers()) {
      std::span<const std::byte>& bytes = buffers_.emplace_back();
      if (buffer->offset() > 1) {
        bytes = bytes_at(buffer->offset(), buffer->size());
      } else if (const auto* data = buffer->data()) {
        bytes = std::as_bytes(std::span(data->data(), data->size()));
      }
    }
  }
  if (root.operator_codes() != nullptr) {
    for (const auto* code : *root.operator_codes()) {
      operator_names_.push_back(name_of_code(*code));
      operator_versions_.push_back(code->version());
    }
  }
  subgraphs_.resize(root.subgraphs()->size());
  for (uint32_t i = 0; i < subgraphs_.size(); ++i) {
    const file::SubGraph& packed = *root.subgraphs()->Get(i);
    packed.UnPackTo(&subgraphs_[i]);
    check_indices(subgraphs_[i]);
    give_zeros_a_scale(subgraphs_[i]);
    for (uint32_t k = 0; k < subgraphs_[i].operators.size(); ++k) {
      packed_nodes_[subgraphs_[i].operators[k].get()] = packed.operators()->Get(k);
    }
  }
}

std::span<const std::byte> Model::flatbuffer() const {
  // A larger file keeps its weights behind the FlatBuffer.
  return std::span(bytes_).first(std::min<size_t>(bytes_.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1));
}

std::vector<std::string> Model::given_options(const SourceNode& node) const {
  return tflite::given_options(*packed_nodes_.at(&node), flatbuffer());
}

std::vector<std::pair<std::string, size_t>> Model::signatures() const {
  std::vector<std::pair<std::string, size_t>> all;
  const auto* listed = file::GetModel(bytes_.data())->signature_defs();
  if (listed == nullptr) return all;
  for (const file::SignatureDef* signature : *listed) {
    require_whole(signature->subgraph_index() < subgraphs_.size(), "a signature has no graph");
    // Any number of signatures may share one long name.
    Budget::keep_memory(sizeof(std::string) + bytes_of(signature->signature_key()));
    all.emplace_back(flatbuffers::GetString(signature->signature_key()),
                     signature->subgraph_index());
  }
  return all;
}

void Model::require_whole(bool holds, std::string_view fault) const {
  if (holds) return;
  fail("{} is cut off or damaged: {}; download or export it again", path_.string(), fault);
}

std::span<const std::byte> Model::bytes_at(uint64_t offset, uint64_t size) const {
  require_whole(offset <= bytes_.size() && size <= bytes_.size() - offset,
                "it ends before its weights do");
  return std::span(bytes_).subspan(offset, size);
}

void Model::check_indices(const Subgraph& subgraph) const {
  const auto check_tensors = [&](const std::vector<int>& indices, int least) {
    for (const int index : indices) {
      require_whole(index >= least && index < std::ssize(subgraph.tensors), "a tensor is missing");
    }
  };
  check_tensors(subgraph.inputs, 0);
  check_tensors(subgraph.outputs, 0);
  for (const auto& node : subgraph.operators) {
    require_whole(node->opcode_index < operator_names_.size(), "an operator's code is missing");
    check_tensors(node->inputs, -1);
    check_tensors(node->outputs, 0);
  }
  for (const auto& tensor : subgraph.tensors) {
    require_whole(tensor->buffer == 0 || tensor->buffer < buffers_.size(), "a buffer is missing");
    if (blocks_of(*tensor) != nullptr && tensor->external_buffer == 0 && !is_constant(*tensor)) {
      fail("the tensor '{}' is quantized in blocks; export the model with blocks only in weights",
           tensor->name);
    }
    if (tensor->external_buffer != 0) {
      fail("the tensor '{}' is in another file; export the model with its weights inside",
           tensor->name);
    }
  }
}

/// TensorFlow gives a constant of zeros the scale 0, which in other files marks plain integers. Any
/// other scale gives the same zeros.
void Model::give_zeros_a_scale(Subgraph& subgraph) const {
  const std::vector<bool> meets = meets_real_numbers(subgraph);
  for (size_t i = 0; i < meets.size(); ++i) {
    Tensor& tensor = *subgraph.tensors[i];
    if (!meets[i] || !has_zero_scale(tensor) || !is_constant(tensor)) continue;
    const std::span<const std::byte> bytes = bytes_of_tensor(tensor);
    Budget::spend_steps(bytes.size());
    const auto holds_only = [&](int64_t number) {
      return std::ranges::count(bytes, static_cast<std::byte>(number)) == std::ssize(bytes);
    };
    file::QuantizationParametersT& parameters = *tensor.quantization;
    const int64_t zero =
        holds_only(0) || parameters.zero_point.empty() ? 0 : parameters.zero_point[0];
    const bool of_bytes = tensor.type == TensorType::INT8 || tensor.type == TensorType::UINT8;
    if (!holds_only(zero) || (zero != 0 && !of_bytes)) continue;
    parameters.scale = {1};
    parameters.zero_point = {zero};
  }
}

std::span<const std::byte> Model::custom_options(const SourceNode& node) const {
  return node.large_custom_options_offset > 1
             ? bytes_at(node.large_custom_options_offset, node.large_custom_options_size)
             : std::as_bytes(std::span(node.custom_options));
}

std::span<const std::byte> Model::bytes_of_tensor(const Tensor& tensor) const {
  return tensor.buffer < buffers_.size() ? buffers_[tensor.buffer] : std::span<const std::byte>();
}

bool Model::is_constant(const Tensor& tensor) const {
  return !bytes_of_tensor(tensor).empty() || tensor.sparsity ||
         std::ranges::count(tensor.shape, 0) > 0;
}

Constant Model::elements(const Tensor& tensor) const {
  const Shape shape = fixed_shape(shape_from({tensor.shape.begin(), tensor.shape.end()}));
  const bool nibbles = tensor.type == TensorType::INT4;
  const DType dtype = nibbles ? DType::Int8 : dtype_of(tensor);
  const auto read = [&](const Shape& stored) {
    if (nibbles) return unpack_nibbles(stored, bytes_of_tensor(tensor));
    return converted(Constant(dtype, stored, bytes_of_tensor(tensor)), computed_type(dtype));
  };
  try {
    check(ops::check_limits(Sizes(shape.begin(), shape.end())));
    if (!tensor.sparsity) return read(shape);
    const std::vector<int64_t> positions = stored_positions(*tensor.sparsity, shape);
    return densified(read({std::ssize(positions)}), positions, shape);
  } catch (const Error& error) {
    fail("tensor '{}': {}", tensor.name, error.what());
  }
}

DType dtype_of(const Tensor& tensor) {
  switch (tensor.type) {
    case TensorType::FLOAT16: return DType::Float16;
    case TensorType::BFLOAT16: return DType::BFloat16;
    case TensorType::FLOAT32: return DType::Float32;
    case TensorType::FLOAT64: return DType::Float64;
    case TensorType::BOOL: return DType::Bool;
    case TensorType::INT8: return DType::Int8;
    case TensorType::INT16: return DType::Int16;
    case TensorType::INT32: return DType::Int32;
    case TensorType::INT64: return DType::Int64;
    case TensorType::UINT8: return DType::UInt8;
    case TensorType::UINT16: return DType::UInt16;
    case TensorType::UINT32: return DType::UInt32;
    case TensorType::UINT64: return DType::UInt64;
    default:
      fail(
          "the tensor '{}' has type {} ({}), which is not supported there; export the model with "
          "floats or integers in its place",
          tensor.name, static_cast<int>(tensor.type), EnumNameTensorType(tensor.type));
  }
}

bool is_quantized(const Tensor& tensor) {
  if (!tensor.quantization || blocks_of(tensor) != nullptr) return false;
  if (tensor.quantization->details.type != file::QuantizationDetails::NONE) {
    fail(
        "the tensor '{}' is quantized in a custom way; export the model with a scale for each "
        "tensor, channel or block",
        tensor.name);
  }
  // Older writers give a scale of 0 to plain integers, and scales to floats.
  return has_scale(tensor) && (tensor.type == TensorType::INT4 || !is_float(dtype_of(tensor)));
}

const file::BlockwiseQuantizationT* blocks_of(const Tensor& tensor) {
  return tensor.quantization ? tensor.quantization->details.AsBlockwiseQuantization() : nullptr;
}

std::string node_name(const Subgraph& subgraph, const SourceNode& node) {
  return node.outputs.empty() ? "" : subgraph.tensors[node.outputs[0]]->name;
}

}  // namespace rt::converter::tflite
