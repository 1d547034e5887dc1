// TensorFlow's non-maximum suppression of one class. Its results are padded with zeros to the most
// that may be kept, and come with their count.
#include <cfloat>
#include <cmath>

#include "converter/frontends/tflite/operators.h"
#include "converter/lower/control.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/scatter.h"
#include "converter/lower/selection.h"
#include "converter/lower/shapes.h"

namespace rt::converter::tflite {
namespace {

struct Suppression {
  /// [N, 4] as two opposite corners, and [N].
  Value boxes, scores;
  Size most;
  /// A box goes if its intersection over union with a better one reaches `overlap`, or if its score
  /// is at most `threshold`.
  Value overlap, threshold;
};

Suppression read_suppression(const Call& call) {
  const Suppression job = {call.input(0), call.input(1), call.sizes(2, 1).front(),
                           reshape(call.input(3), {}), reshape(call.input(4), {})};
  if (job.scores.rank() != 1 || !may_equal(job.boxes.shape(), {job.scores.size(0), 4})) {
    fail("the boxes {} do not fit the scores {}", to_string(job.boxes.shape()),
         to_string(job.scores.shape()));
  }
  return job;
}

/// Vectors of one length, which the data decides.
struct Kept {
  Value indices, scores;
};

Kept suppress(const Suppression& job) {
  // The operator keeps a box that is just at its limit, so that is the next float down.
  const Value limit = job.overlap * (1 - double{FLT_EPSILON} / 2);
  // Even boxes that lie apart reach an overlap of 0.
  const std::optional<double> overlap = uniform_value(job.overlap);
  const Size most = overlap && *overlap <= 0 ? min(job.most, 1) : job.most;
  const Value rows = lower::non_max_suppression(with_rank(job.boxes, 3), with_rank(job.scores, 3),
                                                most, limit, job.threshold);
  const Value indices = lower::slice_at(rows, 1, 2);
  return {indices, gather(job.scores, indices, 0)};
}

/// Soft NMS: each trip keeps the best box, and lowers the others' scores by a Gaussian of their
/// overlap with it.
Kept suppress_softly(const Suppression& job, Value sigma) {
  const Value zero = scalar_like(sigma, 0);
  const Value gone = scalar_like(sigma, -INFINITY);
  const Value rate = select(lower::greater(sigma, zero), -0.5 / sigma, zero);
  // One more box, which is never kept, gives an empty list a maximum too. Corners are [2, N + 1].
  const Value corners = transpose(pad(job.boxes, {0, 0}, {1, 0}, zero), {1, 0});
  const Value first = slice(corners, 0, 0, 2);
  const Value second = slice(corners, 0, 2, 2);
  const Value low = lower::minimum(first, second);
  const Value high = lower::maximum(first, second);
  const auto area = [](Value sides) { return reduce(Reduction::Product, sides, {0}, false); };
  const Value areas = area(high - low);
  const auto candidates = [&](Value scores) {
    return select(lower::greater(scores, job.threshold), scores, gone);
  };
  const auto any = [&](Value scores) {
    return lower::greater(reduce(Reduction::Max, scores, {0}, false), gone);
  };

  const auto keep_best = [&](Value /*trip*/, const Values& carried) {
    const Value scores = carried[0];
    const Value best = reduce(Reduction::ArgMax, scores, {0}, true);
    const Value start = lower::maximum(low, gather(low, best, 1));
    const Value shared = area(lower::relu(lower::minimum(high, gather(high, best, 1)) - start));
    const Value either = areas + gather(areas, best, 0) - shared;
    const Value overlaps = select(lower::greater(shared, zero), shared / either, zero);
    const Value lowered = scores * lower::exp(rate * overlaps * overlaps);
    const Value others = select(lower::less(overlaps, job.overlap), candidates(lowered), gone);
    const Value rest = lower::index_put(others, {best}, gone);
    return lower::Trip{any(rest), {rest}, {squeeze(best, 0), squeeze(gather(scores, best, 0), 0)}};
  };
  const Value scores = candidates(pad(job.scores, {0}, {1}, gone));
  Graph& graph = sigma.graph();
  const Value trips = size_scalar(graph, min(job.most, job.scores.size(0)));
  const Values results = lower::loop(graph, trips, any(scores), {scores}, keep_best);
  return {results[1], results[2]};
}

Value count_of(const Kept& kept) { return size_scalar(kept.indices.graph(), kept.indices.size(0)); }

Values suppression_v4(const Call& call) {
  const Suppression job = read_suppression(call);
  const Kept kept = suppress(job);
  return {padded_list(kept.indices, job.most), count_of(kept)};
}

Values suppression_v5(const Call& call) {
  const Suppression job = read_suppression(call);
  const Value sigma = reshape(call.input(5), {});
  const Kept kept = uniform_value(sigma) == 0 ? suppress(job) : suppress_softly(job, sigma);
  return {padded_list(kept.indices, job.most), padded_list(kept.scores, job.most), count_of(kept)};
}

}  // namespace

Operators suppression_operators() {
  return {{"NON_MAX_SUPPRESSION_V4", suppression_v4}, {"NON_MAX_SUPPRESSION_V5", suppression_v5}};
}

}  // namespace rt::converter::tflite
