// Guard pages on QEMU's mps3-an547. The MPU has no region for a pool in the board's DDR memory, so
// a page there faults until it is given one.
#include "tests/support/pages.h"

#include <cassert>
#include <cstdint>

namespace rt::test {
namespace {

constexpr uintptr_t kPool = 0x80000000, kPoolEnd = 0xA0000000;

/// The registers of ARMv8-M's MPU.
struct Mpu {
  uint32_t type, control, number, base, limit;
};
volatile Mpu& mpu() { return *reinterpret_cast<volatile Mpu*>(0xE000ED90); }
constexpr uint32_t kEnabled = 1, kReadAndWrite = 2, kGranule = 32;

uint32_t regions() { return mpu().type >> 8 & 0xFF; }
void synchronize() { __asm__ volatile("dsb; isb" ::: "memory"); }

void add_region(uintptr_t first, uintptr_t end) {
  uint32_t number = 0;
  for (; number < regions(); ++number) {
    mpu().number = number;
    if ((mpu().limit & kEnabled) == 0) break;
  }
  assert(number < regions() && "the MPU has no region left for another guarded array");
  mpu().base = first | kReadAndWrite;
  mpu().limit = (end - kGranule) | kEnabled;
  synchronize();
}

/// The pool is used again from its start whenever nothing is reserved.
uintptr_t unused = kPool;
size_t reservations = 0;

}  // namespace

size_t page_bytes() { return 1024; }

std::byte* reserve_pages(size_t bytes) {
  if (mpu().control == 0) {
    add_region(0, kPool);
    mpu().control = kEnabled;
    synchronize();
  }
  if (bytes > kPoolEnd - unused) return nullptr;
  ++reservations;
  unused += bytes;
  return reinterpret_cast<std::byte*>(unused - bytes);
}

void open_pages(std::byte* first, size_t bytes) {
  const auto address = reinterpret_cast<uintptr_t>(first);
  if (bytes > 0) add_region(address, address + bytes);
}

void release_pages(std::byte* first, size_t bytes) {
  for (uint32_t number = 0; number < regions(); ++number) {
    mpu().number = number;
    if (mpu().base - reinterpret_cast<uintptr_t>(first) < bytes) mpu().limit = 0;
  }
  synchronize();
  if (--reservations == 0) unused = kPool;
}

}  // namespace rt::test
