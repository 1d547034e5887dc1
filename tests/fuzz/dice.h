// The random choices of a mutator, and the numbers at which arithmetic tends to go wrong.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <random>
#include <span>

// NOLINTNEXTLINE(readability-identifier-naming): the name is libFuzzer's
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace rt::fuzz {

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  /// From 0 to count - 1.
  int below(size_t count) { return static_cast<int>(engine_() % count); }
  bool one_in(size_t count) { return below(count) == 0; }

  /// The list must not be empty.
  template <class List>
  auto& pick(List& list) {
    return list.begin()[below(list.size())];
  }

  /// Mostly small or near the old number, so that a model often gets past its first checks.
  int64_t integer(int64_t old = 1) {
    const auto bits = static_cast<uint64_t>(old);
    const uint64_t power = uint64_t{1} << pick(kPowers);
    switch (below(6)) {
      case 0: return static_cast<int64_t>(bits + below(3) - 1);
      case 1: return static_cast<int64_t>(one_in(2) ? 2 * bits : -bits);
      case 2: return static_cast<int64_t>((one_in(4) ? -power : power) + below(3) - 1);
      case 3: return below(2);
      default: return below(12) - 3;
    }
  }

  float real() { return one_in(3) ? static_cast<float>(integer()) : pick(kReals); }

  /// Changes, adds or drops an element. `make` is given the element that it replaces or follows.
  template <class List, class Make>
  void edit(List& list, Make make) {
    if (list.empty()) {
      list.push_back(make({}));
      return;
    }
    const int place = below(list.size());
    const auto made = make(list[place]);
    switch (below(8)) {
      case 0: list.erase(list.begin() + place); break;
      case 1: list.insert(list.begin() + place + 1, made); break;
      case 2: list.assign(list.size(), made); break;
      default: list[place] = made;
    }
  }

  template <class List>
  void edit_integers(List& list) {
    using Number = typename List::value_type;
    edit(list, [&](Number old) { return static_cast<Number>(integer(old)); });
  }

  /// Changes one element of a tensor, or all of them to the same.
  void edit_elements(std::span<std::byte> bytes, size_t width, bool are_floats) {
    const size_t count = bytes.size() / width;
    if (count == 0) return;
    const size_t chosen = below(count);
    int64_t number = 0;
    std::memcpy(&number, &bytes[chosen * width], width);
    number = integer(number);
    if (are_floats) {
      const float value = real();
      std::memcpy(&number, &value, sizeof(value));
    }
    const bool all = one_in(4);
    for (size_t i = 0; i < count; ++i) {
      if (all || i == chosen) std::memcpy(&bytes[i * width], &number, width);
    }
  }

 private:
  static constexpr std::array kPowers = {4, 5, 7, 8, 12, 16, 20, 24, 30, 31, 32, 62, 63};
  static constexpr std::array kReals = {0.0F,   -0.0F, 0.5F,  -1.0F,  0.1F,     1e-7F,     1e-30F,
                                        1e-44F, 1e10F, 3e38F, -3e38F, INFINITY, -INFINITY, NAN};

  std::mt19937 engine_;
};

/// The bytes of a tensor of this shape, if they are few enough for a fuzzer; otherwise 0.
template <class Shape>
size_t small_byte_count(const Shape& shape, size_t width) {
  constexpr int64_t kLargest = 4096;
  auto bytes = static_cast<int64_t>(width);
  for (const int64_t size : shape) {
    if (size < 0 || size > kLargest || bytes * size > kLargest) return 0;
    bytes *= size;
  }
  return bytes;
}

/// Repeats or cuts the elements to fill `count` bytes.
template <class Bytes>
void refill(Bytes& bytes, size_t count) {
  const size_t old = bytes.size();
  bytes.resize(count);
  for (size_t i = old; old > 0 && i < count; ++i) bytes[i] = bytes[i % old];
}

}  // namespace rt::fuzz
