// Which entries the tables of kernels and operators hold: in the library, all. rt_embed_model()
// compiles those tables once more for a program, with the names that its models need. The linker
// then takes the program's tables instead of the library's, and drops what they do not point to.
#pragma once

#include <string_view>

#if defined(RT_SELECTION)
#include RT_SELECTION
#endif

namespace rt::kernels {

consteval bool is_selected([[maybe_unused]] std::string_view name) {
#if defined(RT_SELECTION)
  for (const auto& needs : kNeedsOfModels) {
    for (const std::string_view need : needs) {
      if (need == name) return true;
    }
  }
  return false;
#else
  return true;
#endif
}

/// In place of a kernel's name, this selects all of them.
inline constexpr std::string_view kEveryKernel = "every_kernel";

consteval bool has_kernel(std::string_view name) {
  return is_selected(name) || is_selected(kEveryKernel);
}

}  // namespace rt::kernels
