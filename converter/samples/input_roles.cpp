#include "converter/samples/input_roles.h"

#include <algorithm>
#include <map>

#include "converter/images/image_input.h"
#include "converter/ir/layers.h"
#include "converter/samples/first_layers.h"
#include "converter/samples/gains.h"

namespace rt::converter {
namespace {

constexpr int64_t kShortestSound = 256;

/// Gives each dimension a value when it is first met.
class Dimensions {
 public:
  explicit Dimensions(const Algebra& algebra) : algebra_(algebra) {}

  /// A new dimension comes as close to `wanted` as it can.
  int64_t value(Size size, int64_t wanted = INT64_MAX) {
    if (size.known()) return size.value();
    Size sum = 0;
    for (const auto& [monomial, coefficient] : algebra_.polynomial(size)) {
      Size term = coefficient;
      for (const size_t index : monomial) {
        const Algebra::Atom& atom = algebra_.atoms()[index];
        if (!atoms_.contains(index)) {
          atoms_[index] = atom.op ? apply(*atom.op, value(atom.a, wanted), value(atom.b, wanted))
                                  : std::clamp(wanted, atom.range.min, atom.range.max);
        }
        term = term * atoms_[index];
      }
      sum = sum + term;
    }
    return sum.value();
  }

 private:
  const Algebra& algebra_;
  std::map<size_t, Size> atoms_;
};

/// For each input, the rows of the tables that it indexes, or 0.
std::vector<int64_t> find_vocabularies(const Graph& graph, bool smallest) {
  std::vector<int64_t> vocabularies(graph.inputs.size());
  // By the id of a value: that of the input whose whole numbers it comes from.
  std::vector<int64_t*> sources(graph.value_count());
  for (size_t i = 0; i < vocabularies.size(); ++i) {
    sources[graph.inputs[i].value.id()] = &vocabularies[i];
  }
  for (const Node* node : graph.nodes()) {
    const Value y = node->outputs[0];
    for (size_t i = 0; i < node->inputs.size(); ++i) {
      const Value x = node->inputs[i];
      int64_t* source = x ? sources[x.id()] : nullptr;
      if (source == nullptr) continue;
      // Keras passes tokens as floats.
      const bool keeps = is_float(x.dtype()) ? moves_data(node->op) ||
                                                   (node->op == Op::Cast && !is_float(y.dtype()))
                                             : !is_float(y.dtype());
      if (keeps && sources[y.id()] == nullptr) sources[y.id()] = source;
      if (node->op != Op::Embedding && (node->op != Op::Gather || i != 1)) continue;
      const Size rows = node->op == Op::Gather ? node->inputs[0].size(node->attributes.axis)
                                               : node->inputs[1].size(0);
      if (rows.known() && (*source == 0 || (rows.value() < *source) == smallest)) {
        *source = rows.value();
      }
    }
  }
  return vocabularies;
}

Content content_of(const Port& port, int64_t vocabulary, const Node* layer) {
  const Sizes& shape = port.value.shape();
  if (is_mask(port)) return Content::Mask;
  if (vocabulary > 0) return Content::Tokens;
  if (has_channels_first(shape).has_value()) return Content::Image;
  const auto is_long = [](Size size) { return at_largest(size) >= kShortestSound; };
  const auto is_wide = [](Size size) { return range_of(size).min > 2; };
  const auto axis = std::ranges::find_if(shape, is_long);
  // A Linear that reads the whole axis takes its elements for separate features.
  if (axis != shape.end() && std::ranges::count_if(shape, is_wide) == (is_wide(*axis) ? 1 : 0) &&
      (layer == nullptr || layer->op != Op::Linear ||
       layer->inputs[0].size(-1).value() < at_largest(*axis))) {
    return Content::Sound;
  }
  const DType dtype = port.value.dtype();
  if (is_float(dtype) || size_of(dtype) <= 2) return Content::Features;
  if (is_named(port, "len")) return Content::Length;
  return layer != nullptr ? Content::Features : Content::Ones;
}

/// The size of the axis of time. That is the longest one, of those that vary if any does.
int64_t length_of(const Sizes& declared, const Shape& shape, bool shortest) {
  std::vector<std::pair<bool, int64_t>> axes;
  for (size_t i = 0; i < shape.rank(); ++i) {
    if (shape[i] > 1) axes.emplace_back(!shortest && !declared[i].known(), shape[i]);
  }
  if (axes.empty()) return 1;
  return (shortest ? std::ranges::min(axes) : std::ranges::max(axes)).second;
}

}  // namespace

bool is_mask(const Port& input) { return is_named(input, "mask") && !is_named(input, "masked"); }

std::vector<InputRole> find_roles(const Graph& graph, Reading reading) {
  const std::vector<int64_t> vocabularies = find_vocabularies(graph, reading.cautious);
  const std::vector<const Node*> layers = find_first_layers(graph);
  Dimensions dimensions(*graph.algebra());
  std::vector<InputRole> roles;
  for (size_t i = 0; i < layers.size(); ++i) {
    const Sizes& shape = graph.inputs[i].value.shape();
    InputRole& role = roles.emplace_back();
    role.content = content_of(graph.inputs[i], vocabularies[i], layers[i]);
    if (!find_gains(graph, graph.inputs[i].value).empty()) role.content = Content::Ones;
    role.channels_first = has_channels_first(shape).value_or(false);
    role.count = vocabularies[i];
    // Powers of two suit a model that halves its sizes.
    const int64_t usual = role.content == Content::Sound   ? 32768
                          : role.content == Content::Image ? 256
                                                           : 64;
    for (const Size size : shape) {
      const bool batch = role.shape.rank() == 0 && shape.rank() > 1;
      const int64_t wanted = batch && at_largest(size) <= at_largest(shape[1]) ? 1 : usual;
      role.shape.push_back(dimensions.value(size, reading.largest_shapes ? INT64_MAX : wanted));
    }
    if (role.content == Content::Length) {
      role.count = length_of(graph.inputs[0].value.shape(), roles[0].shape, reading.cautious);
    }
  }
  return roles;
}

}  // namespace rt::converter
