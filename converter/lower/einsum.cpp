#include "converter/lower/einsum.h"

#include <algorithm>
#include <cctype>
#include <string>

#include "converter/error.h"
#include "converter/lower/shapes.h"

namespace rt::converter::lower {
namespace {

/// One character for each axis.
using Labels = std::string;

/// An ellipsis becomes the last few of these, so that its axes line up from the right.
constexpr std::string_view kEllipsisLabels = "0123456789";
static_assert(kEllipsisLabels.size() >= kMaxRank);

/// The time to plan the products grows with the square of their number.
constexpr size_t kMaxOperands = 256;

struct Term {
  Value value;
  Labels labels;

  Size size(char label) const { return value.shape()[labels.find(label)]; }
  Sizes sizes(const Labels& some) const {
    Sizes shape;
    for (const char label : some) shape.push_back(size(label));
    return shape;
  }
  /// With the axes in that order.
  Value arranged(const Labels& order) const {
    Axes axes;
    for (const char label : order) axes.push_back(static_cast<int>(labels.find(label)));
    return transpose(value, axes);
  }
};

Labels among(Labels labels, const Labels& others) {
  std::erase_if(labels, [&](char label) { return others.find(label) == Labels::npos; });
  return labels;
}

Labels without(Labels labels, const Labels& others) {
  std::erase_if(labels, [&](char label) { return others.find(label) != Labels::npos; });
  return labels;
}

Labels parse_labels(std::string text, int64_t ellipsis_rank) {
  const size_t ellipsis = text.find("...");
  if (ellipsis != std::string::npos) text.erase(ellipsis, 3);
  if (!std::ranges::all_of(text, [](unsigned char c) { return std::isalpha(c) != 0; })) {
    fail("'{}' in its equation is not letters and at most one ellipsis", text);
  }
  if (ellipsis != std::string::npos && ellipsis_rank > 0) {
    text.insert(ellipsis, kEllipsisLabels.substr(kEllipsisLabels.size() - ellipsis_rank));
  }
  return text;
}

std::vector<Term> parse_terms(const std::string& text, const std::vector<Value>& operands) {
  if (std::ranges::count(text, ',') + 1 != std::ssize(operands)) {
    fail("'{}' in its equation does not fit {} operands", text, operands.size());
  }
  std::vector<Term> terms;
  size_t start = 0;
  for (const Value x : operands) {
    const std::string own = text.substr(start, text.find(',', start) - start);
    start += own.size() + 1;
    terms.push_back({x, parse_labels(own, x.rank() + 3 - std::ssize(own))});
    if (std::ssize(terms.back().labels) != x.rank()) {
      fail("'{}' in its equation does not fit {}", own, to_string(x.shape()));
    }
  }
  return terms;
}

/// Leaves one axis for each label.
Term take_diagonals(Term term) {
  for (size_t first = 0; first < term.labels.size(); ++first) {
    const char label = term.labels[first];
    const size_t second = term.labels.find(label, first + 1);
    if (second == Labels::npos) continue;
    const Value x = move_axis(move_axis(term.value, second, -1), first, -1);
    const Size size = x.size(-1);
    if (!may_equal(x.size(-2), size)) fail("the axes labeled '{}' differ in size", label);
    Sizes flat(x.shape().begin(), x.shape().end() - 1);
    flat.back() = size * size;
    const Value diagonal = iota(x.graph(), size) * size_scalar(x.graph(), size + 1);
    return take_diagonals({gather(reshape(x, flat), diagonal, -1),
                           term.labels.erase(second, 1).erase(first, 1) + label});
  }
  return term;
}

Term sum_all_but(const Term& term, const Labels& kept) {
  Axes axes;
  for (const char label : without(term.labels, kept)) {
    axes.push_back(static_cast<int>(term.labels.find(label)));
  }
  return {reduce(Reduction::Sum, term.value, axes, false), among(term.labels, kept)};
}

/// Sums over the labels that are not kept, each of which both terms have.
Term multiply(const Term& a, const Term& b, const Labels& kept) {
  const Labels batch = among(among(a.labels, b.labels), kept);
  const Labels summed = without(a.labels, kept);
  const Labels rows = without(a.labels, b.labels);
  const Labels columns = without(b.labels, a.labels);
  const Sizes depth = broadcast_shape(a.sizes(summed), b.sizes(summed));

  // As [batch..., own, summed].
  const auto matrices = [&](const Term& term, const Labels& own) {
    Sizes full = term.sizes(batch + own);
    for (const Size size : depth) full.push_back(size);
    Sizes shape = term.sizes(batch);
    shape.push_back(term.sizes(own).elements());
    shape.push_back(depth.elements());
    return reshape(expand(term.arranged(batch + own + summed), full), shape);
  };
  const Value product = matmul(matrices(a, rows), move_axis(matrices(b, columns), -1, -2));
  Sizes shape(product.shape().begin(), product.shape().end() - 2);
  for (const char label : rows) shape.push_back(a.size(label));
  for (const char label : columns) shape.push_back(b.size(label));
  return {reshape(product, shape), batch + rows + columns};
}

/// Without an arrow, the result has the ellipsis and then the letters that occur once.
Labels result_labels(const std::string& equation, const std::vector<Term>& terms) {
  Labels all;
  for (const Term& term : terms) all += term.labels;
  Labels labels = among(Labels(kEllipsisLabels), all);
  if (const size_t arrow = equation.find("->"); arrow != std::string::npos) {
    labels = parse_labels(equation.substr(arrow + 2), std::ssize(labels));
  } else {
    std::ranges::sort(all);
    for (const char label : without(all, labels)) {
      if (std::ranges::count(all, label) == 1) labels += label;
    }
  }
  for (const char label : labels) {
    if (std::ranges::count(labels, label) > 1 || all.find(label) == Labels::npos) {
      fail("'{}' must occur in an operand, and only once in the result", label);
    }
  }
  return labels;
}

}  // namespace

Value einsum(std::string_view equation, const std::vector<Value>& operands) {
  if (operands.size() > kMaxOperands) {
    fail("it has more than {} operands; export it as several products", kMaxOperands);
  }
  const std::string text = without(std::string(equation), " ");
  const std::vector<Term> terms = parse_terms(text.substr(0, text.find("->")), operands);
  const Labels result = result_labels(text, terms);
  const auto needed_after = [&](size_t index) {
    Labels labels = result;
    for (size_t i = index + 1; i < terms.size(); ++i) labels += terms[i].labels;
    return labels;
  };
  Term product = sum_all_but(take_diagonals(terms[0]), needed_after(0));
  for (size_t i = 1; i < terms.size(); ++i) {
    const Labels kept = needed_after(i);
    product = multiply(product, sum_all_but(take_diagonals(terms[i]), kept + product.labels), kept);
  }
  return product.arranged(result);
}

}  // namespace rt::converter::lower
