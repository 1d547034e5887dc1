// MinGW's sin() and cos() leave large arguments to the x87 unit, whose pi is too short. As the
// reference in tests, those of the system's C library take their place.
#include <windows.h>

#include <bit>

namespace {

auto from_system(const char* name) {
  return std::bit_cast<double (*)(double)>(GetProcAddress(GetModuleHandleW(L"msvcrt.dll"), name));
}

}  // namespace

extern "C" double sin(double x) {
  static const auto function = from_system("sin");
  return function(x);
}

extern "C" double cos(double x) {
  static const auto function = from_system("cos");
  return function(x);
}
