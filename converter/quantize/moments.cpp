#include "converter/quantize/moments.h"

#include <algorithm>
#include <cmath>

#include "converter/measure/runner.h"
#include "converter/quantize/matrices.h"

namespace rt::converter {
namespace {

/// Neighbouring pixels tell much the same, so a sample gives no more rows than this.
constexpr int64_t kRowsPerSample = 256;
/// Rows wait until this many can be added in one pass over the sums.
constexpr size_t kRowsPerPass = 256;
/// For the sums of all products together.
constexpr size_t kMemoryBudget = size_t{1} << 30;

/// Where a product finds the inputs of each row. A Linear reads images of one pixel.
struct Patches {
  std::array<int64_t, 2> taps = {1, 1}, strides = {1, 1}, dilations = {1, 1}, before = {},
                         after = {};
  size_t groups = 1, depth = 0;
  bool is_image = false;

  explicit Patches(const Node& node) : is_image(node.op != Op::Linear) {
    depth = node.inputs[1].size(-1).value();
    if (!is_image) return;
    groups = node.inputs[1].size(0).value();
    for (size_t i = 0; i < 2; ++i) {
      taps[i] = node.attributes.window[i];
      strides[i] = node.attributes.strides[i];
      dilations[i] = node.attributes.dilations[i];
      // Padding that varies with the shape moves a window by a pixel, which matters little here.
      before[i] = at_largest(node.sizes[i]);
      after[i] = at_largest(node.sizes[2 + i]);
    }
  }
  friend auto operator<=>(const Patches&, const Patches&) = default;

  int64_t outputs(size_t axis, int64_t inputs) const {
    const int64_t room = inputs + before[axis] + after[axis] - (taps[axis] - 1) * dilations[axis];
    return room > 0 ? (room - 1) / strides[axis] + 1 : 0;
  }
};

class Accumulator {
 public:
  Accumulator(const Patches& patches, bool with_products)
      : patches_(patches),
        width_(patches.groups * patches.depth),
        sums_(width_),
        products_(with_products ? width_ * patches.depth : 0) {}

  void add(const TensorView& x) {
    if (x.elements() == 0) return;
    const int64_t height = patches_.is_image ? x.shape[1] : 1;
    const int64_t width = patches_.is_image ? x.shape[2] : 1;
    const int64_t image = height * width * x.shape.back();
    const int64_t columns = patches_.outputs(1, width);
    const int64_t pixels = patches_.outputs(0, height) * columns;
    const int64_t rows = static_cast<int64_t>(x.elements()) / image * pixels;
    const int64_t taken = std::min(rows, kRowsPerSample);
    for (int64_t i = 0; i < taken; ++i) {
      // One from each equal stretch, at a place that keeps moving so as to meet no period of x.
      const int64_t first = rows * i / taken;
      const auto length = static_cast<size_t>(rows * (i + 1) / taken - first);
      const auto row = first + static_cast<int64_t>((count_ * 2654435761U >> 16) % length);
      gather(x.as<float>().data() + row / pixels * image, {height, width, x.shape.back()},
             row % pixels / columns, row % columns);
    }
  }

  std::shared_ptr<const Moments> finish() {
    flush();
    Moments moments;
    for (const double sum : sums_) moments.means.push_back(static_cast<float>(sum / count_));
    if (!std::ranges::all_of(moments.means, [](float x) { return std::isfinite(x); })) return {};
    const size_t square = patches_.depth * patches_.depth;
    for (size_t group = 0; group * square < products_.size(); ++group) {
      const auto matrix = std::span(products_).subspan(group * square, square);
      to_covariance(matrix, &moments.means[group * patches_.depth]);
      if (!factor_from_the_end(matrix, patches_.depth)) std::ranges::fill(matrix, 0);
    }
    moments.feedback = std::move(products_);
    return std::make_shared<const Moments>(std::move(moments));
  }

 private:
  void gather(const float* image, const Shape& shape, int64_t y, int64_t x) {
    waiting_.resize(waiting_.size() + width_);
    float* row = &waiting_[waiting_.size() - width_];
    const size_t channels = shape[2] / patches_.groups;
    for (int64_t tap = 0; tap < patches_.taps[0] * patches_.taps[1]; ++tap) {
      const auto position = [&](size_t axis, int64_t output, int64_t index) {
        return output * patches_.strides[axis] + index * patches_.dilations[axis] -
               patches_.before[axis];
      };
      const int64_t line = position(0, y, tap / patches_.taps[1]);
      const int64_t column = position(1, x, tap % patches_.taps[1]);
      if (line < 0 || line >= shape[0] || column < 0 || column >= shape[1]) continue;
      const float* pixel = image + (line * shape[1] + column) * shape[2];
      for (size_t group = 0; group < patches_.groups; ++group) {
        std::copy_n(pixel + group * channels, channels,
                    row + group * patches_.depth + tap * channels);
      }
    }
    for (size_t k = 0; k < width_; ++k) sums_[k] += row[k];
    if (++count_ % kRowsPerPass == 0) flush();
  }

  void flush() {
    const size_t depth = patches_.depth;
    for (size_t k = 0; k < width_ && !products_.empty() && !waiting_.empty(); k += depth) {
      const Matrix<const float> rows = {&waiting_[k], waiting_.size() / width_, depth, width_};
      add_lower_products(1, rows, rows, &products_[k * depth], depth);
    }
    waiting_.clear();
  }

  /// The error of the mean is left to the bias. Adding to the diagonal keeps the weights from
  /// fitting the accidents of the samples, the more so the fewer rows there were for each input.
  void to_covariance(std::span<float> matrix, const float* means) const {
    const size_t depth = patches_.depth;
    const auto count = static_cast<float>(count_);
    double trace = 0;
    for (size_t i = 0; i < depth; ++i) {
      float* row = &matrix[i * depth];
      for (size_t j = 0; j <= i; ++j) row[j] = row[j] / count - means[i] * means[j];
      trace += row[i];
    }
    const double damping = (0.01 + 0.1 * static_cast<double>(depth) / count) * trace / depth;
    for (size_t i = 0; i < depth; ++i) matrix[i * depth + i] += static_cast<float>(damping);
  }

  Patches patches_;
  size_t width_;
  size_t count_ = 0;
  std::vector<double> sums_;
  std::vector<float> products_, waiting_;
};

}  // namespace

MomentsByNode measure_inputs(const Graph& graph, const std::vector<const Node*>& products,
                             const Samples& samples, const Progress& progress,
                             const Runner::Watch& watch) {
  struct Reader {
    Accumulator accumulator;
    std::vector<const Node*> nodes;
  };
  // By the id of the input. The shallowest products come first, so that the budget serves most.
  std::map<size_t, std::map<Patches, Reader>> readers;
  std::vector<const Node*> by_depth = products;
  std::ranges::stable_sort(by_depth, {}, [](const Node* node) { return Patches(*node).depth; });
  size_t budget = kMemoryBudget;
  for (const Node* node : by_depth) {
    const Patches patches(*node);
    std::map<Patches, Reader>& of_input = readers[node->inputs[0].id()];
    if (!of_input.contains(patches)) {
      const size_t bytes = patches.groups * patches.depth * patches.depth * sizeof(float);
      const bool with_products = node->op != Op::DepthwiseConv && bytes <= budget;
      if (with_products) budget -= bytes;
      of_input.emplace(patches, Reader{Accumulator(patches, with_products), {}});
    }
    of_input.at(patches).nodes.push_back(node);
  }

  Runner runner(graph);
  size_t done = 0;
  samples.for_each([&](const Sample& sample) {
    runner.run(sample, [&](Value value, const TensorView& tensor) {
      for (auto& [patches, reader] : readers[value.id()]) reader.accumulator.add(tensor);
      if (watch) watch(value, tensor);
    });
    progress(watch ? "Calibrating" : "Measuring the inputs of weights", ++done, samples.size());
  });

  MomentsByNode result;
  for (auto& [id, of_input] : readers) {
    for (auto& [patches, reader] : of_input) {
      const std::shared_ptr<const Moments> moments = reader.accumulator.finish();
      for (const Node* node : reader.nodes) {
        if (moments) result[node] = moments;
      }
    }
  }
  return result;
}

}  // namespace rt::converter
