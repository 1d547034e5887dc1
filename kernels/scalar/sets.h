#pragma once

#include "kernels/set_list.h"

namespace rt::kernels {

constexpr std::array kSets = {kScalarSet};

}  // namespace rt::kernels
