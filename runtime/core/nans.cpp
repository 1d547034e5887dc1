#include "runtime/core/nans.h"

#include <cstring>

namespace rt {

void settle_nans(const ops::Operand& output) {
  constexpr int32_t kInfinity = 0x7f800000;
  constexpr int32_t kQuietNan = 0x7fc00000;
  auto* bytes = output.as<std::byte>();
  const size_t count = output.elements();
  for (size_t i = 0; i < count; ++i) {
    int32_t bits = 0;
    std::memcpy(&bits, bytes + i * sizeof(bits), sizeof(bits));
    bits = (bits & INT32_MAX) > kInfinity ? kQuietNan : bits;
    std::memcpy(bytes + i * sizeof(bits), &bits, sizeof(bits));
  }
}

}  // namespace rt
