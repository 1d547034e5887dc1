// Both of the mistakes that check_symbols.sh must find in a kernel set.
#include <algorithm>
#include <cstdlib>

namespace rt::kernels::planted {

float smaller(float a, float b) { return std::min(a, b); }

const char* home = std::getenv("HOME");

}  // namespace rt::kernels::planted
