// Softmax, layer norm, GELU, pools and MatMul, against oneDNN.
#include <dnnl.hpp>

#include "kernels/drivers/elementwise.h"
#include "kernels/drivers/matmul.h"
#include "kernels/drivers/normalize.h"
#include "kernels/drivers/reduce.h"
#include "tests/kernels/every_set.h"

namespace rt::test {
namespace {

using dnnl::algorithm;
using kernels::Context;
using kernels::Element;
using Descriptor = dnnl::memory::desc;
using Tag = dnnl::memory::format_tag;

constexpr auto kInference = dnnl::prop_kind::forward_inference;
constexpr auto kF32 = dnnl::memory::data_type::f32;
constexpr int64_t kMatrix[] = {7, 203};

/// Runs a primitive from x to y. The arguments describe it as oneDNN's installed release wants.
template <class Primitive, class... Arguments>
std::vector<float> run_onednn(const Descriptor& from, std::vector<float> x, const Descriptor& to,
                              const Arguments&... arguments) {
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  dnnl::stream stream(engine);
#if DNNL_VERSION_MAJOR >= 3
  const typename Primitive::primitive_desc description(engine, kInference, arguments...);
#else
  const typename Primitive::primitive_desc description(
      typename Primitive::desc(kInference, arguments...), engine);
#endif
  std::vector<float> y(to.get_size() / sizeof(float));
  Primitive(description)
      .execute(stream, {{DNNL_ARG_SRC, dnnl::memory(from, engine, x.data())},
                        {DNNL_ARG_DST, dnnl::memory(to, engine, y.data())}});
  stream.wait();
  return y;
}

// From release 3 on, these primitives are told of their output too.
#if DNNL_VERSION_MAJOR >= 3
#define RT_SAME_SHAPE(descriptor) descriptor, descriptor
using SoftmaxPrimitive = dnnl::softmax_forward;
using PoolPrimitive = dnnl::pooling_forward;
#else
#define RT_SAME_SHAPE(descriptor) descriptor
using SoftmaxPrimitive = dnnl::softmax_v2_forward;
using PoolPrimitive = dnnl::pooling_v2_forward;
#endif

TEST_CASE("softmax, layer norm and GELU agree with oneDNN") {
  const Descriptor matrix({kMatrix[0], kMatrix[1]}, kF32, Tag::ab);
  const std::vector<float> x = Random().reals(kMatrix[0] * kMatrix[1], -6, 7);
  for (const bool logarithm : {false, true}) {
    const algorithm kind = logarithm ? algorithm::softmax_log : algorithm::softmax_accurate;
    // oneDNN's logarithm is itself 1.3e-6 from the exact value on these rows.
    const double tolerance = logarithm ? 3e-6 : 1e-6;
    check_close(on_every_set<float>(x.size(),
                                    [&](const Context& context, float* y) {
                                      kernels::softmax(context, x.data(), y, kMatrix[0], kMatrix[1],
                                                       logarithm);
                                    }),
                run_onednn<SoftmaxPrimitive>(matrix, x, matrix, kind, matrix, matrix, 1),
                tolerance);
  }
  check_close(
      on_every_set<float>(x.size(),
                          [&](const Context& context, float* y) {
                            kernels::layer_norm(context, {x.data(), y, kMatrix[0], kMatrix[1],
                                                          nullptr, nullptr, 1e-3F, true});
                          }),
      run_onednn<dnnl::layer_normalization_forward>(matrix, x, matrix, RT_SAME_SHAPE(matrix), 1e-3F,
                                                    dnnl::normalization_flags::none),
      2e-6);
  for (const kernels::Unary gelu : {kernels::Unary::Gelu, kernels::Unary::GeluTanh}) {
    const algorithm kind =
        gelu == kernels::Unary::Gelu ? algorithm::eltwise_gelu_erf : algorithm::eltwise_gelu_tanh;
    check_close(on_every_set<float>(
                    x.size(),
                    [&](const Context& context, float* y) {
                      kernels::unary(context, gelu, {Element::Float32, kMatrix, x.data()}, {}, y);
                    }),
                run_onednn<dnnl::eltwise_forward>(matrix, x, matrix, kind, RT_SAME_SHAPE(matrix),
                                                  0.0F, 0.0F),
                2e-6);
  }
}

TEST_CASE("pools agree with oneDNN") {
  using Dims = dnnl::memory::dims;
  const kernels::Window window{2, {12, 6, 3, 2, 1, 1, 1}, {9, 10, 2, 1, 1, 1, 1}, 19};
  const Descriptor from({2, 19, 12, 9}, kF32, Tag::nhwc);
  const Descriptor to({2, 19, 6, 10}, kF32, Tag::nhwc);
  const std::vector<float> x = Random().reals(from.get_size() / sizeof(float));
  for (const algorithm kind : {algorithm::pooling_max, algorithm::pooling_avg_include_padding,
                               algorithm::pooling_avg_exclude_padding}) {
    const auto expected = run_onednn<PoolPrimitive>(from, x, to, kind, from, to, Dims{2, 1},
                                                    Dims{3, 2}, Dims{0, 0}, Dims{1, 1}, Dims{1, 1});
    const auto reduction =
        kind == algorithm::pooling_max ? kernels::Reduction::Max : kernels::Reduction::Mean;
    check_close(on_every_set<float>(expected.size(),
                                    [&](const Context& context, float* y) {
                                      kernels::pool(
                                          context, {reduction, Element::Float32, x.data(), y},
                                          window, kind == algorithm::pooling_avg_include_padding);
                                    }),
                expected, 1e-6);
  }
}

TEST_CASE("MatMul agrees with oneDNN") {
  constexpr int64_t kRight[] = {203, 77};
  Random random;
  const std::vector<float> a = random.reals(kMatrix[0] * kMatrix[1]);
  const std::vector<float> b = random.reals(kRight[0] * kRight[1]);
  std::vector<float> expected(kMatrix[0] * kRight[1]);
  REQUIRE(dnnl_sgemm('N', 'N', 7, 77, 203, 1, a.data(), 203, b.data(), 77, 0, expected.data(),
                     77) == dnnl_success);
  check_close(on_every_set<float>(
                  expected.size(),
                  [&](const Context& context, float* y) {
                    kernels::matmul(context, {Element::Float32, kMatrix, a.data()},
                                    {Element::Float32, kRight, b.data()}, y);
                  },
                  kernels::matmul_scratch(7, 203, 77)),
              expected, 1e-5);
}

}  // namespace
}  // namespace rt::test
