#include "runtime/tool/arrays.h"

#include <cmath>
#include <cstring>
#include <sstream>
#include <stdexcept>

#include "kernels/drivers/cast.h"
#include "kernels/kernel_set.h"
#include "runtime/files/path.h"
#include "runtime/tool/describe.h"

namespace rt::tool {
namespace {

bool is_float(DType dtype) { return dtype == DType::Float32 || dtype >= DType::Float16; }

io::Array cast(const io::Array& array, DType dtype) {
  const size_t count = array.bytes.size() / size_of(array.dtype);
  io::Array result = {dtype, array.shape, std::vector<std::byte>(count * size_of(dtype))};
  if (count == 0) return result;
  const int64_t shape[] = {static_cast<int64_t>(count)};
  kernels::cast({.kernels = &kernels::best_kernel_set()},
                {static_cast<kernels::Element>(array.dtype), shape, array.bytes.data()},
                static_cast<kernels::Element>(dtype), result.bytes.data());
  return result;
}

template <class T>
T element(const io::Array& array, size_t index) {
  T value = 0;
  std::memcpy(&value, &array.bytes[index * sizeof(T)], sizeof(T));
  return value;
}

/// Fails unless `keeps(value, what converting it there and back gives)` holds for every element.
template <class T, class Keeps>
void check_values(const io::Array& array, const io::Array& converted, const std::string& subject,
                  const Keeps& keeps) {
  const io::Array back = cast(converted, array.dtype);
  for (size_t i = 0; i < array.bytes.size() / sizeof(T); ++i) {
    if (keeps(element<T>(array, i), element<T>(back, i))) continue;
    std::ostringstream message;
    message.precision(15);
    message << subject << " takes " << name_of(converted.dtype) << ", which cannot hold element "
            << i << ", " << element<T>(array, i) << "; correct the values, or save them as "
            << name_of(converted.dtype);
    throw std::runtime_error(message.str());
  }
}

}  // namespace

io::Array read_array_for(const PortInfo& input, const std::string& file) {
  io::Array array = io::read_npy(io::path_of(file));
  const DType from = array.dtype, to = input.dtype;
  const bool is_default = from == DType::Float64 || from == DType::Int64 || from == DType::Int32;
  // Floats for a quantized input could be the real values as well as the stored ones.
  if (from == to || !is_default || (from == DType::Float64 && input.scale != 0)) return array;

  io::Array converted = cast(array, to);
  const std::string subject =
      "'" + file + "' holds " + name_of(from) + ", but input '" + printable(input.name) + "'";
  // A negative integer comes back unchanged from an unsigned type that is as wide.
  const auto same = [&](auto value, auto back) {
    return value == back && (value >= 0 || (to != DType::UInt32 && to != DType::UInt64));
  };
  if (from == DType::Int32) {
    check_values<int32_t>(array, converted, subject, same);
  } else if (from == DType::Int64) {
    check_values<int64_t>(array, converted, subject, same);
  } else if (is_float(to)) {
    check_values<double>(array, converted, subject, [](double value, double back) {
      return std::isfinite(value) == std::isfinite(back);
    });
  } else {
    check_values<double>(array, converted, subject, same);
  }
  return converted;
}

}  // namespace rt::tool
