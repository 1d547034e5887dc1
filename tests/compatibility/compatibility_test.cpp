// The files of each format version must give the same bytes for good. See README.md beside this.
#include <doctest/doctest.h>

#include <algorithm>
#include <map>
#include <set>

#include "kernels/kernel_set.h"
#include "rt/image.h"
#include "runtime/core/file.h"
#include "tests/recording/recording.h"

namespace rt::test {
namespace {

std::filesystem::path path_of(const std::string& name) {
  return std::filesystem::path(RT_VERSION_1_FILES).parent_path() / name;
}

/// Each recording, with the FNV-1a hash of its model followed by its runs. Only add to this.
std::map<std::string, uint64_t> recordings() {
  return {
      {"v1/classifier", 0x30cd08b3417565f8}, {"v1/decoder", 0x83621fd18b35c7ee},
      {"v1/functions", 0x04eb12e914963b9f},  {"v1/operators", 0xbc484b141873c612},
      {"v1/shapes", 0x3ef9bca414547a4b},     {"v2/branch", 0x3e2a2b1cd56a7132},
      {"v2/attention", 0xc848a1d0887f7929},  {"v2/cache", 0xa39e619a5537b370},
      {"v2/graphs", 0x4f9773eb67d72c37},     {"v2/loop", 0x40f026e41787d92c},
      {"v2/resample", 0xe90ab33d7be4b35a},   {"v2/gains", 0xad425cbc25e3794d},
      {"v2/random", 0x57398bd030cf1519},     {"v2/activations", 0x0bc867ef0d940f98},
      {"v2/stored", 0x762cbda045d9fa41},     {"v2/toom_cook", 0x795cac267e07fb16},
  };
}

TEST_CASE("the files are as they were committed") {
  std::map<std::string, uint64_t> found;
  for (uint32_t version = 1; version <= schema::kFormatVersion; ++version) {
    const std::string folder = "v" + std::to_string(version);
    for (const auto& entry : std::filesystem::directory_iterator(path_of(folder))) {
      uint64_t hash = 0xcbf29ce484222325;
      for (const char* name : {"model.rtm", "runs.npy"}) {
        for (const std::byte byte : io::read_file(entry.path() / name)) {
          hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
        }
      }
      found[folder + "/" + entry.path().filename().string()] = hash;
    }
  }
  CHECK_MESSAGE(found.size() == recordings().size(), "list each folder in recordings()");
  for (const auto& entry : recordings()) {
    CHECK_MESSAGE(found[entry.first] == entry.second, "restore the files of '", entry.first,
                  "' from version control; they must never change");
  }
}

TEST_CASE("they give the recorded bytes on every kernel set") {
  for (const auto& entry : recordings()) {
    const Recording recording(path_of(entry.first));
    for (const kernels::KernelSet& set : kernels::kernel_sets()) {
      if (!set.supported()) continue;
      INFO(entry.first, " on ", std::string(set.name));
      CHECK(recording.replay({.isa = set.name}) == "");
    }
  }
}

TEST_CASE("their content hashes hold, and show a changed weight") {
  for (const auto& entry : recordings()) {
    CHECK(Recording(path_of(entry.first)).model().check_hash().ok());
  }

  const std::vector<std::byte> file = io::read_file(path_of("v1/classifier") / "model.rtm");
  alignas(16) std::array<std::byte, 8192> copy = {};
  REQUIRE(file.size() <= copy.size());
  std::ranges::copy(file, copy.begin());
  copy[file.size() - 1] ^= std::byte{1};
  CHECK(Model::view(std::span(copy).first(file.size())).status().code() == Code::InvalidModel);
  const Result<Model> damaged =
      Model::view(std::span(copy).first(file.size()), {.check_hash = false});
  REQUIRE(damaged.ok());
  CHECK_FALSE(damaged->check_hash().ok());
}

/// What the files use of the schema.
struct Coverage {
  void add(const File& file) {
    for (const schema::Tensor* tensor : *file.graph().tensors()) types.insert(tensor->dtype());
    for (const schema::Constant* each : *file.graph().constants()) layouts.insert(each->layout());
    for (const schema::Node* node : *file.graph().nodes()) {
      const schema::Attributes& attributes = *node->attributes();
      operators.insert(node->op());
      if (node->op() == schema::Op::Unary) unary.insert(attributes.unary());
      if (node->op() == schema::Op::Binary) binary.insert(attributes.binary());
      if (node->op() == schema::Op::Reduce) reductions.insert(attributes.reduction());
      if (node->op() == schema::Op::Recurrent) cells.insert(attributes.cell());
    }
  }

  std::set<schema::Op> operators;
  std::set<schema::DType> types;
  std::set<schema::Layout> layouts;
  std::set<schema::UnaryFunction> unary;
  std::set<schema::BinaryFunction> binary;
  std::set<schema::Reduction> reductions;
  std::set<schema::Cell> cells;
};

template <class Enum>
void check_complete(const std::set<Enum>& present, const char* const* names) {
  for (int i = 0; names[i] != nullptr; ++i) {
    CHECK_MESSAGE(present.contains(static_cast<Enum>(i)), "no file has ", std::string(names[i]),
                  "; add a recording of its example, as tests/compatibility/README.md describes");
  }
}

TEST_CASE("they have every operator, type, layout, function, reduction and cell") {
  Coverage coverage;
  for (const auto& entry : recordings()) {
    coverage.add(File(Recording(path_of(entry.first)).model().bytes()));
  }
  check_complete(coverage.operators, schema::EnumNamesOp());
  check_complete(coverage.types, schema::EnumNamesDType());
  check_complete(coverage.layouts, schema::EnumNamesLayout());
  check_complete(coverage.unary, schema::EnumNamesUnaryFunction());
  check_complete(coverage.binary, schema::EnumNamesBinaryFunction());
  check_complete(coverage.reductions, schema::EnumNamesReduction());
  check_complete(coverage.cells, schema::EnumNamesCell());
}

TEST_CASE("ports, dimensions and the cache are described as they were") {
  const Recording shapes(path_of("v1/shapes"));
  const PortInfo x = shapes.model().input(0);
  CHECK(x.name == "x");
  CHECK(x.min_shape == Shape{0, 1});
  CHECK(x.max_shape == Shape{4, 9});
  CHECK(x.dimensions[1] == "columns");

  const Recording decoder(path_of("v1/decoder"));
  CHECK(decoder.model().context() == 48);
  Result<Session> session = Session::create(decoder.model());
  REQUIRE(session.ok());
  REQUIRE(session->set_dimension("logit_rows", 1).ok());
  REQUIRE(session->resize_input(0, decoder.model().input(0).max_shape).ok());
  REQUIRE(session->run().ok());
  CHECK(session->position() == 24);
  CHECK(session->output(0).shape == Shape{1, 1, 8});
}

TEST_CASE("the graphs of a file keep their names, and the state that they share") {
  // "add" adds its input to a variable that starts as 1, 2, 3. "scale" multiplies its input by
  // that.
  const Recording recording(path_of("v2/graphs"));
  Result<Session> session = Session::create(recording.model());
  REQUIRE(session.ok());
  const float tens[] = {10, 10, 10};
  for (const char* name : {"add", "scale"}) {
    REQUIRE(session->select(name).ok());
    REQUIRE(session->set_input(0, {DType::Float32, {3}, tens}).ok());
    REQUIRE(session->run().ok());
  }
  CHECK(std::ranges::equal(session->output(0).as<float>(), std::array{110.0F, 120.0F, 130.0F}));
}

TEST_CASE("labels and the preprocessing of images mean what they did") {
  const Recording recording(path_of("v1/classifier"));
  const Model& model = recording.model();
  CHECK(model.label_count() == 3);
  CHECK(model.label(0) == "tea");
  CHECK(model.label(2) == "café au lait");
  CHECK(model.output(1).scale == 0.0625F);
  CHECK(model.output(1).zero_point == 100);

  // It takes [1, 3, 4, 4] as BGR, letterboxed, with the means 0.5, 0.25, 0 and deviations 0.5,
  // 1, 2.
  Result<Session> session = Session::create(model);
  REQUIRE(session.ok());
  std::vector<uint8_t> pixels;
  for (int i = 0; i < 8; ++i) pixels.insert(pixels.end(), {255, 51, 0});
  const Result<Placement> placement = set_image(*session, {pixels.data(), 4, 2});
  REQUIRE(placement.ok());
  CHECK(placement->frame_y(1) == 0);
  const auto* input =
      reinterpret_cast<const float*>(session->resize_input(0, {1, 3, 4, 4})->data());
  CHECK(input[4] == doctest::Approx((0 - 0.5) / 0.5));
  CHECK(input[16 + 4] == doctest::Approx(0.2 - 0.25));
  CHECK(input[32 + 4] == doctest::Approx(1.0 / 2));
}

}  // namespace
}  // namespace rt::test
