#include "runtime/core/loops.h"

#include "runtime/core/limits.h"
#include "runtime/core/ops/attention.h"

namespace rt {
namespace {

uint64_t saturated(Size count) { return count == Size::kInvalid ? INT64_MAX : count.value(); }

/// Calls `visit(node, the most times that it runs)` in order.
template <class Visit>
Status walk(const File& file, const Visit& visit) {
  struct Body {
    size_t end;
    uint64_t runs;
  };
  std::array<Body, kMaxLoopDepth + 1> bodies = {{{file.node_count(), 1}}};
  size_t depth = 0;
  for (size_t i = 0; i < file.node_count(); ++i) {
    while (bodies[depth].end == i) --depth;
    const Body outer = bodies[depth];
    visit(i, outer.runs);
    // The session could not tell how far a body that it skips has filled a cache.
    RT_REQUIRE(depth == 0 || file.node(i).op() != schema::Op::Attention ||
                   file.node(i).inputs()->size() <= ops::AttentionInput::Count,
               "node {} fills a cache inside a loop", i);
    if (file.node(i).op() != schema::Op::Loop) continue;
    const int32_t length = file.node(i).attributes()->body();
    const int32_t trips = file.node(i).attributes()->trips();
    RT_REQUIRE(length > 0 && static_cast<size_t>(length) < outer.end - i && trips > 0,
               "the loop at node {} is malformed", i);
    if (depth == kMaxLoopDepth) {
      return error(Code::Unsupported, "its loops and branches are nested more than {} deep",
                   {kMaxLoopDepth});
    }
    bodies[++depth] = {i + 1 + length, saturated(Size(outer.runs) * trips)};
  }
  return {};
}

}  // namespace

Status verify_loops(const File& file) {
  return walk(file, [](size_t /*node*/, uint64_t /*runs*/) {});
}

uint64_t work_of_all_trips(const RunFrame& frame) {
  uint64_t all = 0;
  if (frame.file.node_count() == 0) add_work(frame, 0, 0, all);
  static_cast<void>(walk(frame.file, [&](size_t node, uint64_t runs) {
    uint64_t once = 0;
    add_work(frame, node, node + 1, once);
    all = saturated(Size(all) + Size(once) * Size(runs));
  }));
  return all;
}

Status Loops::jump(size_t& next, uint64_t& work) {
  const File& file = frame_.file;
  if (const schema::Node& node = file.node(next - 1); node.op() == schema::Op::Loop) {
    open_[depth_++] = {next - 1, next + node.attributes()->body(), 0};
    next = end();
  }
  for (; depth_ > 0 && next == end(); --depth_) {
    Open& loop = open_[depth_ - 1];
    const Step head(frame_, loop.head);
    if (*head.input(0).as<uint8_t>() != 0) {
      if (loop.trips == head.attributes().trips()) {
        return head.blame(error(Code::InvalidArgument,
                                "it has not ended after {} trips; check the inputs, or convert "
                                "with a greater --max-trips",
                                {loop.trips}));
      }
      ++loop.trips;
      next = loop.head + 1;
      break;
    }
    // A damaged file may read what the body would have written, and must find it empty.
    for (size_t i = loop.head + 1; loop.trips == 0 && i < loop.end; ++i) {
      for (const int32_t output : *file.node(i).outputs()) frame_.shapes[output] = {0};
      ++work;
    }
  }
  return {};
}

}  // namespace rt
