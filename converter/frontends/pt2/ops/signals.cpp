// Fourier transforms and their windows. A signal here has a last axis of one part or of two.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "converter/frontends/pt2/complex.h"
#include "converter/lower/fourier.h"
#include "converter/lower/indexing.h"
#include "converter/lower/ranges.h"
#include "converter/lower/shapes.h"

namespace rt::converter::pt2 {
namespace {

using lower::Fourier;

constexpr Fourier kForward = {};
constexpr Fourier kInverse = {.inverse = true};
constexpr Fourier kFromReal = {.one_sided = true};
constexpr Fourier kToReal = {.inverse = true, .one_sided = true};

Value signal_of(const Call& call) {
  return call.is_complex(0) ? call.self() : unsqueeze(cast(call.self(), DType::Float32), -1);
}

Value as_result(Value x) { return x.size(-1) == 1 ? squeeze(x, -1) : x; }

int64_t fixed_length(Size length) {
  if (!length.known()) {
    fail("the length of a transform is {}, but must be fixed; use --dim NAME=N", to_string(length));
  }
  return length.value();
}

/// One transform along each axis, of which the last is the one that may be one-sided.
struct Transforms {
  Fourier how;
  Axes axes;
  /// For each axis, or empty. A length of -1 is the axis's own.
  std::vector<Size> lengths;
  /// The result is divided by this power of the number of elements in a transform.
  double power = 0;
};

Value transformed(Value x, const Transforms& job) {
  if (!job.lengths.empty() && job.lengths.size() != job.axes.size()) {
    fail("it needs one length for each axis");
  }
  const int count = static_cast<int>(job.axes.size());
  double elements = 1;
  for (int step = 0; step < count; ++step) {
    // Real numbers go into the first transform, or come out of the last.
    const int i = job.how.inverse ? step : count - 1 - step;
    const int axis = job.axes[i];
    const Fourier how = {job.how.inverse, job.how.one_sided && i == count - 1};
    const Size own = how.inverse && how.one_sided ? 2 * (x.size(axis) - 1) : x.size(axis);
    const int64_t length =
        fixed_length(job.lengths.empty() || job.lengths[i] == -1 ? own : job.lengths[i]);
    x = move_axis(lower::fourier(move_axis(x, axis, -2), length, how), -2, axis);
    elements *= static_cast<double>(length);
  }
  // An inverse has divided by them already.
  return x * std::pow(elements, (job.how.inverse ? 1 : 0) - job.power);
}

double power_of_norm(const Call& call, bool inverse) {
  const std::string norm = call.text("norm", "backward");
  if (norm == "ortho") return 0.5;
  return norm == (inverse ? "backward" : "forward") ? 1 : 0;
}

/// torch.fft's functions of `kAxes` axes, where 0 stands for any number.
template <const Fourier& kHow, int kAxes>
Value fft(const Call& call) {
  const Value x = signal_of(call);
  const int rank = x.rank() - 1;
  Transforms job = {kHow, lower::normalize_axes(call.integers("dim"), rank),
                    call.sizes(kAxes == 1 ? "n" : "s"), power_of_norm(call, kHow.inverse)};
  if (!call.has("dim")) {
    const int any = job.lengths.empty() ? rank : static_cast<int>(job.lengths.size());
    job.axes = lower::axes_between(normalize_axis(kAxes > 0 ? -kAxes : -any, rank), rank);
  }
  const Value y = transformed(x, job);
  return call.gives_complex() && y.size(-1) == 1 ? lower::interleaved({squeeze(y, -1)})
                                                 : as_result(y);
}

/// What those decompose into.
Value core_fft(const Call& call, Fourier how, Size last_length = -1) {
  const Value x = signal_of(call);
  Transforms job = {how,
                    lower::normalize_axes(call.integers("dim"), x.rank() - 1),
                    {},
                    0.5 * static_cast<double>(call.integer("normalization"))};
  if (job.axes.empty()) fail("it needs at least one axis");
  job.lengths.assign(job.axes.size(), -1);
  job.lengths.back() = last_length;
  return as_result(transformed(x, job));
}

/// Brings the zero frequency to the middle, or back.
template <bool kBack>
Value shifted(const Call& call) {
  Value x = call.self();
  for (const int axis : call.has("dim") ? call.axes("dim") : lower::axes_between(0, x.rank())) {
    const Size head = (x.size(axis) + (kBack ? 0 : 1)) / 2;
    x = concat({slice(x, axis, head, x.size(axis) - head), slice(x, axis, 0, head)}, axis);
  }
  return x;
}

template <bool kOneSided>
Value frequencies(const Call& call) {
  Graph& graph = call.graph();
  const Size length = call.size("n");
  Value steps = lower::real_iota(graph, kOneSided ? length / 2 + 1 : (length + 1) / 2);
  if (!kOneSided) {
    steps =
        concat({steps, lower::real_iota(graph, length / 2) - lower::real(graph, length / 2)}, 0);
  }
  return steps / (lower::real(graph, length) * call.number("d", 1));
}

/// The arguments that stft and istft share.
struct Frames {
  int64_t length, step;
  /// In the middle of a frame's length.
  Value window;
  /// The zeros before it and after it.
  Size before, after;
  double power;
};

Frames read_frames(const Call& call) {
  if (call.has("window") && call.is_complex("window")) {
    fail("its window is complex; export the model with a real one");
  }
  const int64_t length = call.integer("n_fft");
  const Size width = call.integer("win_length", length);
  const Value window =
      call.has("window") ? call.tensor("window") : expand(scalar(call.graph(), 1), {width});
  const Size before = (length - width) / 2;
  const Size after = length - width - before;
  return {length,
          call.integer("hop_length", length / 4),
          pad(reshape(window, {width}), {before}, {after}, scalar_like(window, 0)),
          before,
          after,
          call.flag("normalized") ? 0.5 : 0};
}

/// torch.stft pads a centered signal before it gets here. Without `return_complex`, the parts are
/// the same last axis.
Value stft(const Call& call) {
  const Frames frames = read_frames(call);
  const Value signal = signal_of(call);
  Value x = with_rank(signal, 3);
  if (call.flag("center")) fail("it centers its frames itself; export a call of torch.stft");
  if (call.flag("align_to_window")) {
    x = pad(x, {0, frames.before, 0}, {0, frames.after, 0}, scalar_like(x, 0));
  }
  x = lower::frames(x, frames.length, frames.step) * unsqueeze(frames.window, 1);
  const Fourier how = {.one_sided = call.flag("onesided", !call.is_complex(0))};
  x = move_axis(transformed(x, {how, {2}, {}, frames.power}), 2, 1);
  return signal.rank() == 2 ? squeeze(x, 0) : x;
}

Value istft(const Call& call) {
  const Frames frames = read_frames(call);
  Value x = move_axis(with_rank(call.self(), 4), 1, 2);
  const Fourier how = {true, call.flag("onesided", x.size(2) != frames.length)};
  const bool complex = call.flag("return_complex");
  // For real numbers PyTorch reads only the first half, also of a whole spectrum.
  x = transformed(x, {complex ? how : kToReal, {2}, {frames.length}, 1 - frames.power});
  const Sizes shape = x.shape();
  x = reshape(move_axis(x, 3, 1), {shape[0] * shape[3], shape[1], shape[2]});

  const Value sum = lower::overlap_frames(x * frames.window, frames.step);
  const Size start = call.flag("center", true) ? frames.length / 2 : 0;
  const Size length = call.size("length", sum.size(1) - 2 * start);
  const Size covered = min(length, sum.size(1) - start);
  const Value squares = expand(frames.window * frames.window, {1, shape[1], shape[2]});
  const Value envelope = lower::overlap_frames(squares, frames.step);
  x = slice(sum, 1, start, covered) / slice(envelope, 1, start, covered);
  x = pad(x, {0, 0}, {0, length - covered}, scalar_like(x, 0));
  x = move_axis(reshape(x, {shape[0], shape[3], length}), 1, 2);
  return as_result(call.self().rank() == 3 ? squeeze(x, 0) : x);
}

/// a - b·cos(t) + c·cos(2t), over one turn. A window of one element is 1.
Value cosine_window(const Call& call, double a, double b, double c = 0) {
  Graph& graph = call.graph();
  const Size length = call.size("window_length");
  const Size period = call.flag("periodic", true) ? length : length - 1;
  if (length == 1) return expand(scalar(graph, 1), {1});
  const Value angles =
      lower::real_iota(graph, length) * (2 * std::numbers::pi / lower::real(graph, period));
  const Value window = a - unary(UnaryFunction::Cos, angles) * b;
  return c == 0 ? window : window + unary(UnaryFunction::Cos, angles * 2) * c;
}

Value hamming(const Call& call) {
  return cosine_window(call, call.number("alpha", 0.54), call.number("beta", 0.46));
}

/// The reverse of unfold, which adds up where the windows overlap. istft decomposes into it.
Value fold_windows(const Call& call) {
  const Sizes shape = shape_from(call.sizes("input_sizes"));
  const int axis = normalize_axis(call.integer("dim"), static_cast<int>(shape.rank()));
  Value x = move_axis(call.self(), axis, -2);
  Sizes others(x.shape().begin(), x.shape().end() - 2);
  x = lower::overlap_frames(reshape(x, {others.elements(), x.size(-2), call.size("size")}),
                            call.integer("step"));
  x = pad(x, {0, 0}, {0, shape[axis] - x.size(1)}, scalar_like(x, 0));
  others.push_back(shape[axis]);
  return move_axis(reshape(x, others), -1, axis);
}

}  // namespace

Operators signal_operators() {
  using C = const Call&;
  return {
      {"fft_fft", fft<kForward, 1>},
      {"fft_fft2", fft<kForward, 2>},
      {"fft_fftn", fft<kForward, 0>},
      {"fft_ifft", fft<kInverse, 1>},
      {"fft_ifft2", fft<kInverse, 2>},
      {"fft_ifftn", fft<kInverse, 0>},
      {"fft_rfft", fft<kFromReal, 1>},
      {"fft_rfft2", fft<kFromReal, 2>},
      {"fft_rfftn", fft<kFromReal, 0>},
      {"fft_irfft", fft<kToReal, 1>},
      {"fft_irfft2", fft<kToReal, 2>},
      {"fft_irfftn", fft<kToReal, 0>},
      {"_fft_c2c", +[](C c) { return core_fft(c, {.inverse = !c.flag("forward")}); }},
      {"_fft_r2c", +[](C c) { return core_fft(c, {.one_sided = c.flag("onesided")}); }},
      {"_fft_c2r", +[](C c) { return core_fft(c, kToReal, c.size("last_dim_size")); }},
      {"fft_fftshift", shifted<false>},
      {"fft_ifftshift", shifted<true>},
      {"fft_fftfreq", frequencies<false>},
      {"fft_rfftfreq", frequencies<true>},
      {"stft", stft, Inert{"return_complex pad_mode"}},
      {"istft", istft},
      {"unfold_backward", fold_windows},
      {"hann_window", +[](C c) { return cosine_window(c, 0.5, 0.5); }},
      {"hamming_window", hamming},
      {"blackman_window", +[](C c) { return cosine_window(c, 0.42, 0.5, 0.08); }},
  };
}

}  // namespace rt::converter::pt2
