#include "converter/quantize/block_moments.h"

#include <algorithm>
#include <cmath>
#include <list>
#include <numeric>
#include <optional>
#include <set>

#include "converter/ir/layers.h"
#include "converter/quantize/matrices.h"

namespace rt::converter {
namespace {

/// For the sums of all layers together. It also bounds the work for each row.
constexpr uint64_t kMostSums = uint64_t{1} << 28;
constexpr size_t kNarrowestGroup = 32;
/// Rows wait until this many can be added in one pass over the sums.
constexpr size_t kRowsPerPass = 64;
/// Of all calibration samples together, and at the least of each.
constexpr size_t kEnoughRows = 32768;
constexpr size_t kFewestRowsPerSample = 16;

/// The sums of the products of some neighbouring columns with one another.
class Products {
 public:
  Products(size_t first, size_t size) : first_(first), size_(size), sums_(size * size) {}

  /// The sums are symmetric, so it leaves out most of those above the diagonal.
  void add(std::span<const float> rows, size_t depth) {
    constexpr size_t kBand = 192;
    const size_t count = rows.size() / depth;
    for (size_t begin = 0; begin < size_; begin += kBand) {
      const size_t end = std::min(begin + kBand, size_);
      add_column_products(1, {&rows[first_ + begin], count, end - begin, depth},
                          {&rows[first_], count, end, depth}, &sums_[begin * size_], size_);
    }
  }

  float square(size_t k) const { return sums_[k * size_ + k]; }
  size_t size() const { return size_; }

  /// Writes the importance of its columns, and frees the sums. `typical` is the sum of squares of
  /// an ordinary column.
  BlockMoments::Group finish(size_t rows, float typical, std::span<float> importance) {
    std::vector<uint32_t> order(size_);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](uint32_t k) { return square(k); });
    // Damping keeps the weights from fitting the accidents of the samples. It does not follow the
    // mean of the diagonal, which a few columns of a decoder's first token can raise a
    // thousandfold.
    const float damping = 0.01F + 0.1F * static_cast<float>(size_) / static_cast<float>(rows);
    BlockMoments::Group group = {.feedback = std::vector<float>(size_ * size_)};
    for (size_t i = 0; i < size_; ++i) {
      float* row = &group.feedback[i * size_];
      for (size_t j = 0; j <= i; ++j) {
        row[j] = sums_[std::max(order[i], order[j]) * size_ + std::min(order[i], order[j])];
      }
      row[i] += damping * (row[i] + typical);
      group.columns.push_back(static_cast<uint32_t>(first_ + order[i]));
      importance[group.columns[i]] = row[i];
    }
    sums_ = std::vector<float>();
    if (!factor_from_the_end(group.feedback, size_)) {
      std::ranges::fill(group.feedback, 0);
      return group;
    }
    // An error costs the square of its input if no later column makes up for it, and the factor's
    // diagonal if they all do their best. The ranges are fixed before that is known.
    for (size_t i = 0; i < size_; ++i) {
      float& cost = importance[group.columns[i]];
      cost = std::sqrt(cost) * std::sqrt(group.feedback[i * size_ + i]);
    }
    return group;
  }

 private:
  size_t first_, size_;
  std::vector<float> sums_;
};

class Accumulator {
 public:
  Accumulator(size_t depth, size_t widest_group) : depth_(depth) {
    const size_t count = (depth + widest_group - 1) / widest_group;
    for (size_t i = 0; i < count; ++i) {
      groups_.emplace_back(depth * i / count, depth * (i + 1) / count - depth * i / count);
    }
  }

  /// The first row is always taken: a decoder's first token has inputs like no other's, and all
  /// later tokens attend to it.
  void add(std::span<const float> x, size_t most_rows) {
    const size_t rows = x.size() / depth_;
    const size_t taken = std::min(rows, most_rows);
    for (size_t i = 0; i < taken; ++i) {
      // One from each equal stretch, at a place that keeps moving so as to meet no period of x.
      const size_t first = rows * i / taken;
      const size_t length = i == 0 ? 1 : rows * (i + 1) / taken - first;
      const auto row =
          x.subspan((first + (++count_ * 2654435761U >> 16) % length) * depth_, depth_);
      waiting_.insert(waiting_.end(), row.begin(), row.end());
    }
    if (waiting_.size() >= kRowsPerPass * depth_) flush();
  }

  std::shared_ptr<const BlockMoments> finish() {
    flush();
    const std::optional<float> typical = typical_square();
    if (!typical) return {};
    BlockMoments moments = {.importance = std::vector<float>(depth_)};
    for (Products& group : groups_) {
      moments.groups.push_back(group.finish(count_, *typical, moments.importance));
    }
    const float most = std::ranges::max(moments.importance);
    for (float& importance : moments.importance) importance /= most;
    return std::make_shared<const BlockMoments>(std::move(moments));
  }

 private:
  void flush() {
    if (waiting_.empty()) return;
    for (Products& group : groups_) group.add(waiting_, depth_);
    waiting_ = std::vector<float>();
  }

  /// The median over the columns that were not always zero.
  std::optional<float> typical_square() const {
    std::vector<float> squares;
    for (const Products& group : groups_) {
      for (size_t k = 0; k < group.size(); ++k) {
        if (!is_ordinary(group.square(k))) return {};
        if (std::isnormal(group.square(k))) squares.push_back(group.square(k));
      }
    }
    if (squares.empty()) return {};
    const auto middle = squares.begin() + std::ssize(squares) / 2;
    std::ranges::nth_element(squares, middle);
    return *middle;
  }

  size_t depth_;
  size_t count_ = 0;
  std::vector<Products> groups_;
  std::vector<float> waiting_;
};

/// Matrices by the ids of the values that they multiply.
using Readers = std::map<std::set<size_t>, std::vector<const Constant*>>;

Readers find_readers(const Plan& plan) {
  std::map<const Constant*, std::set<size_t>> inputs;
  for (const auto& [node, choice] : plan) {
    if (node->op != Op::Linear || choice.precision != Precision::Blocks) continue;
    inputs[weights_of(*node).constant()].insert(node->inputs[0].id());
  }
  for (const auto& [node, choice] : plan) {
    if (node->op == Op::Gather) inputs.erase(weights_of(*node).constant());
  }
  Readers readers;
  for (const auto& [weights, ids] : inputs) readers[ids].push_back(weights);
  return readers;
}

size_t depth_of(const std::vector<const Constant*>& matrices) {
  return static_cast<size_t>(matrices.front()->shape().back());
}

/// As many columns as may be in one group, if the sums are to fit.
size_t widest_group(const Readers& readers) {
  const auto sums = [&](size_t width) {
    uint64_t total = 0;
    for (const auto& [ids, matrices] : readers) {
      total += uint64_t{depth_of(matrices)} * std::min(depth_of(matrices), width);
    }
    return total;
  };
  size_t width = 1 << 14;
  while (width > kNarrowestGroup && sums(width) > kMostSums) width -= width / 16;
  return width;
}

}  // namespace

MomentsByWeights measure_block_inputs(const Graph& graph, const Plan& plan, size_t rows_per_run,
                                      const Runs& runs) {
  const Readers readers = find_readers(plan);
  if (readers.empty()) return {};
  const size_t width = widest_group(readers);
  std::list<Accumulator> accumulators;
  std::vector<std::vector<Accumulator*>> by_value(graph.value_count());
  for (const auto& [ids, matrices] : readers) {
    Accumulator& accumulator = accumulators.emplace_back(depth_of(matrices), width);
    for (const size_t id : ids) by_value[id].push_back(&accumulator);
  }
  runs([&](Value value, const TensorView& tensor) {
    for (Accumulator* accumulator : by_value[value.id()]) {
      accumulator->add(tensor.as<float>(), rows_per_run);
    }
  });

  MomentsByWeights result;
  for (const auto& [ids, matrices] : readers) {
    if (const auto moments = accumulators.front().finish()) {
      for (const Constant* weights : matrices) result[weights] = moments;
    }
    accumulators.pop_front();
  }
  return result;
}

MomentsByWeights measure_block_inputs(const Graph& graph, const Plan& plan, const Samples& samples,
                                      const Progress& progress) {
  const size_t rows = std::max(kEnoughRows / samples.size(), kFewestRowsPerSample);
  return measure_block_inputs(graph, plan, rows, [&](const Runner::Watch& watch) {
    Runner runner(graph);
    size_t done = 0;
    samples.for_each([&](const Sample& sample) {
      runner.run(sample, watch);
      progress("Measuring the inputs of block weights", ++done, samples.size());
    });
  });
}

}  // namespace rt::converter
