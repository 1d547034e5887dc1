// The dimensions that a Trim sets go by their names. "count#..." counts the elements that an
// operator chose. "computed#..." is a number that the model computes and the graph bounds, and
// "computed3#..." is one whose bound `--dim computed3=...` changes.
#pragma once

#include <string>
#include <string_view>

#include "converter/ir/graph.h"

namespace rt::converter {

inline constexpr std::string_view kComputedPrefix = "computed";
inline constexpr std::string_view kCountPrefix = "count#";

/// Whether it is a name such as "computed3".
bool is_computed_flag(std::string_view name);
/// The name under which --dim changes the bound of such a dimension, or else nothing.
std::string flag_of(const Dimension& dimension);

/// The indices of the dimensions that the size depends on.
std::vector<size_t> dimensions_in(Size size);
bool depends_on_data(Size size);
/// Whether it depends on a number that the model computes, and not only on counts of elements.
bool is_computed(Size size);
/// What a user can do about a size that must be fixed but is not.
std::string_view how_to_fix(Size size);

}  // namespace rt::converter
