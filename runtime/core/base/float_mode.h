#pragma once

#include <cstdint>

#if defined(__SSE2__)
#include <cfenv>
#endif

namespace rt {

/// While it lives, this thread rounds to nearest, keeps denormals and traps on no float exception.
/// The same bits require the first two, and kernels overflow and make NaNs on purpose. An app may
/// have chosen otherwise, with feenableexcept() or just by linking with -ffast-math.
class StandardFloatMode {
 public:
  StandardFloatMode() : callers_(read()) {
    if (is_standard()) return;
#if defined(__SSE2__)
    // Without FMA instructions, the C library's fmaf() raises exceptions on the x87 unit too.
    if (traps()) std::feholdexcept(&environment_);
#endif
    write((callers_ & ~kChoices) | kStandard);
  }
  ~StandardFloatMode() {
    if (is_standard()) return;
#if defined(__SSE2__)
    if (traps()) std::fesetenv(&environment_);
#endif
    write(callers_);
  }
  StandardFloatMode(const StandardFloatMode&) = delete;
  StandardFloatMode& operator=(const StandardFloatMode&) = delete;

 private:
  bool is_standard() const { return (callers_ & kChoices) == kStandard; }

  // kChoices has the bits of the control register for flushing, rounding and trapping, and
  // kStandard those of them that must be set.
#if defined(__SSE2__)
  static constexpr uintptr_t kChoices = 0xffc0, kStandard = 0x1f80;
  static uintptr_t read() { return __builtin_ia32_stmxcsr(); }
  static void write(uintptr_t bits) { __builtin_ia32_ldmxcsr(static_cast<uint32_t>(bits)); }
  bool traps() const { return (callers_ & kStandard) != kStandard; }

  std::fenv_t environment_ = {};
#elif defined(__aarch64__)
  static constexpr uintptr_t kChoices = 0x1c09f00, kStandard = 0;
  static uintptr_t read() {
    uintptr_t bits = 0;
    asm volatile("mrs %0, fpcr" : "=r"(bits));
    return bits;
  }
  static void write(uintptr_t bits) { asm volatile("msr fpcr, %0" : : "r"(bits) : "memory"); }
#else
  static constexpr uintptr_t kChoices = 0, kStandard = 0;
  static uintptr_t read() { return 0; }
  static void write(uintptr_t /*bits*/) {}
#endif

  uintptr_t callers_;
};

}  // namespace rt
