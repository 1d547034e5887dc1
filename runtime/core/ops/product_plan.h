#pragma once

#include "kernels/drivers/product.h"

namespace rt::ops::product {

/// What prepare() keeps for the run.
struct Plan {
  kernels::Product product;
  decltype(kernels::Route::run) run;
};

}  // namespace rt::ops::product
