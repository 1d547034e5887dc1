#include "converter/lower/rotary.h"

#include "converter/error.h"
#include "converter/lower/indexing.h"

namespace rt::converter::lower {

Value rotate(Value x, Value cosines, Value sines, Pairing pairing) {
  const Size pairs = cosines.size(-1);
  if (x.rank() != 4 || cosines.rank() > 3 || !may_be_at_most(2 * pairs, x.size(3))) {
    fail("angles {} do not fit heads {}", to_string(cosines.shape()), to_string(x.shape()));
  }
  // The two members of a pair get an axis of their own, and (a, b) becomes
  // (a, b)·cos + (b, a)·(-sin, sin). The factors are as long as a head, so the loops are too.
  const int members = pairing == Pairing::Halves ? 3 : 4;
  const auto factors = [&](Value first, Value second) {
    const auto member = [&](Value v) { return unsqueeze(unsqueeze(with_rank(v, 3), 2), members); };
    const Value both = concat({member(first), member(second)}, members);
    return reshape(both, {both.size(0), both.size(1), 1, 2 * pairs});
  };
  const Value turning = slice(x, 3, 0, 2 * pairs);
  Sizes paired = {x.size(0), x.size(1), x.size(2), pairs, pairs};
  paired[members] = 2;
  const Value partners = reshape(flip(reshape(turning, paired), members), turning.shape());
  const Value turned = turning * factors(cosines, cosines) +
                       partners * factors(unary(UnaryFunction::Neg, sines), sines);
  return concat({turned, slice(x, 3, 2 * pairs, x.size(3) - 2 * pairs)}, 3);
}

}  // namespace rt::converter::lower
