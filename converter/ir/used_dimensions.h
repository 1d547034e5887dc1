#pragma once

#include <vector>

#include "converter/ir/algebra.h"

namespace rt::converter {

/// The dimensions that some sizes depend on.
class UsedDimensions {
 public:
  explicit UsedDimensions(const Algebra& algebra)
      : algebra_(algebra), atoms_(algebra.atoms().size()), used_(algebra.dimensions().size()) {}

  void add(Size size) {
    if (size.known()) return;
    for (std::vector<Size> waiting = {size}; !waiting.empty();) {
      const Algebra::Polynomial terms = algebra_.polynomial(waiting.back());
      waiting.pop_back();
      for (const auto& [monomial, coefficient] : terms) {
        for (const size_t index : monomial) {
          if (atoms_[index]) continue;
          atoms_[index] = true;
          const Algebra::Atom& atom = algebra_.atoms()[index];
          if (!atom.op) used_[static_cast<size_t>(atom.a.value())] = true;
          waiting.insert(waiting.end(), {atom.a, atom.b});
        }
      }
    }
  }
  bool contains(size_t dimension) const { return used_.at(dimension); }

 private:
  const Algebra& algebra_;
  std::vector<bool> atoms_, used_;
};

}  // namespace rt::converter
