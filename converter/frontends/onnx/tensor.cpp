#include "converter/frontends/onnx/tensor.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <fstream>

#include "converter/error.h"
#include "converter/frontends/file_start.h"
#include "converter/frontends/model_folder.h"
#include "converter/ir/evaluate.h"
#include "converter/limits.h"
#include "runtime/core/ops/table.h"

namespace rt::converter::onnx {
namespace {

namespace fs = std::filesystem;

static_assert(std::endian::native == std::endian::little);

struct TypeInfo {
  const char* name;
  int bits = 0;
  /// What the elements are read into.
  DType dtype = DType::Float32;
};

/// In the order of ElementType.
constexpr auto kTypes = std::to_array<TypeInfo>({
    {"undefined"},
    {"float32", 32, DType::Float32},
    {"uint8", 8, DType::UInt8},
    {"int8", 8, DType::Int8},
    {"uint16", 16, DType::UInt16},
    {"int16", 16, DType::Int16},
    {"int32", 32, DType::Int32},
    {"int64", 64, DType::Int64},
    {"string"},
    {"bool", 8, DType::Bool},
    {"float16", 16, DType::Float16},
    {"float64", 64, DType::Float64},
    {"uint32", 32, DType::UInt32},
    {"uint64", 64, DType::UInt64},
    {"complex64"},
    {"complex128"},
    {"bfloat16", 16, DType::BFloat16},
    {"float8e4m3fn", 8},
    {"float8e4m3fnuz", 8},
    {"float8e5m2", 8},
    {"float8e5m2fnuz", 8},
    {"uint4", 4, DType::UInt8},
    {"int4", 4, DType::Int8},
    {"float4e2m1", 4},
    {"float8e8m0", 8},
    {"uint2", 2, DType::UInt8},
    {"int2", 2, DType::Int8},
});

TypeInfo info_of(ElementType type) {
  const auto index = static_cast<size_t>(type);
  return index < kTypes.size() ? kTypes[index] : TypeInfo{"unknown"};
}

bool is_native(const TypeInfo& info) { return std::cmp_equal(info.bits, 8 * size_of(info.dtype)); }

[[noreturn]] void refuse(ElementType type) {
  fail("the element type {} (number {}) is not supported", info_of(type).name,
       static_cast<int>(type));
}

float small_float(ElementType type, int code) {
  const auto value = [&](int exponent_bits, int fraction_bits, int bias) {
    const int exponent = (code >> fraction_bits) & ((1 << exponent_bits) - 1);
    const int fraction = (code & ((1 << fraction_bits) - 1)) | (exponent > 0) << fraction_bits;
    const float magnitude =
        std::ldexp(static_cast<float>(fraction), std::max(exponent, 1) - bias - fraction_bits);
    return code >> (exponent_bits + fraction_bits) != 0 ? -magnitude : magnitude;
  };
  const int magnitude = code & 0x7F;
  switch (type) {
    case ElementType::Float8E4M3FN: return magnitude == 0x7F ? NAN : value(4, 3, 7);
    case ElementType::Float8E4M3FNUZ: return code == 0x80 ? NAN : value(4, 3, 8);
    case ElementType::Float8E5M2FNUZ: return code == 0x80 ? NAN : value(5, 2, 16);
    case ElementType::Float8E5M2:
      return magnitude > 0x7C ? NAN : value(5, 2, 15) * (magnitude == 0x7C ? INFINITY : 1);
    case ElementType::Float8E8M0: return code == 0xFF ? NAN : std::ldexp(1.0F, code - 127);
    default: return value(2, 1, 1);
  }
}

/// Elements of a byte or less. The first of each byte is in its lowest bits.
Constant widen(ElementType type, const Shape& shape, std::string_view bytes) {
  const auto [name, bits, dtype] = info_of(type);
  Constant wide(dtype, shape);
  const size_t count = wide.elements();
  const int sign = dtype == DType::Int8 ? 1 << (bits - 1) : 0;
  for (size_t i = 0; i < count; ++i) {
    const int code =
        static_cast<uint8_t>(bytes[i * bits / 8]) >> (i * bits % 8) & ((1 << bits) - 1);
    if (dtype == DType::Float32) {
      wide.as<float>()[i] = small_float(type, code);
    } else {
      wide.as<std::byte>()[i] = static_cast<std::byte>((code ^ sign) - sign);
    }
  }
  return wide;
}

uint64_t external_number(const Tensor& tensor, const std::string& key, uint64_t number) {
  const auto entry = tensor.external.find(key);
  if (entry == tensor.external.end()) return number;
  const std::string& text = entry->second;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) {
    fail("its external data has the {} '{}'", key, text);
  }
  return number;
}

std::string read_external(const Tensor& tensor, const fs::path& model_path, uint64_t needed) {
  const fs::path file = path_within(model_path, tensor.external.at("location"));
  if (needed == 0) return {};
  if (read_start(file).empty()) fail("its external data {} is a folder, not a file", file.string());
  const uint64_t offset = external_number(tensor, "offset", 0);
  const uint64_t length = external_number(tensor, "length", needed);
  if (length != needed) fail("it needs {} bytes, but its external data has {}", needed, length);
  if (const uint64_t size = fs::file_size(file); offset > size || length > size - offset) {
    fail(
        "its external data file {} is cut off: it has {} bytes, and {} are needed from offset "
        "{}; download or export it again",
        file.string(), size, length, offset);
  }
  Budget::add_file(file);
  Budget::require_memory(length, 1);
  std::string bytes(length, '\0');
  std::ifstream stream(file, std::ios::binary);
  if (!stream.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), std::ssize(bytes))) {
    fail("cannot read its external data file {}", file.string());
  }
  return bytes;
}

Constant decode_elements(const Tensor& tensor, const fs::path& model_path) {
  const TypeInfo info = info_of(tensor.type);
  if (info.bits == 0) refuse(tensor.type);
  const Shape shape(tensor.shape.begin(), tensor.shape.end());
  if (!shape.valid()) fail("it has more than {} axes", kMaxRank);
  check(ops::check_limits(Sizes(shape.begin(), shape.end())));
  const uint64_t needed = (static_cast<uint64_t>(shape.elements()) * info.bits + 7) / 8;

  const bool external = !tensor.external.empty();
  const std::string fetched = external ? read_external(tensor, model_path, needed) : std::string();
  const std::string& bytes = external ? fetched : tensor.bytes;
  if (bytes.size() != needed) fail("it needs {} bytes, but has {}", needed, bytes.size());
  if (!is_native(info)) return widen(tensor.type, shape, bytes);

  Constant constant(info.dtype, shape, std::as_bytes(std::span(bytes)));
  if (info.dtype == DType::Bool) {
    for (uint8_t& truth : constant.as<uint8_t>()) truth = truth != 0;
  }
  if (is_float(info.dtype) && info.dtype != DType::Float32) {
    return converted(constant, DType::Float32);
  }
  return constant;
}

}  // namespace

DType dtype_of(ElementType type) {
  if (!is_native(info_of(type))) refuse(type);
  return info_of(type).dtype;
}

ElementType element_type_of(DType dtype) {
  const auto matches = [&](const TypeInfo& info) { return is_native(info) && info.dtype == dtype; };
  return static_cast<ElementType>(std::ranges::find_if(kTypes, matches) - kTypes.begin());
}

int bits_of(ElementType type) { return info_of(type).bits; }

Constant decode(const Tensor& tensor, const fs::path& model_path) {
  try {
    return decode_elements(tensor, model_path);
  } catch (const Error& error) {
    fail("tensor '{}': {}", tensor.name, error.what());
  }
}

}  // namespace rt::converter::onnx
