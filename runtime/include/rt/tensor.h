#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>

namespace rt {

enum class DType : uint8_t {
  Float32,
  UInt8,
  Int8,
  Int32,
  Int64,
  Bool,
  Int16,
  UInt16,
  UInt32,
  UInt64,
  Float16,
  BFloat16,
  Float64,
};

/// Bytes in one element.
size_t size_of(DType dtype);
/// As NumPy spells it, such as "float32".
const char* name_of(DType dtype);

inline constexpr size_t kMaxRank = 8;

/// Up to kMaxRank sizes, held in place.
template <class Size>
class BasicShape {
 public:
  BasicShape() = default;
  BasicShape(std::initializer_list<Size> sizes) : BasicShape(sizes.begin(), sizes.end()) {}
  template <class Iterator>
  BasicShape(Iterator first, Iterator last) {
    for (; first != last; ++first) push_back(*first);
  }

  /// A shape that is given too many sizes keeps the first kMaxRank and stops being valid().
  void push_back(Size size) {
    if (rank_ == kMaxRank) {
      overflowed_ = true;
    } else {
      sizes_[rank_++] = size;
    }
  }
  bool valid() const { return !overflowed_; }

  size_t rank() const { return rank_; }
  Size& operator[](size_t axis) { return sizes_[axis]; }
  const Size& operator[](size_t axis) const { return sizes_[axis]; }
  Size& back() { return sizes_[rank_ - 1]; }
  const Size& back() const { return sizes_[rank_ - 1]; }
  const Size* begin() const { return sizes_.data(); }
  const Size* end() const { return sizes_.data() + rank_; }

  /// The product of the sizes of the axes from `first` up to, but not including, `last`.
  Size elements(size_t first = 0, size_t last = kMaxRank) const {
    Size product = 1;
    for (size_t axis = first; axis < last && axis < rank_; ++axis) product = product * sizes_[axis];
    return product;
  }

  friend bool operator==(const BasicShape& a, const BasicShape& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  std::array<Size, kMaxRank> sizes_{};
  uint8_t rank_ = 0;
  bool overflowed_ = false;
};

using Shape = BasicShape<int64_t>;

/// Dense row-major elements that something else owns.
struct TensorView {
  DType dtype = DType::Float32;
  Shape shape;
  const void* data = nullptr;

  size_t elements() const { return static_cast<size_t>(shape.elements()); }
  size_t bytes() const { return elements() * size_of(dtype); }
  /// T must be the type that dtype names.
  template <class T>
  std::span<const T> as() const {
    return {static_cast<const T*>(data), elements()};
  }
};

}  // namespace rt
