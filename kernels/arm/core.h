// Tells ARM cores apart, for kernels that have a schedule of their own for some.
#pragma once

#if defined(__aarch64__)
#include <sys/auxv.h>

#include <cstdint>

namespace rt::kernels::RT_ISA {

/// The implementer and the part number, as MIDR_EL1 has them.
enum class Core : uint32_t {
  Unknown = 0,
  CortexA55 = 0x4100D050,
  CortexA57 = 0x4100D070,
  CortexA72 = 0x4100D080,
  Kryo3xxSilver = 0x51008030,
  Kryo4xxSilver = 0x51008050,
};

/// The core that this thread is on. Linux traps the read and answers it, which takes as long as a
/// system call.
inline Core current_core() {
  if ((getauxval(AT_HWCAP) & HWCAP_CPUID) == 0) return Core::Unknown;
  uint64_t id = 0;
  asm volatile("mrs %0, midr_el1" : "=r"(id));
  return static_cast<Core>(id & 0xFF00FFF0);
}

}  // namespace rt::kernels::RT_ISA
#endif
