#include "converter/writer/expressions.h"

#include <algorithm>

namespace rt::converter {

int32_t ExpressionTable::index_of(Size size) {
  if (size.known()) return add({size.value(), 0, 0, schema::SizeOp::Number});
  constexpr int32_t kNone = -1;
  int32_t sum = kNone;
  for (const auto& [monomial, coefficient] : algebra_.polynomial(size)) {
    int32_t term = coefficient != 1 || monomial.empty() ? index_of(coefficient) : kNone;
    for (const size_t factor : monomial) {
      term = term == kNone ? atom(factor) : combine(Arithmetic::Mul, term, atom(factor));
    }
    sum = sum == kNone ? term : combine(Arithmetic::Add, sum, term);
  }
  return sum;
}

int32_t ExpressionTable::atom(size_t index) {
  if (const auto known = by_atom_.find(index); known != by_atom_.end()) return known->second;
  // Atoms may be nested as deeply as the graph is long, so the innermost are written first.
  for (std::vector<size_t> waiting = {index}; !waiting.empty();) {
    const size_t top = waiting.back();
    const size_t before = waiting.size();
    const Algebra::Atom& atom = algebra_.atoms()[top];
    for (const Size operand : {atom.b, atom.a}) {
      for (const auto& [monomial, coefficient] : algebra_.polynomial(operand)) {
        std::ranges::copy_if(monomial, std::back_inserter(waiting),
                             [&](size_t inner) { return !by_atom_.contains(inner); });
      }
    }
    if (waiting.size() > before) continue;
    if (!by_atom_.contains(top)) by_atom_.emplace(top, write(atom));
    waiting.pop_back();
  }
  return by_atom_.at(index);
}

int32_t ExpressionTable::write(const Algebra::Atom& atom) {
  if (!atom.op) {
    return add(
        {atom.at_largest, static_cast<int32_t>(atom.a.value()), 0, schema::SizeOp::Dimension});
  }
  const int32_t a = index_of(atom.a);
  return combine(*atom.op, a, index_of(atom.b));
}

int32_t ExpressionTable::combine(Arithmetic op, int32_t a, int32_t b) {
  const Size value = apply(op, expressions_[a].value(), expressions_[b].value());
  const int code = static_cast<int>(schema::SizeOp::Add) + static_cast<int>(op);
  return add({value.value(), a, b, static_cast<schema::SizeOp>(code)});
}

int32_t ExpressionTable::add(const schema::Expression& expression) {
  const auto [entry, added] =
      by_content_.try_emplace({expression.op(), expression.value(), expression.a(), expression.b()},
                              static_cast<int32_t>(expressions_.size()));
  if (added) expressions_.push_back(expression);
  return entry->second;
}

}  // namespace rt::converter
