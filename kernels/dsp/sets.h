#pragma once

#include "kernels/set_list.h"

namespace rt::kernels {

RT_DECLARE_TABLES(dsp)

constexpr std::array kSets = {
    kScalarSet,
    KernelSet{"dsp", always, &dsp::kInteger, &scalar::kFloat, &scalar::kVector},
};

}  // namespace rt::kernels
