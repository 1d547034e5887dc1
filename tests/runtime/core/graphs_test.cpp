// Files of several graphs, and loops that a damaged file gets wrong.
#include <doctest/doctest.h>

#include "converter/lower/control.h"
#include "converter/writer/writer.h"
#include "rt/rt.h"
#include "tests/converter/support/run_graph.h"
#include "tests/support/edit_model.h"

namespace rt::test {
namespace {

using namespace converter;

/// "add" adds its input to a sum and gives that. "scale" gives the sum times a larger input.
std::vector<std::byte> accumulator() {
  const Type pair = {DType::Float32, {2}};
  Graph add;
  add.name = "add";
  const Value before = add.placeholder(pair);
  const Value after = before + add.add_input("x", pair);
  add.outputs = {{"sum", after}};
  add.states = {{before, after, 0, "sum"}};

  Graph scale;
  scale.name = "scale";
  const Value runs = scale.placeholder({DType::Float32, {}});
  const Value sum = scale.placeholder(pair);
  scale.outputs = {{"y", scale.add_input("factors", {DType::Float32, {40, 1}}) * sum},
                   {"runs", runs + 1}};
  scale.states = {{runs, runs + 1}, {sum, scale.copy(sum), 0, "sum"}};
  return ModelFile(std::array<const Graph*, 2>{&add, &scale}).bytes();
}

TEST_CASE("the graphs of a file share the states that have one name") {
  Loaded loaded(accumulator());
  Session& session = loaded.session;
  const auto add = [&](float x) {
    check(session.select("add"));
    return numbers_of(loaded.run({Constant({2}, std::vector{x, 2 * x})})[0]);
  };
  const auto scale = [&](double runs) {
    check(session.select("scale"));
    const Tensors outputs =
        run_session(session.model(), session, {Constant({40, 1}, std::vector<float>(40, 10))});
    CHECK(numbers_of(outputs[1])[0] == runs);
    return numbers_of(outputs[0]).back();
  };
  CHECK(add(1) == std::vector<double>{1, 2});
  CHECK(scale(1) == 20);
  CHECK(add(3) == std::vector<double>{4, 8});
  CHECK(scale(2) == 80);
  CHECK(session.model().input(0).name == "factors");

  check(session.select("add"));
  CHECK(session.output(0).elements() == 0);
  CHECK(refusal_of([&] { check(session.run()); }).find("never set") != std::string::npos);
  session.reset_state();
  CHECK(scale(1) == 0);
  CHECK(std::string(session.select("sub").message()).ends_with("it has: add, scale"));
  CHECK(session.model().graph_index() == 1);
}

TEST_CASE("a graph is chosen by name in C") {
  const std::vector<std::byte> file = accumulator();
  const rt_model_options options = {.graph = "scale"};
  rt_model* model = nullptr;
  REQUIRE(rt_model_view(file.data(), file.size(), &options, nullptr, &model, nullptr) == RT_OK);
  CHECK(rt_model_graph_count(model) == 2);
  CHECK(std::string(rt_model_graph_name(model, 0)) == "add");
  CHECK(std::string(rt_model_input(model, 0).name) == "factors");
  rt_session* session = nullptr;
  REQUIRE(rt_session_create(model, nullptr, &session, nullptr) == RT_OK);
  CHECK(rt_session_select(session, "add", nullptr) == RT_OK);
  CHECK(rt_session_select(session, "sub", nullptr) == RT_INVALID_ARGUMENT);
  rt_session_destroy(session);
  rt_model_close(model);
}

TEST_CASE("damage to any graph of a file is refused, or does no harm") {
  Bytes file = accumulator();
  size_t refused = 0;
  for (size_t at = 0, end = header_of(file).weights_offset; at < end; ++at) {
    for (const std::byte change : {std::byte{1}, std::byte{0x80}}) {
      file[at] ^= change;
      const Result<Model> model =
          Model::view(file, {.check_hash = false, .max_memory_bytes = 1 << 20});
      refused += model.ok() ? 0 : 1;
      for (size_t graph = 0; model.ok() && graph < model->graph_count(); ++graph) {
        Result<Session> session = Session::create(*model);
        if (!session.ok()) break;
        CHECK(session->select(model->graph_name(graph)).ok());
        set_zeros(*session);
        static_cast<void>(session->run());
      }
      file[at] ^= change;
    }
  }
  CHECK(refused > 500);
}

TEST_CASE("a loop that makes no sense is refused, and one that did not run leaves nothing") {
  Graph graph;
  const Value x = graph.add_input("x", {DType::Float32, {3}});
  const Value count = graph.add_input("count", {DType::Int64, {}});
  const auto step = [](Value, const lower::Values& v) { return lower::Trip{{}, {v[0] * 2}}; };
  graph.outputs = {{"y", lower::loop(graph, count, {}, {x}, step)[0]}};
  const Bytes file = write_model(graph);

  using G = schema::GraphT;
  const auto node = [](G& g, Op op) -> schema::NodeT& {
    return **std::ranges::find(g.nodes, op, &schema::NodeT::op);
  };
  const auto refusal = [&](const std::function<void(G&)>& edit) {
    return std::string(Model::view(edited(file, edit)).status().message());
  };
  for (const int body : {0, 99}) {
    const auto edit = [&](G& g) { node(g, Op::Loop).attributes->body = body; };
    CHECK(refusal(edit).find("malformed") != std::string::npos);
  }
  CHECK(refusal([&](G& g) { node(g, Op::Assign).inputs[1] = 0; }).find("no variable") !=
        std::string::npos);
  CHECK(refusal([&](G& g) { node(g, Op::Copy).attributes->axis = 1; }).find("newer librt") !=
        std::string::npos);

  Loaded leaky(edited(file, [&](G& g) { g.outputs[0]->tensor = node(g, Op::Assign).inputs[2]; }));
  const Constant ones({3}, std::vector<float>(3, 1));
  CHECK(leaky.run({ones, Constant({}, std::vector<int64_t>{0})})[0].elements() == 0);
}

}  // namespace
}  // namespace rt::test
