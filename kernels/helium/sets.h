#pragma once

#include "kernels/set_list.h"

namespace rt::kernels {

RT_DECLARE_TABLES(helium)

constexpr std::array kSets = {
    kScalarSet,
    KernelSet{"helium", always, &helium::kInteger, &scalar::kFloat, &helium::kVector},
};

}  // namespace rt::kernels
