// MinGW's sin() and cos() leave large arguments to the x87 unit, whose pi is too short. As the
// reference in tests, those of the system's C library take their place.
#include <windows.h>

namespace {

auto from_system(const char* name) {
  auto* address = reinterpret_cast<void*>(GetProcAddress(GetModuleHandleW(L"msvcrt.dll"), name));
  return reinterpret_cast<double (*)(double)>(address);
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
