#include "converter/samples/sound_samples.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

#include "converter/error.h"
#include "converter/frontends/json.h"
#include "converter/ir/evaluate.h"
#include "converter/samples/input_roles.h"
#include "converter/warning.h"
#include "runtime/files/folder.h"
#include "runtime/files/sound/sound_file.h"
#include "runtime/files/text_file.h"
#include "runtime/tasks/text/encoder_decoder.h"

namespace rt::converter {
namespace {

namespace fs = std::filesystem;

constexpr uint32_t kUsualRate = 16000;
/// Where the length may vary, longer clips would only cost time and memory.
constexpr int64_t kLongestSeconds = 10;

uint32_t rate_of(const Graph& graph) {
  for (const char* key : {text::kSamplingRateKey, "sample_rate"}) {
    const auto entry = graph.metadata.find(key);
    if (entry == graph.metadata.end()) continue;
    const std::string& given = entry->second;
    uint32_t rate = 0;
    std::from_chars(given.data(), given.data() + given.size(), rate);
    if (rate == 0) fail("the model's '{}' is '{}'; give --sampling-rate", key, given);
    return rate;
  }
  warn(
      "the model states no sampling rate, so sound is resampled to {} Hz; if it takes another, "
      "give --sampling-rate",
      kUsualRate);
  return kUsualRate;
}

void normalize(std::span<float> clip) {
  const auto count = static_cast<double>(clip.size());
  const double mean = std::accumulate(clip.begin(), clip.end(), 0.0) / count;
  double squares = 0;
  for (const float x : clip) squares += (x - mean) * (x - mean);
  // The small term is that of transformers.
  const double deviation = std::sqrt(squares / count + 1e-7);
  for (float& x : clip) x = static_cast<float>((x - mean) / deviation);
}

/// Makes a sample of a clip: the waveform, and any mask or length that goes with it. It outlives
/// the graph, which quantization replaces.
class SoundFeed {
 public:
  explicit SoundFeed(const Graph& graph) {
    const std::vector<InputRole> roles = find_roles(graph, {});
    const auto sound = std::ranges::find(roles, Content::Sound, &InputRole::content);
    if (sound == roles.end()) {
      fail(
          "the model has no input for a waveform, so sound files cannot feed it; give "
          "--calibration an .npz of its features");
    }
    const Value waveform = graph.inputs[sound - roles.begin()].value;
    const Sizes& declared = waveform.shape();
    const auto largest = [](Size size) { return at_largest(size); };
    time_axis_ = std::ranges::max_element(declared, {}, largest) - declared.begin();
    lengths_ = range_of(declared[time_axis_]);
    for (size_t i = 0; i < roles.size(); ++i) {
      const Value x = graph.inputs[i].value;
      const Content content = roles[i].content;
      const bool fits =
          content == Content::Length || (content == Content::Mask && x.shape() == declared) ||
          (x.id() == waveform.id() && (is_float(x.dtype()) || x.dtype() == DType::Int16));
      if (!fits) {
        fail(
            "sound files cannot feed input '{}'; name it in --fix or --state, or give "
            "--calibration an .npz",
            graph.inputs[i].name);
      }
      Shape shape;
      for (const Size size : x.shape()) shape.push_back(std::max<int64_t>(range_of(size).min, 1));
      inputs_.push_back({content, x.dtype(), shape});
    }
  }

  Range lengths() const { return lengths_; }

  /// A clip that is too short is padded with zeros. Each row and channel gets a copy.
  Sample sample(std::span<const float> clip) const {
    const int64_t length = std::max<int64_t>(std::ssize(clip), lengths_.min);
    Sample sample;
    for (const auto& [content, dtype, smallest] : inputs_) {
      Shape shape = smallest;
      if (content == Content::Length) {
        const std::vector<int64_t> counts(shape.elements(), std::ssize(clip));
        sample.push_back(converted(Constant(shape, counts), dtype));
        continue;
      }
      shape[time_axis_] = length;
      Constant tensor(DType::Float32, shape);
      const std::span<float> values = tensor.as<float>();
      const int64_t stride = shape.elements(time_axis_ + 1);
      for (size_t j = 0; j < values.size(); ++j) {
        const size_t time = j / stride % length;
        if (time < clip.size())
          values[j] = content == Content::Mask ? 1 : scaled(clip[time], dtype);
      }
      sample.push_back(converted(tensor, dtype));
    }
    return sample;
  }

 private:
  struct Input {
    Content content;
    DType dtype;
    /// The smallest that it takes.
    Shape shape;
  };

  static float scaled(float x, DType dtype) {
    return dtype == DType::Int16 ? std::clamp(std::round(x * 32768), -32768.0F, 32767.0F) : x;
  }

  std::vector<Input> inputs_;
  size_t time_axis_ = 0;
  Range lengths_;
};

class SoundSamples final : public Samples {
 public:
  SoundSamples(const std::vector<fs::path>& files, const Graph& graph)
      : feed_(graph),
        rate_(rate_of(graph)),
        normalizes_(graph.metadata.contains(kSoundNormalizeKey) &&
                    graph.metadata.at(kSoundNormalizeKey) == "true"),
        length_(std::clamp(kLongestSeconds * rate_, feed_.lengths().min, feed_.lengths().max)) {
    for (const fs::path& file : files) {
      try {
        size_t clips = 0;
        for_each_clip(file, [&](std::span<float> /*clip*/) { ++clips; });
        size_ += clips;
        files_.push_back(file);
      } catch (const std::runtime_error& error) {
        if (files.size() == 1) fail("{}", error.what());
        warn("skipped a file: {}", error.what());
      }
    }
    if (size_ == 0) fail("none of the sound files can be read; give --calibration whole ones");
  }

  size_t size() const override { return size_; }
  void for_each(const std::function<void(const Sample&)>& visit) const override {
    for (const fs::path& file : files_) {
      for_each_clip(file, [&](std::span<float> clip) {
        if (normalizes_) normalize(clip);
        visit(feed_.sample(clip));
      });
    }
  }
  std::string preprocessing() const override {
    return fmt::format("sound with --sampling-rate {}{}", rate_,
                       normalizes_ ? " --normalize-sound" : "");
  }

 private:
  void for_each_clip(const fs::path& file,
                     const std::function<void(std::span<float>)>& visit) const {
    const auto require = [&](const Status& status) {
      if (!status.ok()) fail("'{}': {}", file.string(), status.message());
    };
    io::SoundFile sound(file);
    Result<Resampler> resampler = Resampler::create(sound.format(), rate_);
    require(resampler.status());
    std::vector<float> pending;
    for (bool ended = false; !ended;) {
      const std::span<const float> piece = sound.read();
      ended = piece.empty();
      require(ended ? resampler->finish(pending) : resampler->feed(piece, pending));
      while (std::ssize(pending) >= (ended ? 1 : length_)) {
        const int64_t count = std::min<int64_t>(std::ssize(pending), length_);
        visit(std::span(pending).first(count));
        pending.erase(pending.begin(), pending.begin() + count);
      }
    }
  }

  SoundFeed feed_;
  uint32_t rate_;
  bool normalizes_;
  int64_t length_;
  std::vector<fs::path> files_;
  size_t size_ = 0;
};

}  // namespace

void add_sound_metadata(const fs::path& model, const fs::path& calibration,
                        std::map<std::string, std::string>& metadata) {
  if (fs::is_directory(model)) return;
  const std::vector<fs::path> files =
      fs::is_directory(calibration) ? io::list_files(calibration) : std::vector{calibration};
  if (std::ranges::none_of(files, io::is_named_as_sound)) return;
  // The hub keeps an export in a folder of its own.
  fs::path folder = fs::absolute(model).parent_path();
  if (folder.filename() == "onnx" && !fs::exists(folder / "config.json"))
    folder = folder.parent_path();
  const fs::path file = folder / "preprocessor_config.json";
  if (!fs::exists(file)) return;
  const Json settings = Json::parse(io::read_text(file), file.string());
  if (!settings["sampling_rate"]) return;
  metadata.emplace(text::kSamplingRateKey, std::to_string(settings["sampling_rate"].count()));
  if (settings["do_normalize"].flag(false)) metadata.emplace(kSoundNormalizeKey, "true");
}

std::unique_ptr<Samples> open_sound_samples(const std::vector<fs::path>& files,
                                            const Graph& graph) {
  return std::make_unique<SoundSamples>(files, graph);
}

}  // namespace rt::converter
