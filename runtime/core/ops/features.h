// Defines the has_...() of table.h. Only table.cpp includes it, unless every source is compiled
// with the selection. They are then inline, which drops unused code with no link-time optimization.
#pragma once

#include "kernels/selection.h"

#if defined(RT_SELECTION_EVERYWHERE)
#define RT_FEATURE inline
#else
#define RT_FEATURE
#endif

namespace rt::ops {

// NOLINTBEGIN(misc-definitions-in-headers)
RT_FEATURE bool has_unary_functions() { return kernels::has_kernel("unary"); }
RT_FEATURE bool has_product_drivers() { return kernels::is_selected("product_drivers"); }
RT_FEATURE bool has_checksum() { return kernels::has_kernel("checksum"); }
RT_FEATURE bool has_format_2() { return kernels::is_selected("format_2"); }
RT_FEATURE bool has_range_check() { return kernels::is_selected("range_check"); }
// NOLINTEND(misc-definitions-in-headers)

}  // namespace rt::ops
