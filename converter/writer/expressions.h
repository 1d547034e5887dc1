#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "converter/ir/algebra.h"
#include "schema/graph_generated.h"

namespace rt::converter {

/// Writes sizes as the expressions of a file, each once.
class ExpressionTable {
 public:
  explicit ExpressionTable(const Algebra& algebra) : algebra_(algebra) {}

  int32_t index_of(Size size);
  template <class List>
  std::vector<int32_t> indices_of(const List& sizes) {
    std::vector<int32_t> indices;
    indices.reserve(sizes.end() - sizes.begin());
    for (const Size size : sizes) indices.push_back(index_of(size));
    return indices;
  }
  const std::vector<schema::Expression>& expressions() const { return expressions_; }

 private:
  int32_t atom(size_t index);
  int32_t write(const Algebra::Atom& atom);
  int32_t combine(Arithmetic op, int32_t a, int32_t b);
  int32_t add(const schema::Expression& expression);

  const Algebra& algebra_;
  std::vector<schema::Expression> expressions_;
  std::map<std::tuple<schema::SizeOp, int64_t, int32_t, int32_t>, int32_t> by_content_;
  std::map<size_t, int32_t> by_atom_;
};

}  // namespace rt::converter
