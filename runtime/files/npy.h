// NumPy's .npy format, versions 1 to 3. Failures throw std::runtime_error, whose message calls the
// data `name`. NumPy has no bfloat16, so that travels as '<V2', as ml_dtypes saves it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

#include "rt/tensor.h"
#include "runtime/files/file.h"

namespace rt::io {

/// A tensor that owns its elements: row-major, in this machine's byte order.
struct Array {
  DType dtype = DType::Float32;
  Shape shape;
  std::vector<std::byte> bytes;

  TensorView view() const { return {dtype, shape, bytes.data()}; }
};

struct NpyHeader {
  DType dtype = DType::Float32;
  Shape shape;
  /// False wherever the two orders are the same.
  bool fortran_order = false;
  bool big_endian = false;
  size_t data_offset = 0;
  uint64_t data_bytes = 0;
};

/// This many bytes from the start of a file hold any header that parse_npy_header() accepts.
inline constexpr size_t kMaxNpyHeaderBytes = 65536;

/// Reads the header from the first bytes of a file, so that a caller can stream the rest.
NpyHeader parse_npy_header(std::span<const std::byte> start, std::string_view name);
/// Makes an array of exactly the elements that `header` describes. To decode some rows of a
/// row-major file, pass a header with a smaller first axis.
Array decode_npy_data(const NpyHeader& header, std::span<const std::byte> data);

Array parse_npy(std::span<const std::byte> file, std::string_view name);
Array read_npy(const std::filesystem::path& path);

/// Leaves it to the caller to commit the file.
void write_npy(OutputFile& file, const TensorView& tensor);
void write_npy(const std::filesystem::path& path, const TensorView& tensor);

}  // namespace rt::io
