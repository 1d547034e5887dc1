#include "converter/quantize/quantize.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "converter/error.h"
#include "converter/ir/layers.h"
#include "converter/ir/rewrite.h"
#include "converter/lower/encoder_decoder.h"
#include "converter/quantize/balance.h"
#include "converter/quantize/center.h"
#include "converter/quantize/compare_layers.h"
#include "converter/quantize/cost.h"
#include "converter/quantize/exact_sizes.h"
#include "converter/quantize/float_forms.h"
#include "converter/quantize/integer_attention.h"
#include "converter/quantize/layers.h"
#include "converter/quantize/own_answers.h"
#include "converter/quantize/own_text.h"
#include "converter/samples/check_samples.h"
#include "converter/samples/generator.h"
#include "converter/samples/hold_out.h"
#include "converter/warning.h"
#include "converter/writer/states.h"

namespace rt::converter {
namespace {

/// Real inputs have more close calls between classes than generated ones, which matters for a model
/// that is fragile enough to miss the bound. So a search without data leaves scores a margin.
constexpr double kShareWithoutData = 2.0 / 3;
/// The share of its goal that a search aims at.
constexpr double kAim = 0.9;
/// Once a plan has passed, at most this many are tried that could be better by this share.
/// A slow model gets fewer, as far as they would take more than this work, as in Runner::work().
constexpr double kMostFurtherPlans = 4;
constexpr double kFurtherWork = 6e11;
constexpr double kLeastSaving = 0.015;
constexpr int kBisections = 3;
/// Any error in scores turns some close calls, and most of it comes from rare inputs that a few
/// samples miss. So with data, error is removed even within the bound where that is cheap: down to
/// the first share of the bound, at a rate of the second share of the time for all of it.
constexpr double kShareOfNoConcern = 0.25;
constexpr double kTimeForBound = 0.15;
/// A plan needs no second opinion if it passes on this many held-out samples.
constexpr size_t kEnoughHeldOut = 32;
/// One in this many calibration samples is kept from equalization.
constexpr size_t kEqualizationPeriod = 3;
/// The guide takes as many samples as this much work allows, as in Runner::work().
constexpr double kGuideWork = 1e11;
constexpr double kFewestInGuide = 4;

/// Whoever quantized such a model has also chosen what stays float.
bool arrived_quantized(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [](const Node* node) {
    if (is_product(node->op)) return node->inputs[1].dtype() == DType::Int8;
    // Activations of 16 bits are floats that are cast to such integers and back.
    const Node* narrowing = node->op == Op::Cast ? node->inputs[0].from(Op::Cast) : nullptr;
    if (narrowing == nullptr) return false;
    const DType dtype = narrowing->outputs[0].dtype();
    return (dtype == DType::Int16 || dtype == DType::UInt16) &&
           is_float(narrowing->inputs[0].dtype()) && is_float(node->outputs[0].dtype());
  });
}

void check_options(const QuantizeOptions& options, bool quantizes) {
  if (!quantizes && options.weight_bits != 8) {
    fail("--weight-bits {} needs float weights to quantize; {}", options.weight_bits,
         options.mode == QuantizeMode::None ? "leave out --quantize none"
                                            : "this model is quantized already");
  }
  if (options.mode == QuantizeMode::Static && options.calibration.empty()) {
    fail(
        "--quantize static needs sample inputs; add --calibration DATA, or use --quantize dynamic");
  }
}

/// The mean error of each output and its uncertainty together, so that a plan which passes on a
/// few samples holds on new ones. They are multiples of the default bounds.
std::vector<double> likely_errors(const std::vector<OutputOutcome>& outputs) {
  std::vector<double> errors;
  errors.reserve(outputs.size());
  for (const OutputOutcome& output : outputs) {
    errors.push_back((output.error + output.uncertainty) / default_bound(output.kind));
  }
  return errors;
}

/// Most of the error in scores comes from a few rows, so the mean of few rows is usually too low,
/// and its standard error with it. A row's divergence is about as spread as the square of one
/// normal number, and the logarithm of a mean of n of those has a deviation of √(2 / n).
void allow_for_rare_errors(std::vector<OutputOutcome>& outputs) {
  for (OutputOutcome& output : outputs) {
    if (output.kind != OutputKind::Scores) continue;
    const double growth = std::expm1(std::sqrt(2 / std::max(output.rows, 1.0)));
    output.uncertainty = std::max(output.uncertainty, growth * output.error);
  }
}

void warn_if_mostly_float(const Decisions& decisions, bool has_data) {
  double all = 0;
  double lost = 0;
  for (const auto& [node, choice] : decisions.first) {
    const auto work = static_cast<double>(multiply_adds(*node));
    all += work;
    const auto final = decisions.final.find(node);
    if (final == decisions.final.end() || final->second.precision == Precision::Stored)
      lost += work;
  }
  if (lost <= all / 2) return;
  warn(
      "to hold the accuracy, most of the model stays in float ({:.0f}% of the multiply-adds); {}, "
      "or allow more with --max-error",
      100 * lost / all,
      has_data ? "check the calibration data" : "give real inputs with --calibration");
}

/// What plans are tried with.
struct Bench {
  Quantizer& quantizer;
  Runner& runner;
  const Judge& judge;
  std::function<SampleGroups()> other_samples;
  /// On the other samples. They are made when they are first needed.
  std::optional<Judge> guide;
  std::optional<Search> search;
};

/// A plan, and what the whole model gave under it.
struct Verdict {
  Plan plan;
  std::vector<OutputOutcome> outputs;
  /// As likely_errors().
  std::vector<double> errors;

  bool meets(double goal) const { return plan.empty() || std::ranges::max(errors) <= goal; }
};

/// One conversion: statistics, a plan, and the graph that the plan gives.
class Job {
 public:
  Job(std::unique_ptr<Graph>& graph, const Options& options)
      : graph_(graph),
        options_(options.quantize),
        target_(find_target(options_.target)),
        progress_(options.progress),
        automatic_(options_.mode == QuantizeMode::Auto),
        ports_(graph->outputs.size()),
        judged_(add_judged_outputs(*graph, options_.output_kinds)) {
    copy_results_of_states(*graph_);
  }

  Outcome with_data(const Samples& samples);
  Outcome without_data(const ImageInput* image);
  /// For an encoder-decoder without data.
  Outcome on_generated_sources();

 private:
  void equalize(const Samples& samples);
  std::pair<Ranges, MomentsByNode> measure_activations(const Samples& samples, bool fixes_ranges);
  void plan(const Ranges& ranges);
  void drop_unreached(Runner& runner, const Judge& judge);
  void build(Quantizer& quantizer, const Plan& plan);
  const Judge& guide(Bench& bench);
  Search& search(Bench& bench);
  Verdict try_plan(Bench& bench, const Plan& plan, std::optional<double> goal);
  Plan plan_without_ranges() const;
  Aim goal_for(double allowed) const;
  Verdict refine(Bench& bench, Verdict last, const Aim& goal);
  void measure(Bench bench);
  Outcome finish();

  std::unique_ptr<Graph>& graph_;
  const QuantizeOptions& options_;
  const Target& target_;
  const Progress& progress_;
  bool automatic_;
  bool held_out_ = false;
  /// How many of the graph's outputs are the model's own.
  size_t ports_;
  std::vector<JudgedOutput> judged_;
  Decisions decisions_;
  AttentionPlan attention_;
  FloatForms forms_;
  std::unique_ptr<Graph> result_;
  Outcome outcome_;
};

/// Layers in blocks have no say, since an outlier there widens the step of one block alone.
void Job::equalize(const Samples& samples) {
  for (const auto step : {center_norms, balance_channels}) {
    const Plan plan = make_plan(*graph_, {}, options_);
    const auto is_quantized = [&](const Node& node) {
      if (node.op == Op::DepthwiseConv) return options_.mode != QuantizeMode::Dynamic;
      return plan.contains(&node) && plan.at(&node).precision != Precision::Blocks;
    };
    step(graph_, samples, is_quantized, progress_);
    copy_results_of_states(*graph_);
  }
}

/// Products whose weights get a scale for each channel are fitted to their inputs. One run of the
/// samples serves for that and for the ranges, but in a decoder the ranges say which those are.
std::pair<Ranges, MomentsByNode> Job::measure_activations(const Samples& samples,
                                                          bool fixes_ranges) {
  const Target* target = automatic_ ? &target_ : nullptr;
  const bool together = fixes_ranges && std::ranges::none_of(graph_->states, &State::context);
  Ranges ranges;
  if (together) {
    for (size_t id = 0; id < graph_->value_count(); ++id) ranges[id] = {1, 0};
  } else if (fixes_ranges) {
    ranges = calibrate(*graph_, samples, progress_, target);
  }
  const Plan plan = make_plan(*graph_, ranges, options_);
  std::vector<const Node*> products = layers_of(*graph_);
  std::erase_if(products, [&](const Node* node) {
    return !is_product(node->op) || !plan.contains(node) ||
           plan.at(node).precision == Precision::Blocks;
  });
  if (!together) {
    if (products.empty()) return {std::move(ranges), MomentsByNode()};
    return {std::move(ranges), measure_inputs(*graph_, products, samples, progress_)};
  }
  Calibrator calibrator(*graph_);
  MomentsByNode moments = measure_inputs(*graph_, products, samples, progress_, calibrator.watch());
  return {calibrator.ranges(target), std::move(moments)};
}

void Job::plan(const Ranges& ranges) {
  decisions_.first = make_plan(*graph_, ranges, options_, &decisions_.left_out);
  if (automatic_) keep_sizes_exact(*graph_, decisions_.first, decisions_.left_out);
  const Plan may_round = decisions_.first;
  if (automatic_) drop_no_faster(target_, *graph_, ranges, decisions_.first, decisions_.left_out);
  if (automatic_) {
    forms_ = {target_, may_round, CostModel(target_, *graph_, decisions_.first).byte_price()};
  }
  decisions_.final = decisions_.first;
}

/// A layer in a branch that no sample takes has an error that nobody has seen.
void Job::drop_unreached(Runner& runner, const Judge& judge) {
  const std::vector<const Node*> nodes = graph_->nodes();
  if (std::ranges::find(nodes, Op::Loop, &Node::op) == nodes.end()) return;
  std::set<const Node*> reached;
  for (const std::vector<Sample>& group : judge.samples()) {
    runner.reset_state();
    for (const Sample& sample : group) {
      runner.run(sample, [&](Value value, const TensorView&) { reached.insert(value.producer()); });
    }
  }
  for (const Node* node : nodes) {
    if (reached.contains(node) || decisions_.first.erase(node) == 0) continue;
    decisions_.left_out[node] = "no sample reached it, so its error could not be measured";
  }
  decisions_.final = decisions_.first;
}

/// Makes the result from a plan, and measures it. A few held-out samples may all be easy ones, so
/// a plan that passes on them must pass on the guide's samples too.
Verdict Job::try_plan(Bench& bench, const Plan& plan, std::optional<double> goal) {
  build(bench.quantizer, plan);
  bench.runner.load(*result_);
  Verdict verdict = {.plan = plan, .outputs = bench.judge.measure(bench.runner)};
  if (held_out_) allow_for_rare_errors(verdict.outputs);
  verdict.errors = likely_errors(verdict.outputs);
  if (verdict.errors.empty()) verdict.errors.push_back(0);
  const bool few = held_out_ && bench.judge.samples()[0].size() < kEnoughHeldOut;
  if (few && goal && !plan.empty() && verdict.meets(*goal)) {
    const Judge& other = guide(bench);
    bench.runner.load(*result_);
    const std::vector<OutputOutcome> outputs = other.measure(bench.runner);
    for (size_t i = 0; i < outputs.size(); ++i) {
      OutputOutcome& own = verdict.outputs[i];
      own.uncertainty = std::max(own.uncertainty, outputs[i].error - own.error);
      verdict.errors[i] = (own.error + own.uncertainty) / default_bound(own.kind);
    }
  }
  return verdict;
}

void Job::build(Quantizer& quantizer, const Plan& plan) {
  result_.reset();
  result_ = apply_with_attention(quantizer, plan, attention_);
  forms_.apply(result_);
  copy_results_of_states(*result_);
  decisions_.final = plan;
}

const Judge& Job::guide(Bench& bench) {
  if (bench.guide) return *bench.guide;
  SampleGroups groups = bench.other_samples();
  const double affordable = kGuideWork / (bench.judge.work() * static_cast<double>(groups.size()));
  for (std::vector<Sample>& group : groups) {
    const double count = std::max(affordable, kFewestInGuide);
    group.resize(static_cast<size_t>(std::min(count, static_cast<double>(group.size()))), {});
  }
  bench.runner.load(*graph_);
  return bench.guide.emplace(bench.runner, judged_, std::move(groups));
}

Search& Job::search(Bench& bench) {
  if (bench.search) return *bench.search;
  return bench.search.emplace(target_, *graph_, decisions_.first, bench.quantizer, bench.runner,
                              guide(bench), outcome_.allowance.value_or(1), progress_);
}

/// The first plan of a conversion without data, for the layers that this one may quantize.
Plan Job::plan_without_ranges() const {
  Plan plan = make_plan(*graph_, {}, options_);
  Reasons reasons;
  drop_no_faster(target_, *graph_, {}, plan, reasons);
  std::erase_if(plan, [&](const auto& entry) { return !decisions_.first.contains(entry.first); });
  return plan;
}

Aim Job::goal_for(double allowed) const {
  const bool scores = std::ranges::count(judged_, OutputKind::Scores, &JudgedOutput::kind) > 0;
  if (!scores || allowed == 0) return {allowed};
  if (options_.calibration.empty()) return {kShareWithoutData * allowed};
  const double time = estimated_time(target_, *graph_, decisions_.first);
  return {allowed, kShareOfNoConcern * allowed, kTimeForBound * time / allowed};
}

/// Goes on from the first plan, and gives the best one that met the goal.
Verdict Job::refine(Bench& bench, Verdict last, const Aim& goal) {
  const CostModel costs(target_, *graph_, decisions_.first);
  const auto time = [&](const Plan& plan) { return costs.of(plan); };
  const auto cost = [&](const Verdict& verdict) {
    const double error = std::ranges::max(verdict.errors);
    return time(verdict.plan) + goal.price * std::max(error - goal.enough, 0.0);
  };
  std::optional<Verdict> best;
  const auto consider = [&](const Verdict& verdict) {
    if (verdict.meets(goal.most) && (!best || cost(verdict) < cost(*best))) best = verdict;
  };
  consider(last);
  // A miss lowers the aim, the more so if it is wide or follows others, so that few rounds are
  // needed.
  double share = kAim;
  const SampleGroups& samples = bench.judge.samples();
  const double work = bench.judge.work() * static_cast<double>(samples.size() * samples[0].size());
  const double most_further = std::clamp(kFurtherWork / (work + 1), 2.0, kMostFurtherPlans);
  for (int misses = 0, further = 0; further + 1 <= most_further;) {
    search(bench).learn(last.errors);
    // After a miss it only adds precision, so that the plans close in on the goal from both sides.
    const bool may_lower = misses == 0;
    const Plan plan =
        search(bench).propose({share * goal.most, goal.enough, goal.price}, may_lower);
    if (best) {
      const bool is_new = plan != last.plan && plan != best->plan;
      const bool differs = std::abs(time(plan) / time(best->plan) - 1) > kLeastSaving;
      const bool may_win = time(plan) <= (1 - kLeastSaving) * cost(*best);
      if (!is_new || !may_win || (!differs && further > 0)) break;
      ++further;
    }
    last = try_plan(bench, plan, goal.most);
    consider(last);
    misses = last.meets(goal.most) ? 0 : misses + 1;
    const double reached = goal.most / std::max(std::ranges::max(last.errors), goal.most + 1e-12);
    const double cut = std::min(std::pow(kAim, misses), std::max(std::sqrt(reached), 0.5));
    share = misses == 0 ? kAim : share * cut;
  }
  // Fixed ranges can hurt in so many layers that no few steps mend it.
  const Plan rival = plan_without_ranges();
  if (rival != decisions_.first && time(rival) < cost(*best)) {
    consider(try_plan(bench, rival, goal.most));
  }
  // If a few inputs have nearly all the error, the trials miss its source, and most layers end in
  // float. Early errors grow the most, so this bisects for the layers that may follow a float
  // start.
  if (2 * time(best->plan) > time(rival) + time({})) {
    std::vector<const Node*> layers = graph_->nodes();
    std::erase_if(
        layers, [&](const Node* node) { return !rival.contains(node) || node->op == Op::Gather; });
    size_t failing = 0;
    size_t passing = layers.size();
    for (int step = 0; step < kBisections && failing + 1 < passing; ++step) {
      const size_t start = (failing + passing) / 2;
      Plan plan = rival;
      for (size_t i = 0; i < start; ++i) plan.erase(layers[i]);
      if (time(plan) < (1 - kLeastSaving) * cost(*best)) {
        last = try_plan(bench, plan, goal.most);
        consider(last);
        if (!last.meets(goal.most)) {
          failing = start;
          continue;
        }
      }
      passing = start;
    }
  }
  return std::move(*best);
}

/// The judge's samples decide how much precision is added. Layers are chosen on the others.
void Job::measure(Bench bench) {
  // Whoever asks for 4 bits wants the small file.
  const bool searches = automatic_ && (options_.weight_bits == 8 || options_.max_error);
  const double allowed =
      std::pow(options_.max_error.value_or(kDefaultMaxError) / kDefaultMaxError, 2);
  if (searches || options_.max_error) outcome_.allowance = allowed;

  if (searches) drop_unreached(bench.runner, bench.judge);
  forms_.check(*graph_, allowed, bench.runner, bench.judge);
  attention_ = choose_integer_attention(*graph_, decisions_.first, options_, allowed, bench.runner,
                                        bench.judge);
  Verdict verdict =
      try_plan(bench, decisions_.first, searches ? std::optional(allowed) : std::nullopt);
  const Aim goal = goal_for(allowed);
  if (searches && !verdict.meets(goal.price > 0 ? goal.enough : allowed)) {
    verdict = refine(bench, std::move(verdict), goal);
  }
  if (verdict.plan != decisions_.final) build(bench.quantizer, verdict.plan);
  outcome_.outputs = verdict.outputs;

  const std::vector<double>& errors = verdict.errors;
  const auto worst = std::ranges::max_element(errors);
  if (searches) {
    warn_if_mostly_float(decisions_, !options_.calibration.empty());
  } else if (*worst > allowed) {
    const std::string message = fmt::format(
        "output '{}' has an error above the bound: {}; {} gives the most sensitive layers more "
        "precision",
        outcome_.outputs[worst - errors.begin()].name,
        describe_error(outcome_.outputs[worst - errors.begin()], allowed),
        automatic_ ? "--max-error" : "--quantize auto");
    if (options_.max_error) throw Error(message);
    warn("{}", message);
  }
  if (options_.explain && !decisions_.first.empty() && !judged_.empty()) search(bench);
  if (bench.search) decisions_.sensitivities = bench.search->sensitivities(decisions_.final);
  outcome_.layers = describe_layers(target_, *graph_, decisions_, options_.explain);
  if (options_.explain) {
    compare_layers(*graph_, *result_, layers_of(*graph_), bench.judge.samples()[0],
                   outcome_.layers);
  }
}

Outcome Job::with_data(const Samples& samples) {
  const auto seen = check_samples(samples, *graph_);
  const bool sequence =
      !graph_->states.empty() && std::ranges::none_of(graph_->states, &State::context);
  Split split = hold_out(samples, sequence);
  const Samples& calibration = *split.calibration;
  std::optional<Runner> runner(*graph_);
  const Judge judge(*runner, judged_, {std::move(split.trials)});
  runner.reset();
  const size_t count = judge.samples()[0].size();
  outcome_.samples =
      split.held_out ? fmt::format("{} held-out samples", count)
                     : fmt::format("the {} calibration samples (too few to hold any out)", count);
  held_out_ = split.held_out;
  outcome_.preprocessing = samples.preprocessing();

  // What a detector looks for drives it far beyond anything else. Ranges and factors from samples
  // without it would clip just those values, and no held-out sample would show that.
  const std::optional<std::string>& idle = judge.idle_detector();
  if (idle && options_.mode != QuantizeMode::Dynamic) {
    warn(
        "output '{}' passes 0.5 in few samples, so {}; add samples that show what the model should "
        "find",
        *idle,
        automatic_ ? "ranges are measured in each run, which is slower"
                   : "the fixed ranges will probably clip its finds");
  }
  // Equalization brings the peaks of its samples close together. Only others can show the ranges
  // how far new inputs reach.
  if (!idle) equalize(*hold_out(calibration, sequence, kEqualizationPeriod).calibration);
  const bool fixes_ranges = options_.mode == QuantizeMode::Static || (automatic_ && !idle);
  auto [ranges, moments] = measure_activations(calibration, fixes_ranges);
  plan(ranges);

  Quantizer quantizer(*graph_, std::move(ranges), std::move(moments), options_.mask_value);
  quantizer.set_block_moments(
      measure_block_inputs(*graph_, decisions_.first, calibration, progress_));
  measure({quantizer, runner.emplace(*graph_), judge,
           [&] { return SampleGroups{hold_out(calibration, sequence, 1).trials}; }});
  for (size_t i = 0; i < seen.size(); ++i) result_->inputs[i].calibrated_range = seen[i];
  runner.reset();
  return finish();
}

Outcome Job::without_data(const ImageInput* image) {
  // What a model reads into generated inputs says nothing of its transcripts of real ones.
  for (JudgedOutput& output : judged_) output.may_be_ctc = false;
  plan({});
  Quantizer quantizer(*graph_, {}, {}, options_.mask_value);
  std::optional<Runner> runner;
  std::optional<Generator> generator;
  std::optional<Judge> judge;
  try {
    if (!decisions_.first.empty() && !judged_.empty()) {
      generator.emplace(*graph_, image, runner.emplace(*graph_));
      if (const auto name = judge.emplace(*runner, judged_, generator->draw()).blind_output()) {
        fail("Output '{}' is constant or not finite on them", *name);
      }
    }
  } catch (const Error& error) {
    const std::string message = fmt::format(
        "the error of int8 cannot be measured on generated inputs{}; give real ones with "
        "--calibration. {}",
        automatic_ ? ", so the model stays in float" : "", error.what());
    if (options_.max_error && !automatic_) throw Error(message);
    warn("{}", message);
    judge.reset();
    if (automatic_) {
      for (const auto& [node, choice] : std::exchange(decisions_.first, {})) {
        decisions_.left_out[node] = "its error could not be measured";
      }
      decisions_.final.clear();
    }
  }
  if (judge && generator && runner) {
    outcome_.samples =
        fmt::format("{} generated samples: {}",
                    judge->samples().size() * judge->samples()[0].size(), generator->describe());
    quantizer.set_block_moments(
        measure_on_own_text(*graph_, decisions_.first, *generator, *runner, progress_));
    measure({quantizer, *runner, *judge, [&] { return generator->draw(); }});
  } else {
    result_ = quantizer.apply(decisions_.final);
    outcome_.layers = describe_layers(target_, *graph_, decisions_, options_.explain);
  }
  runner.reset();
  return finish();
}

Outcome Job::on_generated_sources() {
  plan({});
  Random random;
  const auto draw = [&] {
    return SampleGroups{answer_generated_sources(*graph_, decisions_.first, random)};
  };
  SampleGroups samples = draw();
  Quantizer quantizer(*graph_, {}, {}, options_.mask_value);
  std::optional<Runner> runner(*graph_);
  const Judge judge(*runner, judged_, std::move(samples));
  outcome_.samples = fmt::format("{} generated samples: {}", judge.samples()[0].size(),
                                 describe_generated_sources(*graph_));
  measure({quantizer, *runner, judge, draw});
  runner.reset();
  return finish();
}

Outcome Job::finish() {
  result_->outputs.resize(ports_);
  graph_ = std::move(result_);
  return std::move(outcome_);
}

}  // namespace

bool will_quantize(const Graph& graph, QuantizeMode mode) {
  return mode != QuantizeMode::None && !(mode == QuantizeMode::Auto && arrived_quantized(graph));
}

Outcome quantize_graph(std::unique_ptr<Graph>& graph, const Options& all_options,
                       const ImageInput* image) {
  const QuantizeOptions& options = all_options.quantize;
  const bool quantizes = will_quantize(*graph, options.mode);
  check_options(options, quantizes);
  if (!quantizes)
    return {.layers = describe_layers(find_target(options.target), *graph, {}, false)};
  if (lower::is_encoder_decoder(*graph)) {
    if (options.calibration.empty()) return Job(graph, all_options).on_generated_sources();
    const std::unique_ptr<Samples> samples = answer_calibration_sources(*graph, all_options);
    return Job(graph, all_options).with_data(*samples);
  }
  if (options.calibration.empty()) return Job(graph, all_options).without_data(image);
  const std::unique_ptr<Samples> samples = open_samples(options.calibration, *graph, image);
  return Job(graph, all_options).with_data(*samples);
}

}  // namespace rt::converter
