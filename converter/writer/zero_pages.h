#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace rt::converter {

/// Zeros that take no memory until they are written.
class ZeroPages {
 public:
  ZeroPages() = default;
  explicit ZeroPages(size_t bytes);

  std::span<std::byte> bytes() const { return {start_.get(), start_.get_deleter().bytes}; }
  /// Gives back the memory of the whole pages within a part of some bytes().
  static void release(std::span<std::byte> part);

 private:
  struct Unmap {
    size_t bytes;
    void operator()(std::byte* start) const;
  };
  std::unique_ptr<std::byte, Unmap> start_;
};

}  // namespace rt::converter
