#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>
#include <vector>

namespace rt::test {

/// Bytes that end directly before a page that cannot be touched.
class GuardedBytes {
 public:
  explicit GuardedBytes(size_t bytes);
  GuardedBytes(const GuardedBytes&) = delete;
  GuardedBytes& operator=(const GuardedBytes&) = delete;
  ~GuardedBytes();

  std::byte* data() const { return data_; }

 private:
  std::byte* mapping_;
  size_t mapped_bytes_;
  std::byte* data_;
};

/// An array whose end is guarded, so a kernel that reads or writes past it crashes the test.
template <class T>
class Guarded {
 public:
  explicit Guarded(size_t size) : bytes_(size * sizeof(T)), size_(size) {}
  explicit Guarded(const std::vector<T>& values) : Guarded(values.size()) {
    std::copy(values.begin(), values.end(), data());
  }

  T* data() const { return reinterpret_cast<T*>(bytes_.data()); }
  size_t size() const { return size_; }
  T& operator[](size_t index) const { return data()[index]; }
  std::vector<T> values() const { return {data(), data() + size_}; }

 private:
  GuardedBytes bytes_;
  size_t size_;
};

}  // namespace rt::test
