#include "runtime/core/hash.h"

#include <doctest/doctest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "converter/ir/build.h"
#include "converter/writer/writer.h"
#include "tests/converter/support/mixed_model.h"
#include "tests/support/edit_model.h"

namespace rt::test {
namespace {

using namespace converter;

/// A file of nine blocks and a part of one, which is enough for threads to share.
Bytes large_model() {
  Graph graph;
  Random random;
  const Value table = graph.constant(random_floats(random, {2'400'011}));
  graph.outputs = {{"y", gather(table, graph.add_input("index", {DType::Int32, {1}}), 0)}};
  return write_model(graph);
}

/// As docs/file-format.md defines it.
uint64_t plain_checksum(std::span<const std::byte> body) {
  constexpr size_t kBlock = 1 << 20;
  uint64_t sum = 0;
  for (size_t start = 0; start < body.size(); start += kBlock) {
    std::array<uint32_t, 64> lanes = {};
    for (size_t at = start; at < std::min(start + kBlock, body.size()); at += 4) {
      uint32_t word = 0;
      std::memcpy(&word, &body[at], 4);
      uint32_t& lane = lanes[at / 4 % 64];
      lane = (lane + word) * 0x9e3779b1;
      lane ^= lane >> 15;
    }
    sum += schema::content_hash(start / kBlock, std::as_bytes(std::span(lanes)));
  }
  return sum;
}

TEST_CASE("a change to any byte is refused by default, with a checksum and without") {
  const Bytes written = mixed_model({1, 4}, {1, 4});
  for (Bytes file : {written, edited(written, [](schema::GraphT&) {})}) {
    CHECK(unwrap(Model::view(file)).check_hash().ok());
    const size_t weights = header_of(file).weights_offset;
    for (size_t at = 0; at < file.size(); at += at < 256 || at + 400 > file.size() ? 1 : 97) {
      file[at] ^= std::byte{4};
      CHECK(!Model::view(file).ok());
      if (at >= weights) {
        CHECK(unwrap(Model::view(file, {.check_hash = false})).check_hash().code() ==
              Code::InvalidModel);
      }
      file[at] ^= std::byte{4};
    }
  }
}

TEST_CASE("the header holds the documented hashes, and every kernel set finds the same") {
  Bytes file = large_model();
  const schema::Header header = header_of(file);
  const std::span body = std::span(file).subspan(sizeof(header));
  CHECK(header.body_checksum == plain_checksum(body));
  CHECK(header.body_hash == schema::content_hash(0, body));
  CHECK(header.content_hash == schema::finish_hash(header.body_hash, header));
  for (const kernels::KernelSet& set : kernels::kernel_sets()) {
    for (size_t bytes = 4; set.supported() && bytes < 12'000; bytes += bytes < 600 ? 4 : 1004) {
      const std::span block = body.subspan(4096, bytes);
      CHECK(block_checksum(set, 0, block) == plain_checksum(block));
    }
  }
}

TEST_CASE("opening a large file finds damage in each block, and blocks that have traded places") {
  const std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("rt-hash-" + std::to_string(getpid()) + ".rtm");
  const auto open = [&](const Bytes& file) {
    std::ofstream(path, std::ios::binary)
        .write(reinterpret_cast<const char*>(file.data()), std::ssize(file));
    const Code code = Model::open(path.c_str()).status().code();
    std::filesystem::remove(path);
    return code;
  };
  Bytes file = large_model();
  CHECK(open(file) == Code::Ok);
  for (size_t at = 5000; at < file.size(); at += kChecksumBlockBytes + 1) {
    file[at] ^= std::byte{0x80};
    CHECK(open(file) == Code::InvalidModel);
    file[at] ^= std::byte{0x80};
  }
  std::byte* second = &file[sizeof(schema::Header) + kChecksumBlockBytes];
  std::swap_ranges(second, second + kChecksumBlockBytes, second + kChecksumBlockBytes);
  CHECK(open(file) == Code::InvalidModel);
}

}  // namespace
}  // namespace rt::test
