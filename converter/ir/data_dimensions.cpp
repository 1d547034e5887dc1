#include "converter/ir/data_dimensions.h"

#include <algorithm>

#include "converter/ir/used_dimensions.h"
#include "converter/limits.h"

namespace rt::converter {
namespace {

const Algebra& algebra_of(Size size) { return *static_cast<const Algebra*>(size.algebra()); }

bool uses(Size size, std::string_view prefix) {
  return std::ranges::any_of(dimensions_in(size), [&](size_t index) {
    const std::string& name = algebra_of(size).dimensions()[index].name;
    return name.starts_with(prefix) && name.find('#') != std::string::npos;
  });
}

}  // namespace

bool is_computed_flag(std::string_view name) {
  return name.starts_with(kComputedPrefix) && name.size() > kComputedPrefix.size() &&
         name.find_first_not_of("0123456789", kComputedPrefix.size()) == std::string_view::npos;
}

std::string flag_of(const Dimension& dimension) {
  const std::string flag = dimension.name.substr(0, dimension.name.find('#'));
  return flag != dimension.name && is_computed_flag(flag) ? flag : "";
}

std::vector<size_t> dimensions_in(Size size) {
  std::vector<size_t> indices;
  if (size.known()) return indices;
  const Algebra& algebra = algebra_of(size);
  Budget::spend_steps(algebra.atoms().size());
  UsedDimensions used(algebra);
  used.add(size);
  for (size_t i = 0; i < algebra.dimensions().size(); ++i) {
    if (used.contains(i)) indices.push_back(i);
  }
  return indices;
}

bool depends_on_data(Size size) { return is_computed(size) || uses(size, kCountPrefix); }

bool is_computed(Size size) { return uses(size, kComputedPrefix); }

std::string_view how_to_fix(Size size) {
  return depends_on_data(size)
             ? "it depends on the data, so export the model with a constant in its place, or if it "
               "comes from an input alone, give that a value with --fix INPUT=VALUE"
             : "give those dimensions one value with --dim NAME=N";
}

}  // namespace rt::converter
