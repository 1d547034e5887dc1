#include "converter/quantize/search.h"

#include <algorithm>
#include <cmath>

namespace rt::converter {
namespace {

/// For measuring sensitivities, and for trying further rungs. Together they are about 20 s on one
/// core.
constexpr double kPartsBudget = 6e11;
constexpr double kRungsBudget = 4e11;
/// A model too large for the budgets still gets this many trials of each kind.
constexpr size_t kFewestParts = 12;
/// Layers that together cause less than this share of the error are not told apart.
constexpr double kLeastShare = 0.03;
/// Added to each measured error, so that even a part that seemed harmless can be given up.
constexpr double kLeastError = 1e-11;
/// A smaller gain, as a share of a part's error, may well be chance.
constexpr double kLeastGain = 0.2;
/// Until trials tell them apart, the weights are taken to cause this share of an error.
constexpr double kShareOfWeights = 0.6;
/// A smaller share than this would be lost in the chance of two trials.
constexpr double kLeastOfWeights = 0.1;
/// A part is fragile if it alone has this many times the error that the model may have.
constexpr double kFragile = 3;

double weight_noise(Choice choice) {
  if (choice.bits == 4) return 30;
  const double per_channel = std::pow(std::max(choice.headroom, 3) / 16.0, 1.3);
  return choice.precision == Precision::Blocks ? 0.7 * per_channel : per_channel;
}

double input_noise(const Node& layer, Choice choice) {
  if (choice.precision == Precision::Static) return 1;
  if (choice.precision == Precision::Blocks) return choice.block / 640.0;
  if (choice.precision == Precision::Stored) return 0;
  return layer.op != Op::Conv ? 0.3 : choice.by_position ? 0.15 : 0.5;
}

/// A convolution that gives up fixed ranges breaks a chain of uint8 tensors: the layer before it
/// must write floats, and its own result must be quantized in a pass of its own.
double time_to_leave_chain(const Target& target, const Node& layer, Choice first) {
  if (first.precision != Precision::Static || layer.op == Op::Linear) return 0;
  return quantizing_time(target, layer.inputs[0]) + quantizing_time(target, layer.outputs[0]);
}

}  // namespace

Search::Search(const Target& target, const Graph& graph, const Plan& first, Quantizer& quantizer,
               Runner& runner, const Judge& judge, double goal, const Progress& progress)
    : target_(target),
      first_(first),
      fragile_(kFragile * goal),
      costs_(target, graph, first),
      trials_(graph, first, quantizer, runner, judge, kPartsBudget) {
  std::vector<const Node*> layers = graph.nodes();
  std::erase_if(layers, [&](const Node* node) { return !first.contains(node); });
  double one_by_one = 0;
  for (const Node* layer : layers) one_by_one += trials_.work(layer);
  const double average = one_by_one / static_cast<double>(layers.size());

  // A table has much of the size and little of the error, so it shares no product's fate.
  if (one_by_one > kPartsBudget) {
    const auto products = std::ranges::stable_partition(
        layers, [](const Node* node) { return node->op == Op::Gather; });
    if (products.size() < layers.size()) {
      parts_.push_back(make_part({layers.begin(), products.begin()}));
      layers.erase(layers.begin(), products.begin());
    }
  }
  const size_t count =
      one_by_one <= kPartsBudget ? layers.size() : std::min(layers.size(), kFewestParts);
  for (size_t i = 0; i < count; ++i) {
    const size_t begin = layers.size() * i / count;
    const size_t end = layers.size() * (i + 1) / count;
    parts_.push_back(make_part(std::span(layers).subspan(begin, end - begin)));
    progress("Measuring sensitivities", i + 1, count + 1);
  }
  const double least_error = kLeastShare * std::min(std::ranges::max(totals()), goal);
  for (bool more = true; more;) more = split_most_promising(least_error);
  progress("Measuring sensitivities", count + 1, count + 1);
  limit_ = trials_.spent() + std::max(kRungsBudget, kFewestParts * average);
}

Search::Part Search::make_part(std::span<const Node* const> layers) {
  std::vector<Rung> all;
  Rung as_float = {.measured = true};
  for (const Node* layer : layers) {
    const std::vector<std::optional<Choice>> choices = ladder(target_, *layer, first_.at(layer));
    const double leaving = time_to_leave_chain(target_, *layer, first_.at(layer));
    all.resize(choices.size());
    for (size_t i = 0; i < choices.size(); ++i) {
      const std::optional<Choice>& choice = choices[i];
      all[i].time += costs_.of(*layer, choice);
      if (!choice || choice->precision != Precision::Static) all[i].time += leaving;
      if (!choice) continue;
      all[i].plan[layer] = *choice;
      all[i].weight_noise += weight_noise(*choice);
      all[i].input_noise += input_noise(*layer, *choice);
    }
    as_float.time += costs_.of(*layer, std::nullopt) + leaving;
  }
  Part part = {.layers = {layers.begin(), layers.end()}};
  for (Rung& rung : all) {
    const bool repeats =
        rung.plan.empty() || std::ranges::count(part.rungs, rung.plan, &Rung::plan) > 0;
    if (part.rungs.empty() || (!repeats && rung.time <= as_float.time)) {
      part.rungs.push_back(std::move(rung));
    }
  }
  part.rungs.push_back(std::move(as_float));
  measure(part, 0);
  part.factors.assign(part.rungs[0].errors.size(), 1);
  return part;
}

/// Telling layers apart pays where they have much error, and where more precision for all of them
/// would take much time.
bool Search::split_most_promising(double least_error) {
  auto best = parts_.end();
  double best_promise = 0;
  for (auto part = parts_.begin(); part != parts_.end(); ++part) {
    const double work = trials_.work(part->layers[0]);
    if (part->layers.size() < 2 || trials_.spent() + 2 * work > kPartsBudget) continue;
    const double error = std::ranges::max(part->rungs[0].errors);
    const double promise = error * part->rungs.back().time / work;
    if (error >= least_error && promise > best_promise) {
      best = part;
      best_promise = promise;
    }
  }
  if (best == parts_.end()) return false;
  const std::vector<const Node*> layers = best->layers;
  const size_t count = layers.size() <= 4 ? layers.size() : layers.size() <= 9 ? 3 : 2;
  best = parts_.erase(best);
  for (size_t i = count; i-- > 0;) {
    const size_t begin = layers.size() * i / count;
    const size_t end = layers.size() * (i + 1) / count;
    best = parts_.insert(best, make_part(std::span(layers).subspan(begin, end - begin)));
  }
  return true;
}

void Search::measure(Part& part, size_t rung) {
  std::vector<double> errors = trials_.measure(part.rungs[rung].plan);
  for (double& error : errors) error += kLeastError;
  for (Rung& each : part.rungs) each.errors.resize(errors.size());
  part.rungs[rung].errors = errors;
  part.rungs[rung].measured = true;
  for (size_t output = 0; output < errors.size(); ++output) part.estimate_untried(output);
}

/// An error is that of the weights plus that of the inputs. Two rungs that round their inputs alike
/// tell how much the weights cause.
void Search::Part::estimate_untried(size_t output) {
  std::vector<const Rung*> tried;
  double most = INFINITY;
  for (const Rung& rung : rungs) {
    if (!rung.measured || rung.distrusted || rung.plan.empty()) continue;
    tried.push_back(&rung);
    most = std::min(most, rung.errors[output] / rung.weight_noise);
  }
  double per_weight_noise = kShareOfWeights * most;
  for (const Rung* a : tried) {
    for (const Rung* b : tried) {
      if (a->input_noise != b->input_noise || a->weight_noise <= b->weight_noise) continue;
      const double gain = a->errors[output] - b->errors[output];
      per_weight_noise =
          std::clamp(gain / (a->weight_noise - b->weight_noise), kLeastOfWeights * most, most);
    }
  }
  for (Rung& rung : rungs) {
    if (rung.measured) continue;
    double of_inputs = rung.input_noise > 0 ? rungs[0].errors[output] : 0;
    for (const Rung* other : tried) {
      if (other->input_noise < rung.input_noise || other->input_noise == 0) continue;
      const double rest = other->errors[output] - per_weight_noise * other->weight_noise;
      of_inputs = std::min(of_inputs, std::max(rest, 0.0) * rung.input_noise / other->input_noise);
    }
    rung.errors[output] = per_weight_noise * rung.weight_noise + of_inputs + kLeastError;
  }
}

bool Search::Part::pays(size_t low, size_t high, double price) const {
  double gain = 0;
  for (size_t i = 0; i < factors.size(); ++i) gain = std::max(gain, error(low, i) - error(high, i));
  return gain > 0 && gain * price >= rungs[high].time - rungs[low].time;
}

void Search::learn(const std::vector<double>& errors) {
  Measurement& measurement = measurements_.emplace_back(Measurement{.errors = errors});
  for (const Part& part : parts_) measurement.rungs.push_back(part.current);
  for (size_t output = 0; output < errors.size(); ++output) fit_factors(output);
}

/// By iterative proportional fitting: what a measurement shows beyond the sum is laid on the parts
/// as far as they still had their errors in it. A few sweeps stop short of fitting chance. The last
/// measurement is then met exactly, since the next plan starts from it.
void Search::fit_factors(size_t output) {
  constexpr int kSweeps = 4;
  const auto fit = [&](const Measurement& measurement, bool exactly) {
    double sum = 0;
    for (size_t i = 0; i < parts_.size(); ++i) sum += parts_[i].error(measurement.rungs[i], output);
    if (sum == 0) return;
    const double ratio = (measurement.errors[output] + kLeastError) / sum;
    for (size_t i = 0; i < parts_.size(); ++i) {
      const std::vector<Rung>& rungs = parts_[i].rungs;
      const double left = rungs[measurement.rungs[i]].errors[output] / rungs[0].errors[output];
      if (left == 0) continue;
      parts_[i].factors[output] *= exactly ? ratio : std::pow(ratio, std::min(left, 1.0));
    }
  };
  for (Part& part : parts_) part.factors[output] = 1;
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    for (const Measurement& measurement : measurements_) fit(measurement, false);
  }
  fit(measurements_.back(), true);
}

std::vector<double> Search::totals() const {
  std::vector<double> sums(parts_[0].factors.size());
  for (const Part& part : parts_) {
    for (size_t i = 0; i < sums.size(); ++i) sums[i] += part.error(part.current, i);
  }
  return sums;
}

void Search::try_or_take(Part& part, size_t rung) {
  if (!part.rungs[rung].measured && trials_.spent() < limit_) {
    measure(part, rung);
  } else if (!part.rungs[rung].measured && std::ranges::max(part.rungs[0].errors) > fragile_) {
    // So much of its error would have to go that an estimate cannot be trusted with the rest.
    part.rungs[rung].errors = part.rungs[0].errors;
    part.rungs[rung].measured = true;
    part.rungs[rung].distrusted = true;
  } else {
    part.current = rung;
  }
}

/// Takes or tries the step that removes the most error for its time, unless the goal is met or
/// none pays.
bool Search::raise(double goal, double price) {
  const std::vector<double> sums = totals();
  const auto share = [&](const Part& part, size_t rung) {
    double sum = 0;
    for (size_t i = 0; i < sums.size(); ++i) {
      if (sums[i] > goal) sum += part.error(rung, i) / sums[i];
    }
    return sum;
  };
  std::pair<Part*, size_t> best;
  double best_worth = 0;
  for (Part& part : parts_) {
    const double now = share(part, part.current);
    const double time = part.rungs[part.current].time;
    for (size_t rung = part.current + 1; rung < part.rungs.size(); ++rung) {
      const double gain = now - share(part, rung);
      const double worth = gain / std::max(part.rungs[rung].time - time, 0.02 * time + 1);
      if (gain >= kLeastGain * now && worth > best_worth && part.pays(part.current, rung, price)) {
        best = {&part, rung};
        best_worth = worth;
      }
    }
  }
  if (best.first != nullptr) try_or_take(*best.first, best.second);
  return best.first != nullptr;
}

/// Takes or tries the step back that saves the most time for its error, if any keeps the goal. It
/// leaves the steps that pay.
bool Search::lower(double goal, double price) {
  const std::vector<double> sums = totals();
  std::pair<Part*, size_t> best;
  double best_worth = 0;
  for (Part& part : parts_) {
    for (size_t rung = 0; rung < part.current; ++rung) {
      // The greatest share that it would take of what an output has to spare.
      double share = kLeastError;
      for (size_t i = 0; i < sums.size(); ++i) {
        const double loss = part.error(rung, i) - part.error(part.current, i);
        if (loss > 0) share = std::max(share, loss / std::max(goal - sums[i], loss / 2));
      }
      const double worth = (part.rungs[part.current].time - part.rungs[rung].time) / share;
      if (share <= 1 && worth > best_worth && !part.pays(rung, part.current, price)) {
        best = {&part, rung};
        best_worth = worth;
      }
    }
  }
  if (best.first != nullptr) try_or_take(*best.first, best.second);
  return best.first != nullptr;
}

Plan Search::propose(const Aim& aim, bool may_lower) {
  const double enough = std::min(aim.enough, aim.most);
  for (bool more = true; more;) more = raise(aim.most, INFINITY);
  for (bool more = aim.price > 0; more;) more = raise(enough, aim.price);
  for (bool more = may_lower; more;) more = lower(aim.most, aim.price) || lower(enough, 0);
  Plan plan;
  for (const Part& part : parts_) plan.merge(Plan(part.rungs[part.current].plan));
  return plan;
}

std::map<const Node*, Sensitivity> Search::sensitivities(const Plan& final) const {
  std::map<const Node*, Sensitivity> all;
  for (const Part& part : parts_) {
    Plan own;
    for (const Node* layer : part.layers) {
      if (const auto entry = final.find(layer); entry != final.end()) own.insert(*entry);
    }
    const auto found = std::ranges::find(part.rungs, own, &Rung::plan);
    const Rung& now = found != part.rungs.end() ? *found : part.rungs[0];
    // Layers that were tried together are given equal shares.
    const auto count = static_cast<double>(part.layers.size());
    for (const Node* layer : part.layers) {
      all[layer] = {std::ranges::max(part.rungs[0].errors) / count,
                    own.contains(layer) ? std::ranges::max(now.errors) / count : 0};
    }
  }
  return all;
}

}  // namespace rt::converter
