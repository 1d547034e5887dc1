// The scalar set's table, but for a few kernels on bytes. Floats stay scalar, because Helium
// flushes denormals to zero.
#include "kernels/helium/byte_kernels.h"

#undef RT_ISA
#define RT_ISA scalar
#include "kernels/generic/vector_entries.h"

namespace rt::kernels::helium {

extern constexpr VectorKernels kVector = [] {
  VectorKernels table = scalar::vector_entries();
  if (has_kernel("binary_bytes")) table.binary_bytes = apply_binary_to_bytes;
  if (has_kernel("lookup")) table.lookup = look_up_bytes;
  if (has_kernel("reduce_byte_taps")) table.reduce_byte_taps = reduce_byte_taps;
  if (has_kernel("average_byte_taps")) table.average_byte_taps = average_byte_taps;
  return table;
}();

}  // namespace rt::kernels::helium
