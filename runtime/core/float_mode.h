#pragma once

#include <cstdint>

namespace rt {

/// While it lives, this thread rounds to nearest and keeps denormals, as the same bits require. An
/// app may have chosen otherwise; linking with -ffast-math is enough to flush denormals.
class StandardFloatMode {
 public:
  StandardFloatMode() : callers_(read() & kChoices) {
    if (callers_ != 0) write(read() & ~kChoices);
  }
  ~StandardFloatMode() {
    if (callers_ != 0) write(read() | callers_);
  }
  StandardFloatMode(const StandardFloatMode&) = delete;
  StandardFloatMode& operator=(const StandardFloatMode&) = delete;

 private:
  // kChoices has the bits of the control register for flushing and for the direction of rounding.
#if defined(__SSE2__)
  static constexpr uintptr_t kChoices = 0xe040;
  static uintptr_t read() { return __builtin_ia32_stmxcsr(); }
  static void write(uintptr_t bits) { __builtin_ia32_ldmxcsr(static_cast<uint32_t>(bits)); }
#elif defined(__aarch64__)
  static constexpr uintptr_t kChoices = 0x1c00000;
  static uintptr_t read() {
    uintptr_t bits = 0;
    asm volatile("mrs %0, fpcr" : "=r"(bits));
    return bits;
  }
  static void write(uintptr_t bits) { asm volatile("msr fpcr, %0" : : "r"(bits) : "memory"); }
#else
  static constexpr uintptr_t kChoices = 0;
  static uintptr_t read() { return 0; }
  static void write(uintptr_t /*bits*/) {}
#endif

  uintptr_t callers_;
};

}  // namespace rt
