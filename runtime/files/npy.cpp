#include "runtime/files/npy.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>
#include <stdexcept>
#include <string>

#include "runtime/files/download.h"

namespace rt::io {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";

struct TypeCode {
  DType dtype;
  std::string_view code;
};
constexpr std::array<TypeCode, 13> kTypeCodes = {{
    {DType::Float32, "f4"},
    {DType::Float64, "f8"},
    {DType::Float16, "f2"},
    {DType::BFloat16, "V2"},
    {DType::Bool, "b1"},
    {DType::Int8, "i1"},
    {DType::Int16, "i2"},
    {DType::Int32, "i4"},
    {DType::Int64, "i8"},
    {DType::UInt8, "u1"},
    {DType::UInt16, "u2"},
    {DType::UInt32, "u4"},
    {DType::UInt64, "u8"},
}};

[[noreturn]] void refuse(std::string_view name, const std::string& problem) {
  throw std::runtime_error("'" + std::string(name) + "' " + problem);
}

/// Reads the Python dictionary that describes the array.
class DictionaryParser {
 public:
  DictionaryParser(std::string_view text, std::string_view name) : rest_(text), name_(name) {}

  NpyHeader parse() {
    bool has_type = false, has_order = false, has_shape = false;
    expect("{");
    while (!accept("}")) {
      const std::string_view key = quoted();
      expect(":");
      if (key == "descr") {
        parse_type();
        has_type = true;
      } else if (key == "fortran_order") {
        header_.fortran_order = accept("True");
        if (!header_.fortran_order) expect("False");
        has_order = true;
      } else if (key == "shape") {
        parse_shape();
        has_shape = true;
      } else {
        damaged();
      }
      accept(",");
    }
    if (!has_type || !has_order || !has_shape) damaged();
    return header_;
  }

 private:
  [[noreturn]] void damaged() const {
    refuse(name_, "has a damaged header; save it again with numpy.save");
  }

  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool accept(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) damaged();
  }

  std::string_view quoted() {
    const char quote = accept("\"") ? '"' : '\'';
    if (quote == '\'') expect("'");
    const size_t end = rest_.find(quote);
    if (end == std::string_view::npos) damaged();
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  void parse_type() {
    const std::string remedy = "; save plain numbers, for example with array.astype('float32')";
    if (accept("[")) refuse(name_, "holds records" + remedy);
    const std::string_view description = quoted();
    const std::string_view code = description.substr(description.find_first_of("<>|=") == 0);
    const auto type = std::ranges::find(kTypeCodes, code, &TypeCode::code);
    if (type == kTypeCodes.end()) {
      refuse(name_, "has the unsupported type '" + std::string(description) + "'" + remedy);
    }
    header_.dtype = type->dtype;
    header_.big_endian = description.starts_with('>');
  }

  void parse_shape() {
    header_.shape = {};
    expect("(");
    while (!accept(")")) {
      int64_t size = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
      if (error != std::errc() || size < 0) damaged();
      rest_.remove_prefix(static_cast<size_t>(end - rest_.data()));
      header_.shape.push_back(size);
      accept("L");  // Python 2 wrote long integers so.
      accept(",");
    }
    if (!header_.shape.valid()) {
      refuse(name_, "has more than " + std::to_string(kMaxRank) + " axes; reshape it");
    }
  }

  std::string_view rest_;
  std::string_view name_;
  NpyHeader header_;
};

/// Copies column-major elements into row-major order.
void transpose(const Shape& shape, size_t element_bytes, const std::byte* from,
               std::span<std::byte> to) {
  std::array<size_t, kMaxRank> strides{};
  for (size_t axis = 0; axis < shape.rank(); ++axis) {
    strides[axis] = static_cast<size_t>(shape.elements(0, axis)) * element_bytes;
  }
  std::array<int64_t, kMaxRank> index{};
  size_t source = 0;
  for (size_t target = 0; target < to.size(); target += element_bytes) {
    std::memcpy(&to[target], from + source, element_bytes);
    for (size_t axis = shape.rank(); axis-- > 0;) {
      source += strides[axis];
      if (++index[axis] < shape[axis]) break;
      source -= strides[axis] * static_cast<size_t>(shape[axis]);
      index[axis] = 0;
    }
  }
}

}  // namespace

NpyHeader parse_npy_header(std::span<const std::byte> start, std::string_view name) {
  const std::string_view text(reinterpret_cast<const char*>(start.data()), start.size());
  if (text.starts_with("PK")) {
    refuse(name, "is an archive (.npz), not one array; save each array with numpy.save");
  }
  if (text.empty()) refuse(name, "is empty; save or copy it again");
  if (!text.starts_with(kMagic) && !kMagic.starts_with(text)) {
    refuse_failed_download(text, name);
    refuse(name, "is not a .npy file; make one with numpy.save");
  }
  const std::string cut_short = "is cut short inside its header; save or copy it again";
  if (text.size() < 12) refuse(name, cut_short);

  const int version = std::to_integer<int>(start[6]);
  if (version < 1 || version > 3) {
    refuse(name, "has .npy version " + std::to_string(version) + "; save it in version 1 to 3");
  }
  const size_t prefix = version == 1 ? 10 : 12;
  uint32_t length = 0;
  std::memcpy(&length, &start[8], prefix - 8);
  if (length > kMaxNpyHeaderBytes - prefix) {
    refuse(name, "has an oversized header; save it again with numpy.save");
  }
  if (length > text.size() - prefix) refuse(name, cut_short);

  NpyHeader header = DictionaryParser(text.substr(prefix, length), name).parse();
  header.data_offset = prefix + length;
  // Empty axes count as 1 here, so that no partial product of the shape can overflow either.
  auto bound = static_cast<int64_t>(size_of(header.dtype));
  for (const int64_t size : header.shape) {
    if (__builtin_mul_overflow(bound, std::max<int64_t>(size, 1), &bound)) {
      refuse(name, "has an impossibly large shape; save it again with numpy.save");
    }
  }
  header.data_bytes = static_cast<uint64_t>(header.shape.elements()) * size_of(header.dtype);
  if (std::ranges::count_if(header.shape, [](int64_t size) { return size > 1; }) < 2) {
    header.fortran_order = false;
  }
  return header;
}

Array decode_npy_data(const NpyHeader& header, std::span<const std::byte> data) {
  const size_t element_bytes = size_of(header.dtype);
  if (data.size() != static_cast<uint64_t>(header.shape.elements()) * element_bytes) {
    throw std::runtime_error("an array's data does not match its shape; save it again");
  }
  Array array{header.dtype, header.shape, {data.begin(), data.end()}};
  if (header.fortran_order) transpose(header.shape, element_bytes, data.data(), array.bytes);
  if (header.big_endian) {
    for (size_t i = 0; i < array.bytes.size(); i += element_bytes) {
      std::ranges::reverse(std::span(array.bytes).subspan(i, element_bytes));
    }
  }
  return array;
}

Array parse_npy(std::span<const std::byte> file, std::string_view name) {
  const NpyHeader header = parse_npy_header(file, name);
  const auto data = file.subspan(header.data_offset);
  if (data.size() < header.data_bytes) {
    refuse(name, "is cut short: it has " + std::to_string(data.size()) + " of " +
                     std::to_string(header.data_bytes) + " bytes of data; save or copy it again");
  }
  return decode_npy_data(header, data.first(static_cast<size_t>(header.data_bytes)));
}

Array read_npy(const std::filesystem::path& path) {
  return parse_npy(read_file(path), path.string());
}

void write_npy(OutputFile& file, const TensorView& tensor) {
  std::string text = "{'descr': '";
  text += size_of(tensor.dtype) == 1 ? '|' : '<';
  text += std::ranges::find(kTypeCodes, tensor.dtype, &TypeCode::dtype)->code;
  text += "', 'fortran_order': False, 'shape': (";
  for (const int64_t size : tensor.shape) text += std::to_string(size) + ",";
  text += "), }";
  // The data starts at a multiple of 64, after a 10-byte prefix and a final newline.
  text.append(63 - (10 + text.size()) % 64, ' ');
  text += '\n';

  std::string header(kMagic);
  header += {1, 0, static_cast<char>(text.size() % 256), static_cast<char>(text.size() / 256)};
  header += text;
  file.write(std::as_bytes(std::span(header)));
  file.write({static_cast<const std::byte*>(tensor.data), tensor.bytes()});
}

void write_npy(const std::filesystem::path& path, const TensorView& tensor) {
  OutputFile file(path);
  write_npy(file, tensor);
  file.commit();
}

}  // namespace rt::io
