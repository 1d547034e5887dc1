#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "converter/ir/constant.h"

namespace rt::converter::onnx {

/// With the standard's numbers.
enum class ElementType : int32_t {
  Undefined,
  Float,
  UInt8,
  Int8,
  UInt16,
  Int16,
  Int32,
  Int64,
  String,
  Bool,
  Float16,
  Double,
  UInt32,
  UInt64,
  Complex64,
  Complex128,
  BFloat16,
  Float8E4M3FN,
  Float8E4M3FNUZ,
  Float8E5M2,
  Float8E5M2FNUZ,
  UInt4,
  Int4,
  Float4E2M1,
  Float8E8M0,
  UInt2,
  Int2,
};

/// Refuses a type that a graph cannot hold, such as string or int4.
DType dtype_of(ElementType type);
ElementType element_type_of(DType dtype);
/// Of one element in a file; 0 for a type that cannot be read.
int bits_of(ElementType type);

/// A tensor as the file has it. It is decoded only if something uses it.
struct Tensor {
  std::string name;
  ElementType type = ElementType::Undefined;
  std::vector<int64_t> shape;
  /// Little-endian, whichever field they came from.
  std::string bytes;
  /// `location`, `offset` and `length`, if the bytes are in another file.
  std::map<std::string, std::string> external;
};

/// Every float becomes float32, and integers narrower than a byte become int8 or uint8.
Constant decode(const Tensor& tensor, const std::filesystem::path& model_path);

}  // namespace rt::converter::onnx
