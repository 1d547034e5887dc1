// Sends random graphs through the passes, quantization, the writer and every kernel set.
// RT_SEEDS=COUNT tries that many graphs, and RT_FIRST_SEED=N starts from seed N.
#include <doctest/doctest.h>
#include <fmt/format.h>

#include <cstdlib>
#include <map>

#include "converter/ir/traits.h"
#include "converter/quantize/balance.h"
#include "converter/quantize/center.h"
#include "converter/writer/states.h"
#include "converter/writer/writer.h"
#include "runtime/core/file.h"
#include "runtime/core/ops/product.h"
#include "tests/converter/passes/trial.h"
#include "tests/converter/random/overlaps.h"
#include "tests/converter/random/patterns.h"
#include "tests/converter/random/tolerance.h"
#include "tests/converter/support/same_bytes.h"
#include "tests/converter/support/special_values.h"

namespace rt::test {
namespace {

/// Enough to reach every fusion.
constexpr uint32_t kEnoughSeeds = 400;
#ifdef __SANITIZE_ADDRESS__
constexpr uint32_t kUsualSeeds = 60;
#else
constexpr uint32_t kUsualSeeds = kEnoughSeeds;
#endif

uint32_t setting(const char* name, uint32_t otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? static_cast<uint32_t>(std::stoul(text)) : otherwise;
}

using Census = std::map<std::string, int>;

/// Counts operators, and what has been fused into them.
Census census_of(const Graph& graph) {
  namespace product = ops::product;
  Census census;
  for (const Node* node : graph.nodes()) {
    const Attributes& attributes = node->attributes;
    const std::string op = schema::EnumNameOp(node->op);
    const auto note = [&](bool present, const std::string& what) { census[op + what] += present; };
    note(true, "");
    note(node->input(0) && node->inputs[0].dtype() == DType::UInt8, " of bytes");
    note(clamps(attributes), " with clamp");
    census[schema::EnumNameUnaryFunction(attributes.unary)] += 1;
    if (is_product(node->op)) {
      note(static_cast<bool>(node->input(product::kBias)), " with bias");
      note(static_cast<bool>(node->input(product::kResidual)), " with residual");
      note(static_cast<bool>(node->input(product::kInputScales)), " with measured scales");
      note(attributes.unary != UnaryFunction::Identity, " with function");
      note(node->outputs[0].dtype() == DType::UInt8, " to bytes");
    } else if (node->op == Op::Attention) {
      note(node->inputs.size() > 3, " with mask");
      note(attributes.zero_masked_rows, " with guard");
      note(node->inputs[0].size(2) != node->inputs[1].size(2), " with shared heads");
    } else if (node->op == Op::LayerNorm) {
      note(node->inputs.size() > 2, " with bias");
    }
  }
  return census;
}

void even_out(std::unique_ptr<Graph>& graph, const Tensors& sample) {
  const auto is_quantized = [](const Node& node) { return is_product(node.op); };
  for (const auto step : {center_norms, balance_channels}) {
    step(graph, OneSample(sample), is_quantized, Options().progress);
    copy_results_of_states(*graph);
  }
}

void quantize_statically(std::unique_ptr<Graph>& graph, const Tensors& sample) {
  const Ranges ranges = calibrate(*graph, OneSample(sample), Options().progress);
  graph =
      Quantizer(*graph, ranges).apply(make_plan(*graph, ranges, {.mode = QuantizeMode::Static}));
}

/// Puts one random graph through all stages. Whatever is wrong throws.
class Examination {
 public:
  /// `seen` counts the graphs in which a stage made "more X" or "fewer X", and other events.
  Examination(uint32_t seed, Census& seen) : draft_(seed), seen_(seen) {}

  void run() {
    add_patterns(draft_);
    runs_ = {draft_.sample(1), draft_.sample(0), draft_.sample(-1)};
    copy_results_of_states(*draft_.graph);
    const auto optimized = stage("optimizing", *draft_.graph, kFloatNoise, optimize);
    stage("moving transposes", *optimized, {},
          [](auto& graph) { rewrite(graph, transpose_before_upsampling); });
    if (draft_.arrives_quantized && draft_.chance(70)) return;

    const auto evened = stage("evening out", *optimized, kFloatNoise,
                              [&](auto& graph) { even_out(graph, runs_[0]); });
    const QuantizeOptions dynamic = {.mode = QuantizeMode::Dynamic,
                                     .weight_bits = draft_.one_of({8, 8, 8, 4})};
    const Noise coarse = dynamic.weight_bits == 8 ? kByteNoise : kNibbleNoise;
    stage("quantizing dynamically", *optimized, coarse, [&](auto& graph) {
      graph = Quantizer(*graph, {}).apply(make_plan(*graph, {}, dynamic));
    });
    // Fixed ranges clip what calibration has not seen.
    judged_runs_ = 1;
    stage("quantizing statically", *evened, kByteNoise,
          [&](auto& graph) { quantize_statically(graph, runs_[0]); });
    // A quantizer of the model's own refuses such values.
    if (draft_.chance(75) || draft_.arrives_quantized) return;

    // Such a model is of no use, but must be a valid one.
    judged_runs_ = 0;
    stage("calibrating on special values", *optimized, {}, [&](auto& graph) {
      const Tensors sample = special_inputs();
      even_out(graph, sample);
      quantize_statically(graph, sample);
    });
  }

  /// The latest stage, with the graph before and after it.
  std::string story;

 private:
  std::unique_ptr<Graph> stage(const std::string& name, const Graph& before, Noise noise,
                               const std::function<void(std::unique_ptr<Graph>&)>& change) {
    story = fmt::format("{}\n{}", name, listing(before));
    Loaded original(before);
    require_none(find_overlap(original.file));
    std::unique_ptr<Graph> after = rewritten(before, [](auto&, auto&) { return Value(); });
    copy_results_of_states(*after);
    change(after);
    copy_results_of_states(*after);
    story += "gave\n" + listing(*after);
    Loaded changed(*after);
    require_none(find_overlap(changed.file));
    for (size_t i = 0; i < judged_runs_; ++i) {
      changed.session.reset_state();
      require_none(find_excess_error(original, runs_[i], changed.run(runs_[i]), noise));
    }

    Loaded tight(changed.file, {.keep_inputs = false});
    changed.session.reset_state();
    const Tensors kept = changed.run(runs_[0]);
    const Tensors discarded = tight.run(runs_[0]);
    for (size_t i = 0; i < kept.size(); ++i) {
      REQUIRE(std::ranges::equal(kept[i].as<std::byte>(), discarded[i].as<std::byte>()));
    }

    const Agreement agreement =
        compare_kernel_sets(changed.model, {runs_[1], special_inputs(), runs_[2], runs_[0]});
    require_none(agreement.difference);
    seen_["threads"] += agreement.used_threads;
    seen_[name + ": any change"] += changed.file != original.file;

    Census old = census_of(before);
    Census fresh = census_of(*after);
    for (const auto& [what, count] : fresh) {
      seen_[fmt::format("{}: more {}", name, what)] += count > old[what];
    }
    for (const auto& [what, count] : old) {
      seen_[fmt::format("{}: fewer {}", name, what)] += count > fresh[what];
    }
    return after;
  }

  Tensors special_inputs() {
    return with_special_values(runs_[0], kSpecials[draft_.random.integer(0, kSpecials.size() - 1)]);
  }

  static std::string listing(const Graph& graph) {
    std::string text = to_string(graph) + "outputs:";
    for (const Port& port : graph.outputs) text += fmt::format(" %{}", port.value.id());
    return text + "\n";
  }

  static void require_none(const std::string& fault) {
    if (!fault.empty()) fail("{}", fault);
  }

  Draft draft_;
  Census& seen_;
  std::vector<Tensors> runs_;
  size_t judged_runs_ = 3;
};

std::vector<std::string> events_to_reach() {
  std::vector<std::string> events = {"threads",
                                     "evening out: any change",
                                     "moving transposes: any change",
                                     "quantizing statically: more Resample of bytes",
                                     "quantizing dynamically: more BlockLinear",
                                     "optimizing: fewer Transpose",
                                     "optimizing: fewer Pad",
                                     "quantizing dynamically: more Linear with measured scales",
                                     "quantizing dynamically: more Conv with measured scales"};
  for (const char* what :
       {"Gelu", "GeluTanh", "Silu", "HardSwish", "Softmax", "LayerNorm", "LayerNorm with bias",
        "Attention", "Attention with mask", "Attention with guard", "Attention with shared heads",
        "Resample", "Binary with clamp", "Binary of bytes", "Pool of bytes", "Reduce of bytes",
        "Concat of bytes", "Lookup", "Linear with measured scales"}) {
    events.push_back(fmt::format("optimizing: more {}", what));
  }
  for (const char* op : {"Linear", "Conv", "DepthwiseConv"}) {
    for (const char* what :
         {"with bias", "with residual", "with function", "with clamp", "of bytes", "to bytes"}) {
      events.push_back(fmt::format("optimizing: more {} {}", op, what));
    }
    events.push_back(fmt::format("quantizing statically: more {} to bytes", op));
  }
  return events;
}

TEST_CASE("random graphs keep their results and their tensors apart, on every kernel set") {
  const uint32_t first = setting("RT_FIRST_SEED", 0);
  const uint32_t count = setting("RT_SEEDS", kUsualSeeds);
  Census seen;
  for (uint32_t seed = first; seed < first + count; ++seed) {
    INFO("repeat it with RT_FIRST_SEED=", seed, " RT_SEEDS=1");
    Examination examination(seed, seen);
    const std::string fault = refusal_of([&] { examination.run(); });
    CHECK_MESSAGE(fault.empty(), fault, ", when ", examination.story);
  }
  if (count < kEnoughSeeds) return;
  for (const std::string& event : events_to_reach()) CHECK_MESSAGE(seen[event] > 0, event);
}

TEST_CASE_FIXTURE(Trial, "the tolerance is far below a step, and below a part in ten thousand") {
  const Quantization bytes(0.05F, 128);
  const Value y = convolve(input({1, 4, 3, 3}), 4);
  output(y);
  output(quantize(y, bytes));
  Loaded original(*graph);
  const Tensors right = original.run(inputs);
  CHECK(find_excess_error(original, inputs, right, kFloatNoise) == "");

  Tensors wrong = right;
  for (float& x : wrong[0].as<float>()) x *= 1.0001F;
  CHECK(find_excess_error(original, inputs, wrong, kFloatNoise).starts_with("output 0"));
  wrong = right;
  wrong[1].as<uint8_t>()[7] ^= 1;
  CHECK(find_excess_error(original, inputs, wrong, kFloatNoise).starts_with("output 1"));
}

TEST_CASE_FIXTURE(Trial, "a tensor that is moved onto one with a later reader is found") {
  const Value first = unary(UnaryFunction::Sin, input({8}));
  output(first + unary(UnaryFunction::Cos, first));
  std::vector<std::byte> bytes = write_model(*graph);
  CHECK(find_overlap(bytes) == "");

  const std::unique_ptr<schema::GraphT> damaged(File(bytes).graph().UnPack());
  damaged->tensors[2]->offset = damaged->tensors[1]->offset;
  flatbuffers::FlatBufferBuilder builder;
  builder.Finish(schema::Graph::Pack(builder, damaged.get()));
  bytes.resize(bytes.size() + builder.GetSize());
  std::memcpy(&bytes[sizeof(schema::Header)], builder.GetBufferPointer(), builder.GetSize());
  CHECK(find_overlap(bytes) == "step 2 writes tensor 2 over tensor 1, which lives until step 3");
}

}  // namespace
}  // namespace rt::test
