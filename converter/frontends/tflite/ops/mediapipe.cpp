// MediaPipe's custom operators. The options of its layers are LiteRT's C structures as they lie in
// memory, and those of its crops are FlexBuffers.
#include <cmath>
#include <cstring>

#include "converter/frontends/tflite/operators.h"
#include "converter/frontends/tflite/settings.h"
#include "converter/lower/complex.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/indexing.h"
#include "converter/lower/patches.h"
#include "converter/lower/ranges.h"
#include "converter/lower/sampling.h"
#include "converter/lower/shapes.h"
#include "converter/lower/transposed_convolution.h"

namespace rt::converter::tflite {
namespace {

/// The padding and the strides, which come first in each structure, and what follows in a pool's.
struct Layer {
  int32_t padding, stride_w, stride_h;
  int32_t filter_w, filter_h, activation;

  bool same() const { return padding == 1; }
};

Layer read_layer(const Call& call, size_t fields) {
  const std::span<const std::byte> bytes = call.context().model.custom_options(call.node());
  Layer layer = {};
  const size_t size = fields * sizeof(int32_t);
  if (bytes.size() >= size) std::memcpy(&layer, bytes.data(), size);
  if ((layer.padding != 1 && layer.padding != 2) || layer.activation < 0 ||
      layer.activation > static_cast<int>(file::ActivationFunctionType::MAX)) {
    fail("its options are damaged; download or export the model again");
  }
  return layer;
}

Value image(const Call& call) {
  const Value x = call.input(0);
  if (x.rank() != 4) fail("needs an image of rank 4, not {}", to_string(x.shape()));
  return x;
}

Value transposed_with_bias(const Call& call) {
  const Layer layer = read_layer(call, 3);
  const Value x = image(call);
  const Value weights = call.input(1);
  lower::Window window = {{at_largest(weights.size(1)), layer.stride_h},
                          {at_largest(weights.size(2)), layer.stride_w}};
  lower::check_window(x, window);
  const std::vector<int>& input = call.tensor(0).shape;
  const std::vector<int>& output = call.output().shape;
  for (int i = 1; i <= 2; ++i) {
    lower::WindowAxis& axis = window[i - 1];
    const Size whole = (x.size(i) - 1) * axis.stride + axis.taps;
    Size result = layer.same() ? x.size(i) * axis.stride : whole;
    // Several sizes fit a stride, and only the output's tensor tells which one is meant.
    if (input.size() == 4 && output.size() == 4 && x.size(i) == input[i]) result = output[i];
    if (layer.same()) lower::pad_to_same(axis, result);
    axis.after = whole - axis.before - result;
  }
  return move_axis(lower::transposed_convolution(move_axis(x, -1, 1), move_axis(weights, -1, 0),
                                                 call.optional_input(2), window, 1),
                   1, -1);
}

/// Gives each maximum, and its tap as a float.
Values pool_with_taps(const Call& call) {
  const Layer layer = read_layer(call, 6);
  Value x = image(call);
  lower::Window window = {{layer.filter_h, layer.stride_h}, {layer.filter_w, layer.stride_w}};
  lower::check_window(x, window);
  for (int i = 0; layer.same() && i < 2; ++i) lower::pad_to_same(window[i], x.size(i + 1));
  x = pad(x, {0, window[0].before, window[1].before, 0}, {0, window[0].after, window[1].after, 0},
          scalar_like(x, -INFINITY));
  for (const int i : {1, 0}) {
    const lower::WindowAxis axis = {window[i].taps, window[i].stride};
    const Size count = (x.size(i + 1) - axis.taps) / axis.stride + 1;
    x = gather(x, lower::tap_positions(call.graph(), axis, count), i + 1);
  }
  x = move_axis(x, 2, 3);
  x = reshape(x, {x.size(0), x.size(1), x.size(2), x.size(3) * x.size(4), x.size(5)});
  // MediaPipe adds a tenth, so that truncation cannot give the tap before.
  return {activate(reduce(Reduction::Max, x, {3}, false),
                   static_cast<file::ActivationFunctionType>(layer.activation)),
          cast(reduce(Reduction::ArgMax, x, {3}, false), DType::Float32) + 0.1};
}

Value unpool(const Call& call) {
  const Layer layer = read_layer(call, 6);
  if (layer.stride_h != layer.filter_h || layer.stride_w != layer.filter_w) {
    fail("its stride differs from its window; export it with windows that tile the image");
  }
  const Value x = image(call);
  const Sizes spread = {x.size(0), x.size(1), 1, x.size(2), 1, x.size(3)};
  const Value taps = reshape(lower::real_iota(call.graph(), Size(layer.filter_h) * layer.filter_w),
                             {layer.filter_h, 1, layer.filter_w, 1});
  const Value chosen = reshape(unary(UnaryFunction::Floor, call.input(1)), spread);
  return reshape(select(lower::equal(chosen, taps), reshape(x, spread), scalar_like(x, 0)),
                 {x.size(0), x.size(1) * layer.filter_h, x.size(2) * layer.filter_w, x.size(3)});
}

// The crops of the models with attention. A matrix [B, 4, 4] takes a point of the crop to the
// image. Points are complex numbers here, with x as the real part.

void require_second_version(const Call& call) {
  if (call.context().model.operator_version(call.node()) != 2) {
    fail("only its version 2 is supported; take the model from a current MediaPipe");
  }
}

/// From [B, N, 2 or more] to [B, N].
lower::Complex points_in(Value landmarks) {
  if (landmarks.rank() != 3) {
    fail("needs landmarks of rank 3, not {}", to_string(landmarks.shape()));
  }
  return lower::parts_of(slice(landmarks, 2, 0, 2));
}

/// The points broadcast to [B, N].
lower::Complex transformed(lower::Complex points, Value matrix) {
  const Value entries = lower::reshape_inferring(matrix, {-1, 16});
  const auto times_row = [&](int row) {
    const auto entry = [&](int column) { return slice(entries, 1, 4 * row + column, 1); };
    const Value across = entry(0) * points.real;
    const Value both = across + entry(1) * points.imaginary;
    return both + entry(3);
  };
  return {times_row(0), times_row(1)};
}

/// The crop is the box around some landmarks, once two of them are turned to the target's angle.
Value crop_around_landmarks(const Call& call) {
  require_second_version(call);
  const Settings settings(call.context().model.custom_options(call.node()));
  const Value landmarks = call.input(0);
  const auto landmark = [&](const char* key) {
    return slice(landmarks, 1, settings.integer(key), 1);
  };
  const Value left = landmark("left_rotation_idx");
  const Value angle = lower::phase(points_in(landmark("right_rotation_idx") - left)) -
                      settings.real("target_rotation_radians");
  const lower::Complex turn = lower::polar(scalar_like(angle, 1), angle);

  const std::vector<int32_t> subset = settings.integers("subset_idxs");
  const Value indices = call.graph().constant(Constant({std::ssize(subset)}, subset));
  const Value upright = lower::interleaved(
      lower::product(points_in(gather(landmarks, indices, 1)), lower::conjugate(turn)));
  const Value least = reduce(Reduction::Min, upright, {1}, true);
  const Value most = reduce(Reduction::Max, upright, {1}, true);
  const std::vector<float> scales = {settings.real("scale_x"), settings.real("scale_y")};
  const Value size = (most - least) * call.graph().constant(Constant({2}, scales));
  const lower::Complex corner = lower::product(points_in((least + most - size) * 0.5), turn);
  const Value step_x = points_in(size).real / settings.integer("output_width");
  const Value step_y = points_in(size).imaginary / settings.integer("output_height");
  settings.refuse_unread();

  const Value zero = expand(scalar_like(angle, 0), angle.shape());
  const Value one = zero + 1;
  const Value first_row = concat({turn.real * step_x, 0 - turn.imaginary * step_y, zero}, 1);
  const Value second_row = concat({turn.imaginary * step_x, turn.real * step_y, zero}, 1);
  const Value others = concat({zero, zero, one, zero, zero, zero, zero, one}, 1);
  return reshape(concat({first_row, corner.real, second_row, corner.imaginary, others}, 1),
                 {landmarks.size(0), 4, 4});
}

/// It is zero where a pixel's center falls outside those of the image.
Value crop_image(const Call& call) {
  require_second_version(call);
  const Settings settings(call.context().model.custom_options(call.node()));
  const Sizes crop = {settings.integer("output_height"), settings.integer("output_width")};
  settings.refuse_unread();
  Graph& graph = call.graph();
  const auto centers = [&](int axis) {
    const Value numbers = cast(lower::positions(graph, crop[axis], axis, 2), DType::Float32);
    return lower::flatten(expand(numbers + 0.5, crop));
  };
  const Value x = image(call);
  const Value points =
      reshape(lower::interleaved(transformed({centers(1), centers(0)}, call.input(1))),
              {x.size(0), crop[0], crop[1], 2});
  const Value sides = cast(size_vector(graph, {x.size(2), x.size(1)}), DType::Float32);
  const Value inside = lower::clip(points, scalar_like(x, 0.5), sides - 0.5);
  const Value y = lower::grid_sample(move_axis(x, -1, 1), inside * 2 / sides - 1,
                                     {.outside = lower::Sampling::Outside::Border});
  const Value kept = cast(lower::equal(inside, points), DType::Float32);
  return move_axis(y, 1, -1) * reduce(Reduction::Min, kept, {3}, true);
}

Value landmarks_from_crop(const Call& call) {
  require_second_version(call);
  const Value landmarks = call.input(0);
  const Value moved = lower::interleaved(transformed(points_in(landmarks), call.input(1)));
  return concat({moved, slice(landmarks, 2, 2, landmarks.size(2) - 2)}, 2);
}

}  // namespace

Operators mediapipe_operators() {
  return {
      {"custom:Convolution2DTransposeBias", transposed_with_bias},
      {"custom:Landmarks2TransformMatrix", crop_around_landmarks, 2},
      {"custom:MaxPoolingWithArgmax2D", pool_with_taps},
      {"custom:MaxUnpooling2D", unpool},
      {"custom:TransformLandmarks", landmarks_from_crop, 2},
      {"custom:TransformTensorBilinear", crop_image, 2},
  };
}

}  // namespace rt::converter::tflite
