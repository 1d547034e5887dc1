#include "kernels/generic/math.h"
#include "kernels/vector_kernels.h"

namespace rt::kernels::RT_ISA {
namespace {

RT_INLINE Floats identity(Floats x) { return x; }
RT_INLINE Floats negative(Floats x) { return -x; }
RT_INLINE Floats sign(Floats x) { return select(x > 0.0F, 1.0F, select(x < 0.0F, -1.0F, abs(x))); }
RT_INLINE Floats hard_swish(Floats x) {
  return max(-3.0F, x) * (clamp(x + 3.0F, 0.0F, 6.0F) * (1.0F / 6));
}

template <Floats (*kFunction)(Floats)>
void map(const float* x, float* y, size_t count, float low, float high) {
  for_each_vector(count, [=](size_t i, size_t lanes) RT_INLINE_LAMBDA {
    store(y + i, clamp(kFunction(load(x + i, lanes)), low, high), lanes);
  });
}

void unary(Unary function, const float* x, float* y, size_t count, float low, float high) {
  static constexpr decltype(&map<identity>) kMaps[] = {
      map<identity>, map<negative>, map<abs>,       map<sign>,      map<floor>,
      map<ceil>,     map<round>,    map<sqrt>,      map<exp>,       map<log>,
      map<sin>,      map<cos>,      map<tanh>,      map<erf>,       map<sigmoid>,
      map<silu>,     map<gelu>,     map<gelu_tanh>, map<hard_swish>};
  kMaps[static_cast<size_t>(function)](x, y, count, low, high);
}

}  // namespace

extern constexpr VectorKernels kVector = {.unary = unary};

}  // namespace rt::kernels::RT_ISA
