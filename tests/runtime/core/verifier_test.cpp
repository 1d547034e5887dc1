#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>

#include "schema/header.h"
#include "tests/converter/support/mixed_model.h"
#include "tests/runtime/ops/examples.h"
#include "tests/support/edit_model.h"
#include "tests/support/guarded.h"

namespace rt::test {
namespace {

using converter::unwrap;

void check_refused(std::span<const std::byte> file, Code code, const std::string& reason) {
  const Status status = Model::view(file).status();
  INFO("expected '", reason, "' in '", std::string(status.message()), "'");
  CHECK(status.code() == code);
  CHECK(std::strstr(status.message(), reason.c_str()) != nullptr);
}

/// Does all that an app would. A stray access hits a guard page, or shows under the sanitizers.
class Trial {
 public:
  void attempt(std::span<const std::byte> file, const Tensors& inputs) {
    const Result<Model> model = Model::view(file, {.check_hash = false, .max_work = 10'000'000});
    if (!model.ok()) {
      ++refused;
      return;
    }
    for (size_t i = 0; i < model->operator_count(); ++i) model->operator_info(i);
    for (size_t i = 0; i < model->input_count(); ++i) model->input(i);
    for (size_t i = 0; i < model->output_count(); ++i) model->output(i);
    const Result<size_t> bytes = Session::memory_bytes(*model);
    if (!bytes.ok() || *bytes > memory_.size()) return;

    const std::optional<Tensors> outputs = run_in_junk(*model, *bytes, std::byte{0x3c}, inputs);
    if (!outputs) return;
    const std::optional<Tensors> again = run_in_junk(*model, *bytes, std::byte{0x42}, inputs);
    leaks += again && identical(*outputs, *again) ? 0 : 1;
    ++ran;
  }

  /// Damages each byte before the weights in turn, and then several at a time.
  void damage(Bytes original, const Tensors& inputs) {
    const Guarded<std::byte> file(original);
    const auto end = static_cast<int>(header_of(original).weights_offset);
    const auto with_change = [&](const auto& change) {
      change();
      attempt({file.data(), file.size()}, inputs);
      std::copy_n(original.begin(), end, file.data());
    };
    const auto flip = [&](int at) { file[at] ^= std::byte{1} << random_.integer(0, 7); };
    for (int at = 0; at < end; ++at) {
      with_change([&] { flip(at); });
      with_change([&] { file[at] = std::byte(random_.integer(0, 1) * 255); });
      with_change([&] { file[at] = std::byte(static_cast<int>(file[at]) + (at % 3 ? 1 : -1)); });
      with_change([&] {
        for (int i = 0; i < 3; ++i) flip(random_.integer(sizeof(schema::Header), end - 1));
      });
    }
  }

  size_t refused = 0, ran = 0;
  /// How many files gave outputs that depend on what the session's memory held before.
  size_t leaks = 0;

 private:
  std::optional<Tensors> run_in_junk(const Model& model, size_t bytes, std::byte junk,
                                     const Tensors& inputs) {
    const std::span memory = std::span(memory_.data(), memory_.size()).last(bytes);
    std::ranges::fill(memory, junk);
    Session session = unwrap(Session::create(model, {.memory = memory, .check_finite = false}));
    // An input that no longer fits stays as zeros.
    set_zeros(session);
    for (size_t i = 0; i < inputs.size(); ++i) (void)session.set_input(i, inputs[i].view());
    if (!session.run().ok()) return std::nullopt;
    Tensors outputs;
    for (size_t i = 0; i < model.output_count(); ++i) outputs.emplace_back(session.output(i));
    return outputs;
  }

  Guarded<std::byte> memory_{size_t{4} << 20};
  Random random_;
};

TEST_CASE("a file that is cut short is refused") {
  const Bytes file = mixed_model({1, 4}, {1, 4});
  const Guarded<std::byte> block(file.size());
  for (size_t size = 0; size < file.size(); size += size < 1024 ? 16 : 1008) {
    const std::span rest = std::span(block.data(), block.size()).last(size);
    std::copy_n(file.begin(), size, rest.begin());
    check_refused(rest, Code::InvalidModel, size < 64 ? "not an .rtm" : "copy it again");
  }
  check_refused(std::span(file).first(file.size() - 1), Code::InvalidModel,
                fmt::format("ends after {} of its {} bytes", file.size() - 1, file.size()));
}

TEST_CASE("a header that this librt cannot use is refused with the remedy") {
  Bytes file = mixed_model({1, 4}, {1, 4});
  check_refused(std::span(file).subspan(1), Code::InvalidArgument, "aligned to 16");
  header_of(file).graph_bytes = UINT32_MAX;
  check_refused(file, Code::InvalidModel, "damaged");
  header_of(file).format_version = schema::kFormatVersion + 1;
  check_refused(file, Code::Unsupported, "update librt");
  file[1] = std::byte{'r'};
  check_refused(file, Code::InvalidModel, "make one with convert");
}

TEST_CASE("a well-formed graph that makes no sense is refused") {
  using G = schema::GraphT;
  const Bytes file = mixed_model({1, 4}, {1, 4});
  REQUIRE(Model::view(edited(file, [](G&) {})).ok());
  const auto refuses = [&](const char* reason, void (*edit)(G&), Code code = Code::InvalidModel) {
    check_refused(edited(file, edit), code, reason);
  };
  // Tensors 0 and 1 are the inputs. Node 0 quantizes the image to tensor 2, and node 1 convolves
  // it.
  refuses("does not fit the arena", [](G& g) { g.arena_bytes -= 16; });
  refuses("does not fit the arena", [](G& g) { g.tensors[2]->offset = UINT64_MAX - 15; });
  refuses("does not fit the arena", [](G& g) { g.tensors[2]->capacity /= 2; });
  refuses("outside the weights", [](G& g) { g.constants[0]->offset = 1 << 30; });
  refuses("overlaps input 0", [](G& g) { g.tensors[2]->offset = g.tensors[0]->offset; });
  refuses("cannot read its input 0", [](G& g) { g.nodes[0]->inputs[0] = 3; });
  refuses("cannot read its input 1", [](G& g) { g.nodes[1]->inputs[1] = 0; });
  refuses("out of turn", [](G& g) { g.nodes[0]->outputs[0] = 0; });
  refuses("does not fit the planned", [](G& g) { g.nodes[1]->attributes->strides[0] = 2; });
  refuses("must be positive", [](G& g) { g.nodes[1]->attributes->dilations[0] = 0; });
  refuses("no valid range", [](G& g) { g.dimensions[0]->min = 5; });
  refuses("is malformed", [](G& g) { g.expressions[0] = {0, 0, 0, schema::SizeOp::Add}; });
  refuses("size expression", [](G& g) { ++g.dimensions[0]->max; });
  refuses("is malformed", [](G& g) { g.outputs[0]->tensor = -1; });
  refuses("is malformed", [](G& g) { g.inputs[0]->min_shape[0] = 99; });
  refuses("is malformed", [](G& g) { std::ranges::reverse(g.inputs[0]->shape); });
  refuses("gets no value", [](G& g) {
    g.tensors.push_back(std::make_unique<schema::TensorT>(*g.tensors[0]));
    g.nodes.clear();
    g.outputs.clear();
  });
  refuses(
      "this build lacks", [](G& g) { g.nodes[0]->op = Op{9999}; }, Code::Unsupported);
  refuses(
      "newer librt", [](G& g) { g.constants[0]->layout = schema::Layout{99}; }, Code::Unsupported);
}

TEST_CASE("a damaged file is refused, or runs within its memory") {
  Trial trial;
  for (const Example& example : all_examples()) trial.damage(example.file, example.inputs);
  trial.damage(mixed_model({1, 3}, {1, 3}), mixed_inputs(2, 2));
  CHECK(trial.refused > 10'000);
  CHECK(trial.ran > 10'000);
  CHECK(trial.leaks == 0);
}

// A FlatBuffer omits a field that has its default, so no changed byte reaches those.
TEST_CASE("a node with any operator and attributes is refused, or runs within its memory") {
  Random random;
  const auto any = [&]<class T>(T& field, T last) {
    if (random.integer(0, 2) == 0) {
      field = static_cast<T>(random.integer(0, static_cast<int>(last)));
    }
  };
  const auto scramble = [&](schema::GraphT& graph) {
    schema::NodeT& node = *graph.nodes.back();
    schema::AttributesT& attributes = *node.attributes;
    any(node.op, Op::MAX);
    any(attributes.axis, 4);
    any(attributes.dtype, schema::DType::MAX);
    any(attributes.unary, schema::UnaryFunction::MAX);
    any(attributes.binary, schema::BinaryFunction::MAX);
    any(attributes.reduction, schema::Reduction::MAX);
    any(attributes.ceil_mode, true);
    any(attributes.count_padding, true);
    any(attributes.divide, true);
    if (random.integer(0, 3) == 0) attributes.min = random.integer(0, 1) == 0 ? NAN : INFINITY;
    if (random.integer(0, 3) == 0) attributes.quantization.resize(random.integer(0, 3));
    for (int32_t& input : node.inputs) input = random.integer(0, 7) == 0 ? -1 : input;
  };
  Trial trial;
  for (const Example& example : all_examples()) {
    for (int i = 0; i < 300; ++i) trial.attempt(edited(example.file, scramble), example.inputs);
  }
  CHECK(trial.refused > 1000);
  CHECK(trial.ran > 1000);
  CHECK(trial.leaks == 0);
}

}  // namespace
}  // namespace rt::test
