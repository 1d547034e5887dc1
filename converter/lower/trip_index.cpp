#include "converter/lower/trip_index.h"

#include "converter/error.h"
#include "converter/ir/used_dimensions.h"

namespace rt::converter::lower {
namespace {

constexpr std::string_view kPrefix = "trip#";

}  // namespace

Size new_trip_index(Graph& graph, int64_t last) {
  Algebra& algebra = *graph.algebra();
  return algebra.add_dimension(fmt::format("{}{}", kPrefix, algebra.dimensions().size()),
                               {0, last});
}

Size trip_index_from(Value index, int64_t last) {
  Graph& graph = index.graph();
  const auto dimension = static_cast<int>(graph.algebra()->dimensions().size());
  const Size size = new_trip_index(graph, last);
  if (size.known()) return size;
  // It has no elements to copy.
  graph.add({.op = Op::Trim,
             .inputs = {graph.constant(Constant(DType::Bool, {last, 0})), index},
             .attributes = {.dimension = dimension},
             .sizes = {size}});
  return size;
}

bool follows_trip_index(Graph& graph, Size size) {
  if (size.known() || graph.loop_depth() == 0) return false;
  const Algebra& algebra = *graph.algebra();
  UsedDimensions used(algebra);
  used.add(size);
  for (size_t i = 0; i < algebra.dimensions().size(); ++i) {
    if (used.contains(i) && algebra.dimensions()[i].name.starts_with(kPrefix)) return true;
  }
  return false;
}

}  // namespace rt::converter::lower
