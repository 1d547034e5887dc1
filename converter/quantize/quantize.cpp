#include "converter/quantize/quantize.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "converter/error.h"
#include "converter/ir/layers.h"
#include "converter/ir/rewrite.h"
#include "converter/quantize/balance.h"
#include "converter/quantize/center.h"
#include "converter/quantize/compare_layers.h"
#include "converter/quantize/cost.h"
#include "converter/quantize/layers.h"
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

void warn_if_mostly_float(const Decisions& decisions, bool has_data) {
  double all = 0;
  double lost = 0;
  for (const auto& [node, choice] : decisions.first) {
    const auto work = static_cast<double>(multiply_adds(*node));
    all += work;
    if (!decisions.final.contains(node)) lost += work;
  }
  if (lost <= all / 2) return;
  warn(
      "to hold the accuracy, most of the model stays in float ({:.0f}% of the multiply-adds); {}, "
      "or allow more with --max-error",
      100 * lost / all,
      has_data ? "check the calibration data" : "give real inputs with --calibration");
}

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

 private:
  void equalize(const Samples& samples);
  void plan(const Ranges& ranges);
  void drop_unreached(Runner& runner, const Judge& judge);
  void measure(Quantizer& quantizer, Runner& runner, const Judge& judge,
               const std::function<SampleGroups()>& other_samples);
  Outcome finish();

  std::unique_ptr<Graph>& graph_;
  const QuantizeOptions& options_;
  const Target& target_;
  const Progress& progress_;
  bool automatic_;
  /// How many of the graph's outputs are the model's own.
  size_t ports_;
  std::vector<JudgedOutput> judged_;
  Decisions decisions_;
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

void Job::plan(const Ranges& ranges) {
  decisions_.first = make_plan(*graph_, ranges, options_, &decisions_.left_out);
  if (automatic_) drop_no_faster(target_, *graph_, ranges, decisions_.first, decisions_.left_out);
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

/// The judge's samples only accept or reject a plan. Layers are chosen on the others.
void Job::measure(Quantizer& quantizer, Runner& runner, const Judge& judge,
                  const std::function<SampleGroups()>& other_samples) {
  // Whoever asks for 4 bits wants the small file.
  const bool searches = automatic_ && (options_.weight_bits == 8 || options_.max_error);
  const double allowed =
      std::pow(options_.max_error.value_or(kDefaultMaxError) / kDefaultMaxError, 2);
  if (searches || options_.max_error) outcome_.allowance = allowed;

  if (searches) drop_unreached(runner, judge);

  std::optional<Judge> guide;
  std::optional<Search> search;
  const auto start_search = [&]() -> Search& {
    if (search) return *search;
    runner.load(*graph_);
    guide.emplace(runner, judged_, other_samples());
    return search.emplace(target_, *graph_, decisions_.first, quantizer, runner, *guide, progress_);
  };
  std::vector<double> errors;
  for (double goal = allowed;;) {
    result_ = quantizer.apply(decisions_.final);
    copy_results_of_states(*result_);
    runner.load(*result_);
    outcome_.outputs = judge.measure(runner);
    errors = likely_errors(outcome_.outputs);
    if (errors.empty()) errors.push_back(0);
    if (!searches || decisions_.final.empty() || std::ranges::max(errors) <= goal) break;
    const bool scores = std::ranges::count(judged_, OutputKind::Scores, &JudgedOutput::kind) > 0;
    if (scores && options_.calibration.empty()) goal = kShareWithoutData * allowed;
    start_search().reduce(errors, goal);
    decisions_.final = start_search().plan();
  }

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
  if (options_.explain && !decisions_.first.empty() && !judged_.empty()) start_search();
  if (search) decisions_.sensitivities = search->sensitivities();
  outcome_.layers = describe_layers(*graph_, decisions_, options_.explain);
  if (options_.explain) {
    compare_layers(*graph_, *result_, layers_of(*graph_), judge.samples()[0], outcome_.layers);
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
  if (!idle) equalize(calibration);
  Ranges ranges;
  if (options_.mode == QuantizeMode::Static || (automatic_ && !idle)) {
    ranges = calibrate(*graph_, calibration, progress_, automatic_ ? &target_ : nullptr);
  }
  plan(ranges);

  // Those whose weights get a scale for each channel are fitted to their inputs.
  std::vector<const Node*> products = layers_of(*graph_);
  std::erase_if(products, [&](const Node* node) {
    const auto entry = decisions_.first.find(node);
    return !is_product(node->op) || entry == decisions_.first.end() ||
           entry->second.precision == Precision::Blocks;
  });
  MomentsByNode moments;
  if (!products.empty()) moments = measure_inputs(*graph_, products, calibration, progress_);

  Quantizer quantizer(*graph_, std::move(ranges), std::move(moments), options_.mask_value);
  measure(quantizer, runner.emplace(*graph_), judge,
          [&] { return SampleGroups{hold_out(calibration, sequence, 1).trials}; });
  for (size_t i = 0; i < seen.size(); ++i) result_->inputs[i].calibrated_range = seen[i];
  runner.reset();
  return finish();
}

Outcome Job::without_data(const ImageInput* image) {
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
    measure(quantizer, *runner, *judge, [&] { return generator->draw(); });
  } else {
    result_ = quantizer.apply(decisions_.final);
    outcome_.layers = describe_layers(*graph_, decisions_, options_.explain);
  }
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
  if (!quantizes) return {.layers = describe_layers(*graph, {}, false)};
  if (options.calibration.empty()) return Job(graph, all_options).without_data(image);
  const std::unique_ptr<Samples> samples = open_samples(options.calibration, *graph, image);
  return Job(graph, all_options).with_data(*samples);
}

}  // namespace rt::converter
