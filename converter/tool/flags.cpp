#include "converter/tool/flags.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <cmath>

#include "converter/error.h"
#include "converter/frontends/frontend.h"
#include "converter/program_name.h"
#include "converter/samples/sound_samples.h"
#include "converter/targets/target.h"
#include "converter/text/metadata.h"
#include "rt/version.h"
#include "runtime/tasks/image/preprocessing.h"
#include "runtime/tasks/text/encoder_decoder.h"

namespace rt::converter {
namespace {

constexpr const char* kExamples = R"(Examples:
  convert model.onnx -o model.rtm
  convert resnet.pt2 -o resnet.rtm --calibration photos --resize crop:256 \
          --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225
  convert encoder.onnx -o encoder.rtm --dim sequence_length=1:256
  convert SmolLM2-135M-Instruct -o smollm.rtm --context 4096)";

/// kExamples, with the name that the tool was run as.
std::string examples() {
  constexpr std::string_view kCall = "\n  convert ";
  std::string text = kExamples;
  for (size_t at = text.find(kCall); at != std::string::npos; at = text.find(kCall, at + 1)) {
    text.replace(at, kCall.size(), "\n  " + program_name() + " ");
  }
  return text;
}

/// Throws std::invalid_argument unless the whole text is a size.
int64_t parse_size(std::string_view text) {
  int64_t size = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), size);
  if (error != std::errc() || end != text.data() + text.size() || size < 0 || size > INT32_MAX) {
    throw std::invalid_argument(fmt::format("'{}' is not a size", text));
  }
  return size;
}

Range parse_range(std::string_view text) {
  const size_t colon = text.find(':');
  const Range range = {parse_size(text.substr(0, colon)),
                       parse_size(colon == std::string_view::npos ? text : text.substr(colon + 1))};
  if (range.min > range.max) throw std::invalid_argument("MIN is above MAX");
  return range;
}

std::vector<int64_t> parse_shape(std::string_view text) {
  std::vector<int64_t> shape;
  for (size_t start = 0; !text.empty() && start <= text.size();) {
    const size_t end = std::min(text.find_first_of("x,", start), text.size());
    shape.push_back(parse_size(text.substr(start, end - start)));
    start = end + 1;
  }
  return shape;
}

std::string parse_text(std::string_view text) {
  if (text.empty()) throw std::invalid_argument("the value is missing");
  return std::string(text);
}

OutputKind parse_kind(std::string_view text) {
  if (text == "scores") return OutputKind::Scores;
  if (text == "features") return OutputKind::Features;
  if (text == "values") return OutputKind::Values;
  throw std::invalid_argument("there is no such kind");
}

/// A flag that can be repeated, each time as NAME=VALUE.
template <class T>
void add_pairs(CLI::App& app, const std::string& flag, const std::string& form,
               const std::string& help, std::map<std::string, T>& pairs,
               T (*parse)(std::string_view)) {
  const auto take = [=, &pairs](const std::vector<std::string>& arguments) {
    for (const std::string& argument : arguments) {
      try {
        const size_t equals = argument.rfind('=');
        if (equals == 0 || equals == std::string::npos) throw std::invalid_argument("no NAME=");
        if (!pairs.emplace(argument.substr(0, equals), parse(argument.substr(equals + 1))).second) {
          throw std::invalid_argument("the name is given twice");
        }
      } catch (const std::invalid_argument& error) {
        throw UsageError(
            fmt::format("{} {}: {}; write {} {}", flag, argument, error.what(), flag, form));
      }
    }
  };
  app.add_option_function<std::vector<std::string>>(flag, take, help)
      ->type_name(form)
      ->allow_extra_args(false);
}

void add_input_flags(CLI::App& app, InputOptions& inputs) {
  add_pairs(app, "--dim", "NAME=N|NAME=MIN:MAX", "Fix or bound a dimension, or an INPUT:AXIS",
            inputs.dimensions, parse_range);
  add_pairs(app, "--shape", "INPUT=1x3x224x224", "Give an input its whole shape", inputs.shapes,
            parse_shape);
  add_pairs(app, "--fix", "INPUT=VALUE", "Make an input constant: numbers, or a .npy file",
            inputs.fixed, parse_text);
  add_pairs(app, "--state", "INPUT=OUTPUT", "Feed an output to an input in the next run",
            inputs.states, parse_text);
  app.add_option_function<int>(
         "--context", [&](int tokens) { inputs.context = tokens; },
         "How many tokens the cache of a decoder holds [2048]")
      ->check(CLI::Range(1, 1 << 24));
  app.add_option("--max-trips", inputs.max_trips, "The bound of a loop that the data ends [10000]")
      ->check(CLI::Range(1, INT32_MAX));
  app.add_option("--signature", inputs.signature, "Keep only this entry point of a TFLite model")
      ->type_name("NAME");
}

void add_quantize_flags(CLI::App& app, QuantizeOptions& options) {
  static const std::map<std::string, QuantizeMode> modes = {{"auto", QuantizeMode::Auto},
                                                            {"none", QuantizeMode::None},
                                                            {"dynamic", QuantizeMode::Dynamic},
                                                            {"static", QuantizeMode::Static}};
  const auto take_mode = [&](const std::string& name) { options.mode = modes.at(name); };
  app.add_option_function<std::string>("--quantize", take_mode,
                                       "auto is the fastest mix that holds the accuracy")
      ->check(CLI::IsMember(modes));
  app.add_option("--calibration", options.calibration,
                 "Sample inputs: an .npz, a text or a sound file, or a folder of those or of JPEG, "
                 "PNG, BMP, WebP or TIFF")
      ->type_name("DATA");
  app.add_option_function<double>(
         "--max-error", [&](double error) { options.max_error = error; },
         "The relative RMS error that values may have; the bounds on KL and cosine follow [0.04]")
      ->check(CLI::Range(0.0, 1e9));
  add_pairs(app, "--output-kind", "OUTPUT=scores|features|values",
            "Judge an output by KL divergence, by cosine or by relative RMS", options.output_kinds,
            parse_kind);
  app.add_option("--keep-float", options.keep_float, "Leave the nodes of these names in float")
      ->type_name("GLOB")
      ->allow_extra_args(false);
  app.add_option("--weight-bits", options.weight_bits, "4 halves the weights of linear layers")
      ->check(CLI::IsMember({4, 8}))
      ->capture_default_str();
  std::vector<std::string> names;
  for (const Target& target : targets()) names.emplace_back(target.name);
  app.add_option("--target", options.target, "The CPU to tune for; the file still runs on any")
      ->check(CLI::IsMember(names))
      ->capture_default_str();
  app.add_option("--mask-value", options.mask_value,
                 "What an infinite mask becomes in a quantized tensor, with either sign")
      ->check(CLI::Range(1e-3F, 1e9F))
      ->capture_default_str();
}

/// A flag that takes one number for all channels, or one for each.
void add_channel_numbers(CLI::App& app, const std::string& flag, const std::string& help,
                         std::vector<float>& numbers, bool positive) {
  const auto take = [=, &numbers](const std::vector<float>& given) {
    const auto valid = [=](float x) { return std::isfinite(x) && (x > 0 || !positive); };
    if ((given.size() != 1 && given.size() != 3) || !std::ranges::all_of(given, valid)) {
      throw UsageError(fmt::format("{} takes one {} number, or three separated by commas", flag,
                                   positive ? "positive" : "finite"));
    }
    numbers = given;
  };
  app.add_option_function<std::vector<float>>(flag, take, help)
      ->type_name("X|X,X,X")
      ->delimiter(',')
      ->allow_extra_args(false);
}

void add_image_flags(CLI::App& app, ImageOptions& images) {
  const auto take_resize = [&](const std::string& text) {
    const Status status = image::parse_resize(text, images.resize, images.short_side);
    if (!status.ok()) throw UsageError(fmt::format("--resize {}: {}", text, status.message()));
  };
  app.add_flag("--camera-input", images.camera,
               "Take the image as RGB or grey bytes [N,H,W,C], and normalize it in the model");
  app.add_option_function<std::string>("--resize", take_resize,
                                       "How images are fitted to the input [crop]")
      ->type_name("crop[:SHORT_SIDE]|stretch|letterbox");
  add_channel_numbers(app, "--mean", "Subtracted from pixels, on a scale from 0 to 1 [0]",
                      images.mean, false);
  add_channel_numbers(app, "--std", "Then divides them, on the same scale [1]", images.deviation,
                      true);
  app.add_flag("--bgr", images.bgr, "The input, --mean and --std have blue first");
}

void add_task_flags(CLI::App& app, TaskOptions& task) {
  const auto take_task = [&](const std::string& text) {
    try {
      task.stated = parse_task_flag(text);
    } catch (const Error& error) {
      throw UsageError(fmt::format("--task {}: {}", text, error.what()));
    }
  };
  app.add_option_function<std::string>("--task", take_task,
                                       "What an image model's outputs mean, if they do not show it")
      ->type_name("classify|detect|segment|none[,KEY=VALUE...]");
  app.add_flag("--ignore-metadata", task.ignore_metadata,
               "Take no preprocessing or labels from an image model or the files beside it");
}

/// A hub folder has its own settings, which the graph is built with.
void add_sound_flags(CLI::App& app, Command& command) {
  const auto store = [&command](const char* flag, const char* key, std::string value) {
    if (std::filesystem::is_directory(command.model)) {
      throw UsageError(fmt::format("a hub folder says how it takes sound; leave out {}", flag));
    }
    command.options.metadata[key] = std::move(value);
  };
  app.add_option_function<int>(
         "--sampling-rate",
         [store](int rate) {
           store("--sampling-rate", text::kSamplingRateKey, std::to_string(rate));
         },
         "The rate at which the model takes sound files (default: its own, or 16000)")
      ->type_name("HZ")
      ->check(CLI::Range(1, 10'000'000).description(""));
  app.add_flag_callback(
      "--normalize-sound", [store] { store("--normalize-sound", kSoundNormalizeKey, "true"); },
      "Scale each clip to a mean of 0 and a variance of 1, as for wav2vec2");
}

}  // namespace

std::optional<Command> parse_flags(int argc, char** argv) {
  Command command;
  CLI::App app("Turns a trained model into an .rtm file for librt.", program_name());
  app.footer(examples());
  app.set_version_flag("--version", program_name() + " " + version());
  app.add_option("MODEL", command.model, "The trained model")->required()->type_name("");
  app.add_option("-o,--output", command.output, "The file to write")->required()->type_name("RTM");
  const auto take_report = [&](const std::string& path) {
    if (path.empty()) throw UsageError("--report needs the name of a file, such as report.html");
    command.report = path;
    command.options.quantize.explain = true;
  };
  app.add_option_function<std::string>("--report", take_report,
                                       "Also write a page on each layer's error and the arena")
      ->type_name("HTML");
  add_quantize_flags(app, command.options.quantize);
  add_image_flags(app, command.images);
  add_sound_flags(app, command);
  add_task_flags(app, command.task);
  add_input_flags(app, command.options.inputs);
  CLI::Option* const tokenizer =
      app.add_option("--tokenizer", command.tokenizer, "A tokenizer.json to store in the file")
          ->type_name("FILE");
  auto& metadata = command.options.metadata;
  app.add_flag_callback(
         "--no-tokenizer", [&] { metadata[kTokenizerKey] = metadata[kChatTemplateKey] = ""; },
         "Leave a hub folder's tokenizer and chat template out of the file")
      ->excludes(tokenizer);
  app.add_flag_callback(
      "--no-chat-template", [&] { metadata[kChatTemplateKey] = ""; },
      "Leave a hub folder's chat template out of the file");
  app.add_option("--labels", command.labels, "Names of classes, as lines, CSV, JSON or YAML")
      ->type_name("FILE");
  const auto list = [] {
    fmt::print("{}", list_operators());
    throw CLI::Success();
  };
  app.add_flag_callback("--list-operators", list, "Print the supported operators and exit");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw UsageError(fmt::format("{}; see '{} --help'", error.what(), program_name()));
  }
  return command;
}

}  // namespace rt::converter
