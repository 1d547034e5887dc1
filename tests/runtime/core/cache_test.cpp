#include "converter/lower/cache.h"

#include <doctest/doctest.h>

#include <cmath>

#include "converter/lower/encoder_decoder.h"
#include "converter/writer/writer.h"
#include "kernels/kernel_set.h"
#include "runtime/core/ops/attention.h"
#include "tests/converter/support/run_graph.h"
#include "tests/support/edit_model.h"

namespace rt::test {
namespace {

using namespace converter;

constexpr int kContext = 53;
constexpr int64_t kHeadSize = 21;
/// Six heads of queries, then two of keys and two of values.
constexpr int64_t kHeads = 10;

/// One layer of attention over the heads of its input [1, T, kHeads, kHeadSize].
std::vector<std::byte> decoder(int span, bool integer = false) {
  Graph graph;
  const Size tokens = graph.algebra()->add_dimension("tokens", {1, kContext});
  const Value x = graph.add_input("x", {DType::Float32, {1, tokens, kHeads, kHeadSize}});
  const Value y = lower::Cache(graph, kContext, tokens)
                      .attend(slice(x, 2, 0, 6), slice(x, 2, 6, 2), slice(x, 2, 8, 2), 0.5F, span);
  graph.outputs.push_back(
      {"y", lower::logit_rows(integer ? lower::attend_in_integers(*y.producer()) : y)});
  lower::drop_unused_caches(graph);
  return Loaded(graph).file;
}

struct Prompt {
  Constant part(int64_t first, int64_t count) const {
    const size_t row = kHeads * kHeadSize * sizeof(float);
    return {DType::Float32,
            {1, count, kHeads, kHeadSize},
            all.as<std::byte>().subspan(first * row, count * row)};
  }

  std::vector<double> feed(Loaded& loaded, int64_t first, int64_t chunk) const {
    std::vector<double> results;
    for (; first < kContext; first += chunk) {
      const Tensors y = loaded.run({part(first, std::min(chunk, kContext - first))});
      std::ranges::copy(numbers_of(y[0]), std::back_inserter(results));
    }
    return results;
  }

  double expected(int64_t query, int64_t head, int64_t element, int span) const {
    const auto at = [&](int64_t t, int64_t h, int64_t e) -> double {
      return all.as<float>()[(t * kHeads + h) * kHeadSize + e];
    };
    double total = 0;
    double mixed = 0;
    for (int64_t key = span > 0 ? std::max<int64_t>(query + 1 - span, 0) : 0; key <= query; ++key) {
      double dot = 0;
      for (int64_t e = 0; e < kHeadSize; ++e) dot += at(query, head, e) * at(key, 6 + head / 3, e);
      total += std::exp(dot / 2);
      mixed += std::exp(dot / 2) * at(key, 8 + head / 3, element);
    }
    return mixed / total;
  }

  Random random;
  Constant all = random_floats(random, {1, kContext, kHeads, kHeadSize});
};

TEST_CASE_FIXTURE(Prompt, "a cache gives the same bits in any chunks, on any kernels and threads") {
  for (const int span : {0, 1, 5, 19}) {
    const std::vector<std::byte> file = decoder(span);
    Loaded scalar(file, {.isa = "scalar"});
    const std::vector<double> whole = feed(scalar, 0, kContext);
    double worst = 0;
    for (int64_t i = 0; i < std::ssize(whole); ++i) {
      const double wanted = expected(i / kHeadSize / 6, i / kHeadSize % 6, i % kHeadSize, span);
      if (!(std::abs(whole[i] - wanted) <= worst)) worst = std::abs(whole[i] - wanted);
    }
    CHECK(whole.size() == kContext * 6 * kHeadSize);
    CHECK(worst < 1e-5);

    for (const kernels::KernelSet& set : kernels::kernel_sets()) {
      for (const int64_t chunk : {1, 2, 7, 16, 33}) {
        if (!set.supported()) continue;
        Loaded loaded(file, {.threads = static_cast<size_t>(1 + chunk % 3), .isa = set.name});
        CHECK(feed(loaded, 0, chunk) == whole);
      }
    }
  }
}

TEST_CASE_FIXTURE(Prompt, "what has been rewound or reset leaves no trace") {
  Loaded loaded(decoder(0));
  const std::vector<double> whole = feed(loaded, 0, 9);
  Constant spoiled = part(0, 20);
  std::ranges::fill(spoiled.as<float>(), NAN);

  REQUIRE(loaded.session.rewind(18).ok());
  loaded.run({spoiled});
  CHECK(loaded.session.position() == 38);
  CHECK_FALSE(loaded.session.rewind(39).ok());
  REQUIRE(loaded.session.rewind(18).ok());
  CHECK(feed(loaded, 18, 4) == std::vector(whole.begin() + 18 * 6 * kHeadSize, whole.end()));

  loaded.session.reset_state();
  CHECK(feed(loaded, 0, 1) == whole);
}

TEST_CASE_FIXTURE(Prompt, "a cache of int8 rewinds, and is full at its very context") {
  Loaded loaded(decoder(19, true));
  const std::vector<double> whole = feed(loaded, 0, kContext);
  REQUIRE(whole.size() == kContext * 6 * kHeadSize);
  for (int64_t i = 0; i < std::ssize(whole); ++i) {
    const double wanted = expected(i / kHeadSize / 6, i / kHeadSize % 6, i % kHeadSize, 19);
    if (!(std::abs(whole[i] - wanted) < 0.02)) FAIL("element ", i, " is ", whole[i]);
  }
  CHECK(refusal_of([&] { loaded.run({part(0, 1)}); }).find("--context") != std::string::npos);

  Constant spoiled = part(0, 20);
  std::ranges::fill(spoiled.as<float>(), NAN);
  REQUIRE(loaded.session.rewind(18).ok());
  loaded.run({spoiled});
  REQUIRE(loaded.session.rewind(18).ok());
  CHECK(feed(loaded, 18, 1) == std::vector(whole.begin() + 18 * 6 * kHeadSize, whole.end()));
}

TEST_CASE_FIXTURE(Prompt, "a decoder reads from shared caches what its encoder stored") {
  for (const bool integer : {false, true}) {
    Graph whole;
    const Size length = whole.algebra()->add_dimension("length", {1, kContext});
    const Value x = whole.add_input("x", {DType::Float32, {1, length, kHeads, kHeadSize}});
    const Value q = whole.add_input("q", {DType::Float32, {1, 1, kHeads, kHeadSize}});
    const Value y =
        lower::attend_to_source(slice(q, 2, 0, 6), slice(x, 2, 6, 2), slice(x, 2, 8, 2), 0.5F);
    whole.outputs = {{"y", integer ? lower::attend_in_integers(*y.producer()) : y}};
    lower::drop_unused_caches(whole);
    const std::unique_ptr<Graph> first = lower::decoder_of(whole);
    const std::unique_ptr<Graph> second = lower::encoder_of(whole);
    Loaded halves(ModelFile(std::array<const Graph*, 2>{first.get(), second.get()}).bytes(),
                  {.threads = 2});

    // A shorter source must hide the rest of a longer one.
    for (const int64_t count : {kContext, 19, 1}) {
      REQUIRE(halves.session.select("encoder").ok());
      REQUIRE(halves.session.set_input(0, part(0, count).view()).ok());
      REQUIRE(halves.session.run().ok());
      CHECK(halves.session.output(0).as<int64_t>()[0] == count);
      REQUIRE(halves.session.select("decoder").ok());
      REQUIRE(halves.session.set_dimension("length", count).ok());
      // The last query of a causal sequence sees all keys too.
      const std::vector<double> mixed = numbers_of(halves.run({part(count - 1, 1)})[0]);
      CHECK(mixed == numbers_of(Loaded(whole).run({part(0, count), part(count - 1, 1)})[0]));
      REQUIRE(mixed.size() == 6 * kHeadSize);
      for (int64_t i = 0; i < std::ssize(mixed); ++i) {
        const double wanted = expected(count - 1, i / kHeadSize, i % kHeadSize, 0);
        if (!(std::abs(mixed[i] - wanted) < (integer ? 0.02 : 1e-5))) FAIL("element ", i);
      }
    }
  }
}

TEST_CASE("a mask beside a cache needs a column for each position of the context") {
  const auto refusal = [](int64_t columns) {
    Graph graph;
    const Value x = graph.add_input("x", {DType::Float32, {1, 2, 1, 4}});
    const Value bias = graph.add_input("bias", {DType::Float32, {1, 1, 2, columns}});
    return refusal_of([&] { lower::Cache(graph, 9, 2).attend(x, x, x, 1, 0, bias); });
  };
  CHECK(refusal(9) == "");
  CHECK(refusal(2).find("does not fit scores") != std::string::npos);
}

TEST_CASE("a cache must fit the precision and the context of its attention") {
  const auto refused = [](bool integer, void (*edit)(schema::GraphT&, schema::NodeT&)) {
    const std::vector<std::byte> file = edited(decoder(0, integer), [&](schema::GraphT& g) {
      for (const auto& node : g.nodes) {
        if (node->op == Op::Attention) edit(g, *node);
      }
    });
    return !Model::view(file).ok();
  };
  using G = schema::GraphT;
  using N = schema::NodeT;
  CHECK_FALSE(refused(true, [](G&, N&) {}));
  CHECK(refused(true, [](G&, N& n) { n.attributes->dtype = schema::DType::Float32; }));
  CHECK(refused(false, [](G&, N& n) { n.attributes->dtype = schema::DType::UInt8; }));
  CHECK(refused(false, [](G&, N& n) { n.attributes->dtype = schema::DType::Int32; }));
  CHECK(refused(true, [](G&, N& n) { n.sizes.clear(); }));
  CHECK(refused(true, [](G&, N& n) { n.inputs.pop_back(); }));
  CHECK(refused(true, [](G& g, N& n) {
    n.sizes = {static_cast<int32_t>(g.expressions.size())};
    g.expressions.emplace_back(65, 0, 0, schema::SizeOp::Number);
  }));
}

TEST_CASE("a file can read a cache only through attention") {
  using G = schema::GraphT;
  // Tensor 0 is the input, 1 the count of tokens, and 2 the cache of keys.
  const auto refusal = [](void (*edit)(G&)) {
    return std::string(Model::view(edited(decoder(0), edit)).status().message());
  };
  CHECK(refusal([](G&) {}) == "");
  CHECK(refusal([](G& g) { g.nodes.back()->inputs[0] = 2; }).find("cannot read its input 0") !=
        std::string::npos);
  CHECK(refusal([](G& g) {
          schema::PortT& output = *g.outputs[0];
          output.tensor = 2;
          output.min_shape = g.tensors[2]->shape;
          output.shape.clear();
          for (const int32_t size : output.min_shape) {
            output.shape.push_back(static_cast<int32_t>(g.expressions.size()));
            g.expressions.emplace_back(size, 0, 0, schema::SizeOp::Number);
          }
        }).find("'y' is malformed") != std::string::npos);
}

TEST_CASE("attention reads no part of a cache that it has not written, whatever the count says") {
  Graph graph;
  const Value x = graph.add_input("x", {DType::Float32, {1, 2, 1, 4}});
  const Value count = graph.add_input("count", {DType::Int64, {}});
  Node node = {Op::Attention, {x, x, x, {}, count}, {.causal = true}};
  for (const Type& type :
       {ops::key_cache_type(x.shape(), 32), ops::value_cache_type(x.shape(), 32)}) {
    node.inputs.push_back(graph.placeholder(type));
    graph.states.push_back({node.inputs.back(), node.inputs.back()});
  }
  graph.outputs = {{"y", graph.add(node)}};
  Loaded loaded(graph);
  const auto run = [&](int64_t at) {
    return refusal_of([&] {
      loaded.run({Constant(DType::Float32, {1, 2, 1, 4}), Constant({}, std::vector{at})});
    });
  };
  CHECK(run(1).find("would read 1 tokens from a cache that holds 0") != std::string::npos);
  CHECK(run(0) == "");
  CHECK(run(3).find("would read 3 tokens from a cache that holds 2") != std::string::npos);
  CHECK(run(2) == "");
  loaded.session.reset_state();
  CHECK(run(2).find("holds 0") != std::string::npos);
}

TEST_CASE_FIXTURE(Prompt, "a full cache is an error that changes nothing") {
  Loaded loaded(decoder(0));
  CHECK(loaded.model.context() == kContext);
  const std::vector<double> whole = feed(loaded, 0, kContext);
  REQUIRE(loaded.session.rewind(50).ok());
  const std::string message = refusal_of([&] { loaded.run({part(0, 4)}); });
  CHECK(message.find("--context") != std::string::npos);
  CHECK(loaded.session.position() == 50);

  REQUIRE(loaded.session.set_dimension("logit_rows", 1).ok());
  CHECK(feed(loaded, 50, 3) == std::vector(whole.end() - 6 * kHeadSize, whole.end()));
  CHECK_FALSE(loaded.session.set_dimension("tokens", 1).ok());
}

}  // namespace
}  // namespace rt::test
