// Sizes that depend on named dimensions.
//
// A formula is a polynomial over atoms, and an atom is a dimension or a quotient, minimum or
// maximum that would not simplify. Formulas are interned, so `==` on Size tells whether two sizes
// are known to be equal. A formula of a single dimension is also tabulated over that dimension's
// whole range, which decides its bounds and its equalities exactly, however it was spelled.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/core/base/size.h"

namespace rt::converter {

/// Both ends are included.
struct Range {
  int64_t min = 0;
  int64_t max = 0;
};

struct Dimension {
  std::string name;
  Range range;
};

class Algebra final : public SizeAlgebra {
 public:
  struct Atom {
    /// Without one, the atom is dimension number `a`.
    std::optional<Arithmetic> op;
    Size a, b;
    Range range;
    int64_t at_largest = 0;
  };
  /// A sorted list of indices into atoms().
  using Monomial = std::vector<size_t>;
  /// By degree first: an order that multiplication keeps, as long division needs.
  struct MonomialOrder {
    bool operator()(const Monomial& a, const Monomial& b) const {
      return a.size() != b.size() ? a.size() < b.size() : a < b;
    }
  };
  /// The non-zero coefficient of each monomial.
  using Polynomial = std::map<Monomial, int64_t, MonomialOrder>;

  /// A range of one value gives that number, and adds no dimension.
  Size add_dimension(const std::string& name, Range range);
  Size apply(Arithmetic op, Size a, Size b) override;

  /// Bounds that always hold. They are tight for a formula of one dimension, and for products of
  /// such formulas that grow with their dimension.
  Range range(Size size) const;
  /// The value when every dimension is at its maximum.
  int64_t at_largest(Size size) const;
  Polynomial polynomial(Size size) const;
  std::string to_string(Size size) const;

  const std::vector<Dimension>& dimensions() const { return dimensions_; }
  const std::vector<Atom>& atoms() const { return atoms_; }

 private:
  /// A dimension, and a formula's value for each value of it.
  using Table = std::pair<size_t, std::vector<int64_t>>;
  struct Formula {
    Polynomial polynomial;
    Range range;
    int64_t at_largest = 0;
    const Table* table = nullptr;
  };

  const Formula& formula(Size size) const { return formulas_[static_cast<size_t>(size.value())]; }
  std::optional<Table> tabulate(Arithmetic op, Size a, Size b) const;
  std::optional<Polynomial> quotient(Size a, Size b);
  Polynomial extreme(Arithmetic op, Size a, Size b);
  Polynomial atom(Arithmetic op, Size a, Size b, Range range);
  Range bounds(const Polynomial& polynomial) const;
  Size intern(Polynomial polynomial, Range range, int64_t at_largest, std::optional<Table> table);

  std::vector<Dimension> dimensions_;
  std::vector<Atom> atoms_;
  std::vector<Formula> formulas_;
  std::map<Polynomial, Size> by_polynomial_;
  std::map<Table, Size> by_table_;
  std::map<std::tuple<Arithmetic, Polynomial, Polynomial>, size_t> atom_index_;
};

// These work on numbers and formulas alike.
Range range_of(Size size);
int64_t at_largest(Size size);
std::string to_string(Size size);
std::string to_string(const Sizes& shape);

/// 1 where a < b, and 0 elsewhere.
Size is_less(Size a, Size b);
/// `a` where the condition is 1, and `b` where it is 0.
Size choose(Size condition, Size a, Size b);

}  // namespace rt::converter
