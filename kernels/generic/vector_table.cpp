#include "kernels/generic/vector_entries.h"

namespace rt::kernels::RT_ISA {

extern constexpr VectorKernels kVector = vector_entries();

}  // namespace rt::kernels::RT_ISA
