#include "converter/ir/algebra.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "converter/error.h"
#include "converter/limits.h"

namespace rt::converter {
namespace {

using Monomial = Algebra::Monomial;
using Polynomial = Algebra::Polynomial;

constexpr int64_t kMaxTabulated = 8192;
constexpr size_t kMaxTerms = 256;
constexpr size_t kMaxDegree = 256;
/// About what a term of a polynomial costs, in bytes and in steps.
constexpr size_t kTermCost = 100;
/// Atoms share their operands, so a formula's text could be exponentially long.
constexpr size_t kLongestText = 400;
constexpr int64_t kUnbounded = INT64_MAX;

int64_t checked(Size number) {
  if (number == Size::kInvalid) fail("a size overflows 64 bits");
  return number.value();
}

/// Bounds may saturate, where values may not.
Range hull(std::initializer_list<long double> values) {
  const auto clip = [](long double x) {
    if (x >= 0x1p62L) return kUnbounded;
    return x <= -0x1p62L ? -kUnbounded : static_cast<int64_t>(x);
  };
  return {clip(std::min(values)), clip(std::max(values))};
}

Range combine(Arithmetic op, Range a, Range b) {
  const long double a0 = a.min;
  const long double a1 = a.max;
  switch (op) {
    case Arithmetic::Add: return hull({a0 + b.min, a1 + b.max});
    case Arithmetic::Sub: return hull({a0 - b.max, a1 - b.min});
    case Arithmetic::Mul: return hull({a0 * b.min, a0 * b.max, a1 * b.min, a1 * b.max});
    case Arithmetic::Min: return {std::min(a.min, b.min), std::min(a.max, b.max)};
    case Arithmetic::Max: return {std::max(a.min, b.min), std::max(a.max, b.max)};
    case Arithmetic::Div: break;
  }
  if (b.min < 0 || b.max <= 0) return hull({a0, a1, -a0, -a1});
  const Size least = std::max<int64_t>(b.min, 1);
  return {min(a.min / least, Size(a.min) / b.max).value(),
          max(a.max / least, Size(a.max) / b.max).value()};
}

/// sum += coefficient * monomial * factor
void accumulate(Polynomial& sum, int64_t coefficient, const Monomial& monomial,
                const Polynomial& factor) {
  size_t degree = 0;
  for (const auto& [other, other_coefficient] : factor) {
    degree = monomial.size() + other.size();
    Budget::spend_steps(kTermCost + degree);
    Monomial product;
    std::merge(monomial.begin(), monomial.end(), other.begin(), other.end(),
               std::back_inserter(product));
    int64_t& entry = sum[product];
    entry = checked(Size(entry) + Size(coefficient) * other_coefficient);
    if (entry == 0) sum.erase(product);
  }
  if (degree > kMaxDegree) {
    fail(
        "a size depends on the dimensions in too complex a way; give some of them one value with "
        "--dim NAME=N");
  }
}

/// Long division, if it leaves no remainder.
std::optional<Polynomial> divide_exactly(Polynomial rest, const Polynomial& divisor) {
  const auto& [lead, lead_coefficient] = *divisor.rbegin();
  Polynomial quotient;
  while (!rest.empty()) {
    const auto [top, coefficient] = *rest.rbegin();
    if (std::max(rest.size(), quotient.size()) > kMaxTerms || coefficient % lead_coefficient != 0 ||
        !std::includes(top.begin(), top.end(), lead.begin(), lead.end())) {
      return std::nullopt;
    }
    Monomial factor;
    std::set_difference(top.begin(), top.end(), lead.begin(), lead.end(),
                        std::back_inserter(factor));
    quotient[factor] = coefficient / lead_coefficient;
    accumulate(rest, -quotient[factor], factor, divisor);
  }
  return quotient;
}

/// (x / c + k) / b is (x + k c) / (c b). An exporter may write the length after several strides in
/// either way, and the two must be known to be equal also where the range is too wide for a table.
std::optional<Size> merge_quotients(const Algebra& algebra, Size a, int64_t b) {
  Polynomial terms = algebra.polynomial(a);
  const auto constant = terms.extract(Monomial());
  if (terms.size() != 1) return std::nullopt;
  const auto& [monomial, coefficient] = *terms.begin();
  // A copy, since the arithmetic below adds atoms.
  const Algebra::Atom inner = algebra.atoms()[monomial[0]];
  if (monomial.size() != 1 || coefficient != 1 || inner.op != Arithmetic::Div || !inner.b.known() ||
      inner.b.value() <= 0 || inner.b.value() > INT32_MAX / b ||
      algebra.range(inner.a).max == kUnbounded) {
    return std::nullopt;
  }
  return (inner.a + inner.b * (constant ? constant.mapped() : 0)) / (inner.b * b);
}

void append_text(const Algebra& algebra, Size size, std::string& text);

void append_text(const Algebra& algebra, const Algebra::Atom& atom, std::string& text) {
  if (!atom.op) {
    text += algebra.dimensions()[static_cast<size_t>(atom.a.value())].name;
    return;
  }
  constexpr std::array kNames = {"add(", "sub(", "mul(", "div(", "min(", "max("};
  text += kNames.at(static_cast<size_t>(*atom.op));
  append_text(algebra, atom.a, text);
  text += ", ";
  append_text(algebra, atom.b, text);
  text += ")";
}

/// Stops going deeper once the text is too long.
void append_text(const Algebra& algebra, Size size, std::string& text) {
  if (size == 0) text += "0";
  const Polynomial terms = algebra.polynomial(size);
  for (auto term = terms.rbegin(); term != terms.rend() && text.size() <= kLongestText; ++term) {
    const auto& [monomial, coefficient] = *term;
    if (term != terms.rbegin() && coefficient > 0) text += "+";
    const bool counted = coefficient != 1 || monomial.empty();
    if (counted) text += std::to_string(coefficient);
    for (size_t i = 0; i < monomial.size(); ++i) {
      if (counted || i > 0) text += "*";
      append_text(algebra, algebra.atoms()[monomial[i]], text);
    }
  }
}

const Algebra& algebra_of(Size size) { return *static_cast<const Algebra*>(size.algebra()); }

}  // namespace

Size Algebra::add_dimension(const std::string& name, Range range) {
  if (range.min == range.max) return range.min;
  if (range.min < 0 || range.min > range.max) {
    fail("the dimension '{}' cannot range from {} to {}; bound it with --dim", name, range.min,
         range.max);
  }
  // The same name and range give the same dimension again.
  Budget::spend_steps(atoms_.size());
  for (size_t i = 0; i < atoms_.size(); ++i) {
    const Atom& atom = atoms_[i];
    if (!atom.op && dimensions_[static_cast<size_t>(atom.a.value())].name == name &&
        atom.range.min == range.min && atom.range.max == range.max) {
      return by_polynomial_.at({{{i}, 1}});
    }
  }
  std::optional<Table> table;
  if (range.max - range.min < kMaxTabulated) {
    table = Table(dimensions_.size(), std::vector<int64_t>(range.max - range.min + 1));
    std::iota(table->second.begin(), table->second.end(), range.min);
  }
  atoms_.push_back(
      {.a = static_cast<int64_t>(dimensions_.size()), .range = range, .at_largest = range.max});
  dimensions_.push_back({name, range});
  return intern({{{atoms_.size() - 1}, 1}}, range, range.max, std::move(table));
}

Size Algebra::apply(Arithmetic op, Size a, Size b) {
  if (op == Arithmetic::Div && b == 0) return Size::kInvalid;
  std::optional<Table> table = tabulate(op, a, b);
  if (table) {
    const auto [low, high] = std::minmax_element(table->second.begin(), table->second.end());
    if (*low == *high) return *low;
    if (const auto same = by_table_.find(*table); same != by_table_.end()) return same->second;
  }

  const Range limits = combine(op, range(a), range(b));
  Polynomial result;
  switch (op) {
    case Arithmetic::Add:
    case Arithmetic::Sub:
      result = polynomial(a);
      accumulate(result, op == Arithmetic::Add ? 1 : -1, {}, polynomial(b));
      // A detector sums a count for each class, and what grows too long stays as it was written.
      if (result.size() > kMaxTerms) result = atom(op, a, b, limits);
      break;
    case Arithmetic::Mul:
      if (polynomial(a).size() * polynomial(b).size() > kMaxTerms) {
        result = polynomial(b) < polynomial(a) ? atom(op, b, a, limits) : atom(op, a, b, limits);
        break;
      }
      for (const auto& [monomial, coefficient] : polynomial(a)) {
        accumulate(result, coefficient, monomial, polynomial(b));
      }
      break;
    case Arithmetic::Div: {
      std::optional<Polynomial> exact = quotient(a, b);
      result = exact ? *exact : atom(op, a, b, limits);
      break;
    }
    case Arithmetic::Min:
    case Arithmetic::Max: result = extreme(op, a, b); break;
  }
  return intern(std::move(result), limits, checked(rt::apply(op, at_largest(a), at_largest(b))),
                std::move(table));
}

std::optional<Algebra::Table> Algebra::tabulate(Arithmetic op, Size a, Size b) const {
  const Table* left = a.known() ? nullptr : formula(a).table;
  const Table* right = b.known() ? nullptr : formula(b).table;
  const Table* either = left != nullptr ? left : right;
  if (either == nullptr || (!a.known() && left == nullptr) || (!b.known() && right == nullptr) ||
      (right != nullptr && right->first != either->first)) {
    return std::nullopt;
  }
  Budget::spend_steps(either->second.size());
  Table table = *either;
  for (size_t i = 0; i < table.second.size(); ++i) {
    const Size value = rt::apply(op, left != nullptr ? left->second[i] : a,
                                 right != nullptr ? right->second[i] : b);
    if (value == Size::kInvalid) return std::nullopt;
    table.second[i] = value.value();
  }
  return table;
}

std::optional<Polynomial> Algebra::quotient(Size a, Size b) {
  if (auto exact = divide_exactly(polynomial(a), polynomial(b))) return exact;
  if (!b.known() || b.value() < 0) return std::nullopt;

  // (b q + r) / b is q + r / b, so that quotients which differ by a whole part share an atom.
  Polynomial whole;
  for (const auto& [monomial, coefficient] : polynomial(a)) {
    const int64_t part = (Size(coefficient) / b).value();
    if (part != 0 && (monomial.empty() || coefficient % b.value() == 0)) whole[monomial] = part;
  }
  if (whole.empty()) {
    const std::optional<Size> merged = merge_quotients(*this, a, b.value());
    return merged ? std::optional(polynomial(*merged)) : std::nullopt;
  }
  Polynomial rest = polynomial(a);
  accumulate(rest, -b.value(), {}, whole);
  int64_t largest = 0;
  for (const auto& [monomial, coefficient] : whole) {
    Size term = coefficient;
    for (const size_t index : monomial) term = term * atoms_[index].at_largest;
    largest = checked(term + largest);
  }
  const Size taken = intern(whole, {-kUnbounded, kUnbounded}, largest, std::nullopt);
  const Nesting nesting("sizes");
  return polynomial(taken + (a - taken * b) / b);
}

Polynomial Algebra::extreme(Arithmetic op, Size a, Size b) {
  const bool smaller = op == Arithmetic::Min;
  // Compared apart first, since the difference from an open end such as INT64_MAX would overflow.
  if (range(a).max <= range(b).min) return polynomial(smaller ? a : b);
  if (range(b).max <= range(a).min) return polynomial(smaller ? b : a);
  const Range difference = range(a - b);
  if (difference.max <= 0) return polynomial(smaller ? a : b);
  if (difference.min >= 0) return polynomial(smaller ? b : a);
  if (polynomial(b) < polynomial(a)) std::swap(a, b);
  return atom(op, a, b, combine(op, range(a), range(b)));
}

Polynomial Algebra::atom(Arithmetic op, Size a, Size b, Range range) {
  const auto [entry, added] =
      atom_index_.try_emplace({op, polynomial(a), polynomial(b)}, atoms_.size());
  if (added) {
    atoms_.push_back({op, a, b, range, checked(rt::apply(op, at_largest(a), at_largest(b)))});
  }
  return {{{entry->second}, 1}};
}

Range Algebra::bounds(const Polynomial& polynomial) const {
  Range sum;
  for (const auto& [monomial, coefficient] : polynomial) {
    Range term = {coefficient, coefficient};
    for (const size_t index : monomial) term = combine(Arithmetic::Mul, term, atoms_[index].range);
    sum = combine(Arithmetic::Add, sum, term);
  }
  return sum;
}

Size Algebra::intern(Polynomial polynomial, Range range, int64_t at_largest,
                     std::optional<Table> table) {
  const Range own = bounds(polynomial);
  range = {std::max(range.min, own.min), std::min(range.max, own.max)};
  if (table) {
    const auto [low, high] = std::minmax_element(table->second.begin(), table->second.end());
    range = {*low, *high};
  }
  if (range.min == range.max) return at_largest;

  const auto [entry, added] =
      by_polynomial_.try_emplace(polynomial, Size(this, static_cast<int64_t>(formulas_.size())));
  if (added) {
    for (const auto& term : polynomial) {
      Budget::keep_memory(kTermCost + term.first.size() * sizeof(size_t));
    }
    formulas_.push_back({std::move(polynomial), range, at_largest});
  }
  // Each way of reaching a formula may teach more about it.
  Formula& known = formulas_[static_cast<size_t>(entry->second.value())];
  known.range = {std::max(range.min, known.range.min), std::min(range.max, known.range.max)};
  if (table && known.table == nullptr) {
    Budget::keep_memory(table->second.size() * sizeof(int64_t));
    known.table = &by_table_.try_emplace(std::move(*table), entry->second).first->first;
  }
  return entry->second;
}

Range Algebra::range(Size size) const {
  return size.known() ? Range{size.value(), size.value()} : formula(size).range;
}

int64_t Algebra::at_largest(Size size) const {
  return size.known() ? size.value() : formula(size).at_largest;
}

Polynomial Algebra::polynomial(Size size) const {
  if (!size.known()) return formula(size).polynomial;
  return size == 0 ? Polynomial() : Polynomial{{{}, size.value()}};
}

std::string Algebra::to_string(Size size) const {
  std::string text;
  append_text(*this, size, text);
  return text.size() > kLongestText ? text.substr(0, kLongestText) + "..." : text;
}

Range range_of(Size size) {
  return size.known() ? Range{size.value(), size.value()} : algebra_of(size).range(size);
}

int64_t at_largest(Size size) {
  return size.known() ? size.value() : algebra_of(size).at_largest(size);
}

std::string to_string(Size size) {
  return size.known() ? std::to_string(size.value()) : algebra_of(size).to_string(size);
}

std::string to_string(const Sizes& shape) {
  std::string text;
  for (const Size size : shape) text += (text.empty() ? "" : ", ") + to_string(size);
  return "[" + text + "]";
}

Size is_less(Size a, Size b) {
  if (range_of(a).max < range_of(b).min) return 1;
  if (range_of(a).min >= range_of(b).max) return 0;
  return min(max(b - a, 0), 1);
}

Size choose(Size condition, Size a, Size b) {
  if (condition.known()) return condition == 0 ? b : a;
  return b + condition * (a - b);
}

}  // namespace rt::converter
