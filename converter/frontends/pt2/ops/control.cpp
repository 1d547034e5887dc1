// Each of these takes its graphs first, and last a list of operands that every graph is given too.
#include "converter/lower/control.h"

#include "converter/frontends/pt2/operators.h"

namespace rt::converter::pt2 {
namespace {

/// The graph as a function of its leading parameters.
std::function<Values(const Values&)> block(const Call& call, size_t index, int operands) {
  return [&call, index, last = call.tensors(operands)](const Values& leading) {
    Values arguments = leading;
    arguments.insert(arguments.end(), last.begin(), last.end());
    return call.inline_block(index, arguments);
  };
}

Values branch(const Call& call) {
  return lower::branch(call.self(), std::bind_front(block(call, 0, 3), Values()),
                       std::bind_front(block(call, 1, 3), Values()));
}

Values loop(const Call& call) {
  const auto condition = [test = block(call, 0, 3)](const Values& carried) {
    const Values results = test(carried);
    if (results.size() != 1) fail("its condition has {} results", results.size());
    return results[0];
  };
  return lower::while_loop(call.tensors(2), condition, block(call, 1, 3));
}

Values scan(const Call& call) {
  return lower::scan_rows(call.tensors(1), call.tensors(2), block(call, 0, 3));
}

Values map(const Call& call) { return lower::scan_rows({}, call.tensors(1), block(call, 0, 2)); }

}  // namespace

Operators control_operators() {
  return {
      {"higher_order.cond", branch},
      {"higher_order.map_impl", map},
      {"higher_order.scan", scan},
      {"higher_order.while_loop", loop},
  };
}

}  // namespace rt::converter::pt2
