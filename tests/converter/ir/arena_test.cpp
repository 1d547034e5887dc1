#include "converter/writer/arena.h"

#include <doctest/doctest.h>

#include <algorithm>

#include "converter/ir/build.h"
#include "tests/converter/support/run_graph.h"

namespace rt::converter {
namespace {

/// Like a network's: most live for a step or two, and some skip ahead.
std::vector<Buffer> random_buffers(test::Random& random, size_t count) {
  std::vector<Buffer> buffers;
  for (size_t step = 0; step < count; ++step) {
    const uint64_t bytes = uint64_t{16} * random.integer(1, 64) << random.integer(0, 6);
    const int life = random.integer(0, 4) == 0 ? random.integer(2, 12) : 1;
    buffers.push_back({round_up(bytes, alignment_for(bytes)), step, step + life});
  }
  return buffers;
}

bool clash(const Buffer& a, const Buffer& b) {
  return a.first <= b.last && b.first <= a.last && a.offset < b.offset + b.bytes &&
         b.offset < a.offset + a.bytes;
}

TEST_CASE("no buffers need no arena") {
  CHECK(peak_bytes({}) == 0);
  CHECK(place_buffers({}) == 0);
}

TEST_CASE("buffers that are live together never overlap, and the arena is near its bound") {
  test::Random random;
  for (size_t count = 1; count < 120; count += 3) {
    std::vector<Buffer> buffers = random_buffers(random, count);
    uint64_t peak = 0;
    for (size_t step = 0; step < count; ++step) {
      uint64_t live = 0;
      for (const Buffer& b : buffers) live += b.first <= step && step <= b.last ? b.bytes : 0;
      peak = std::max(peak, live);
    }
    CHECK(peak_bytes(buffers) == peak);

    std::vector<Buffer> again = buffers;
    const uint64_t arena = place_buffers(buffers);
    CHECK(arena <= peak + peak / 10);
    for (const Buffer& buffer : buffers) {
      CHECK(buffer.offset % alignment_for(buffer.bytes) == 0);
      CHECK(buffer.offset + buffer.bytes <= arena);
      CHECK(std::ranges::count_if(buffers, [&](const Buffer& b) { return clash(buffer, b); }) == 1);
    }
    place_buffers(again);
    CHECK(std::ranges::equal(buffers, again, {}, &Buffer::offset, &Buffer::offset));
  }
}

TEST_CASE("thousands of buffers that are live together are placed too") {
  test::Random random;
  std::vector<Buffer> buffers = random_buffers(random, 4000);
  for (Buffer& buffer : buffers) buffer.last += random.integer(0, 2500);
  const uint64_t arena = place_buffers(buffers);
  CHECK(arena <= peak_bytes(buffers) * 11 / 10);
  std::ranges::sort(buffers, {}, &Buffer::offset);
  for (auto a = buffers.begin(); a != buffers.end(); ++a) {
    CHECK(a->offset % alignment_for(a->bytes) == 0);
    CHECK(a->offset + a->bytes <= arena);
    for (auto b = a + 1; b != buffers.end() && b->offset < a->offset + a->bytes; ++b) {
      CHECK(!clash(*a, *b));
    }
  }
}

TEST_CASE("the search closes a gap that placing the largest first leaves") {
  // Largest first puts both ends at offset 0, and the two in the middle above them: 128 bytes.
  std::vector<Buffer> buffers = {{64, 0, 1}, {32, 1, 2}, {32, 2, 3}, {64, 3, 4}};
  CHECK(place_buffers(buffers) == 96);
}

TEST_CASE("a chain works in place, but leaves alone its input and what is read again") {
  Graph graph;
  const Value x = graph.add_input("x", {DType::Float32, {4}});
  const Value kept = x + 1;
  const Value y = reshape(reshape(kept * 2, {2, 2}) - 3, {4}) * kept;
  graph.outputs = {{"y", y}};
  test::Loaded loaded(graph);
  CHECK(loaded.model.arena_bytes() == 3 * 4 * sizeof(float));
  const test::Tensors first = loaded.run({Constant({4}, std::vector<float>{0, 1, 2, 3})});
  CHECK(test::numbers_of(first[0]) == std::vector<double>{-1, 2, 9, 20});
  CHECK(test::identical(loaded.run({}), first));
}

}  // namespace
}  // namespace rt::converter
