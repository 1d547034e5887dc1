#include "converter/samples/generator.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "converter/error.h"
#include "converter/images/image_input.h"
#include "converter/ir/evaluate.h"
#include "converter/samples/example_texts.h"
#include "converter/samples/gains.h"

namespace rt::converter {
namespace {

using Scaling = Generator::Scaling;

/// For all samples of a draw, as in Runner::work().
constexpr double kBudget = 1.5e11;
/// Making and keeping an element of a sample counts as this much work.
constexpr double kWorkPerElement = 4000;
constexpr size_t kMostSamples = 64;
/// The frames of a model with state depend on one another, so each tells less.
constexpr size_t kMostFrames = 512;
/// A decoder writes phrases of this many tokens side by side, which takes as many runs.
constexpr size_t kPhrase = 8;
/// One in so many samples for an encoder is random tokens, and the others are texts.
constexpr size_t kRandomPeriod = 6;

/// Those of whole numbers come last.
std::vector<Scaling> usual_scalings(Content content) {
  if (content == Content::Image) {
    return {{"0 to 1", 0, 1}, {"-1 to 1", -1, 2}, {"normalized", -2, 4.4}, {"0 to 255", 0, 255}};
  }
  if (content == Content::Sound) {
    return {{"-1 to 1", 0, 1}, {"normalized", 0, 8}, {"int16", 0, 32767}};
  }
  return {{"standard", 0, 1}, {"0 to 1", 0.5, 0.25}, {"0 to 255", 128, 64}};
}

std::vector<float> signal_for(const InputRole& role, Random& random) {
  const auto count = static_cast<size_t>(role.shape.elements());
  if (role.content == Content::Sound) return tones(count, random);
  std::vector<float> values(count);
  if (role.content != Content::Image) {
    for (float& x : values) x = static_cast<float>(random.normal());
    return values;
  }
  const size_t y = role.shape.rank() - (role.channels_first ? 2 : 3);
  const auto area = static_cast<size_t>(role.shape.elements(y, y + 2));
  const auto channels = static_cast<size_t>(role.shape[role.channels_first ? y - 1 : y + 2]);
  for (size_t start = 0; start < count; start += area * channels) {
    const std::vector<float> image =
        dead_leaves(role.shape[y], role.shape[y + 1], channels, random);
    for (size_t i = 0; i < image.size(); ++i) {
      values[start + (role.channels_first ? i % channels * area + i / channels : i)] = image[i];
    }
  }
  return values;
}

void hide_tail(std::span<float> mask, const Shape& shape, double unmasked) {
  size_t axis = 0;
  for (size_t i = 0; i < shape.rank(); ++i) axis = shape[i] >= shape[axis] ? i : axis;
  const int64_t length = shape.elements(axis, axis + 1);
  const int64_t stride = shape.elements(axis + 1);
  const int64_t shown = std::lround(unmasked * static_cast<double>(length));
  for (int64_t i = 0; i < std::ssize(mask); ++i) mask[i] = i / stride % length < shown ? 1 : 0;
}

size_t draw_token(std::span<const float> logits, Random& random) {
  // A little sharper than the model's own odds, so that it finds its way out of random tokens.
  constexpr float kTemperature = 0.8F;
  const float top = std::ranges::max(logits);
  std::vector<double> sums;
  double sum = 0;
  for (const float x : logits) sums.push_back(sum += std::exp((x - top) / kTemperature));
  return std::lower_bound(sums.begin(), sums.end() - 1, sum * random.uniform()) - sums.begin();
}

}  // namespace

Generator::Generator(const Graph& graph, const ImageInput* image, Runner& runner)
    : graph_(graph), image_(image), runner_(runner) {
  FirstLayers first_layers(graph, runner);
  Status status;
  for (const Reading reading :
       {Reading{false, false}, {false, true}, {true, false}, {true, true}}) {
    roles_ = find_roles(graph, reading);
    choose_scalings(first_layers);
    const Sample sample = make_sample(0);
    status = runner.try_run(sample);
    if (!status.ok()) continue;
    work_ = runner.work();
    for (const Constant& x : sample) work_ += kWorkPerElement * static_cast<double>(x.elements());
    find_decoder(sample);
    find_encoder();
    return;
  }
  check(status);
}

std::vector<Scaling> Generator::possible_scalings(size_t input) const {
  const Content content = roles_[input].content;
  const DType dtype = graph_.inputs[input].value.dtype();
  if (std::ranges::count(find_gains(graph_, graph_.inputs[input].value), true) > 0) {
    return {{"with noise", 1}, {"without noise", 0}};
  }
  if (content > Content::Features) return {{}};
  if (dtype == DType::Bool) return {{"true or false", 0, 0}};
  if (dtype == DType::Int8) return {{"int8", content == Content::Image ? -128.0 : 0, 255}};
  if (!is_float(dtype)) return {usual_scalings(content).back()};
  if (image_ == nullptr || image_->index() != input) return usual_scalings(content);
  const double deviation = image_->steps().deviation[0];
  return {{"as the flags say", -image_->steps().mean[0] / deviation, 1 / deviation}};
}

void Generator::choose_scalings(FirstLayers& first_layers) {
  // A range that gives the sums of its first layer a deviation outside these is not the model's.
  constexpr double kLeastLevel = 0.02;
  constexpr double kMostLevel = 20;
  scalings_.clear();
  std::vector<size_t> features;
  for (size_t i = 0; i < roles_.size(); ++i) {
    scalings_.push_back(possible_scalings(i));
    const bool numbers = graph_.inputs[i].value.dtype() != DType::Bool;
    if (roles_[i].content == Content::Features && numbers) features.push_back(i);
  }
  suggested_ = first_layers.suggest(make_sample(0), features);

  std::vector<std::vector<Scaling>> plausible(roles_.size());
  for (size_t group = 0, count = groups(); count > 1 && group < count; ++group) {
    const std::vector<double> levels = first_layers.levels(make_sample(group));
    for (size_t i = 0; i < levels.size(); ++i) {
      if (group < scalings_[i].size() && levels[i] > kLeastLevel && levels[i] < kMostLevel) {
        plausible[i].push_back(scalings_[i][group]);
      }
    }
  }
  for (const auto& [i, spread] : suggested_) {
    // The suggestion is a guess, and must not be the only evidence.
    if (plausible[i].empty()) plausible[i].push_back(scalings_[i].front());
    plausible[i].push_back({"as the first layer suggests"});
  }
  for (size_t i = 0; i < roles_.size(); ++i) {
    if (!plausible[i].empty()) scalings_[i] = std::move(plausible[i]);
  }
}

size_t Generator::groups() const {
  size_t most = 1;
  for (const std::vector<Scaling>& own : scalings_) most = std::max(most, own.size());
  return most;
}

Constant Generator::make_input(size_t input, const Scaling& scaling, double unmasked) {
  const InputRole& role = roles_[input];
  const DType dtype = graph_.inputs[input].value.dtype();
  std::vector<float> values(role.shape.elements(), 1);
  if (role.content == Content::Length) {
    std::ranges::fill(values, role.count);
  } else if (role.content == Content::Mask) {
    hide_tail(values, role.shape, unmasked);
  } else if (role.content == Content::Tokens) {
    // Vocabularies list their common tokens first.
    for (float& x : values) {
      const double place = std::pow(random_.uniform(), 2) * 0.9999;
      x = static_cast<float>(std::floor(place * static_cast<double>(role.count)));
    }
  } else if (dtype == DType::Bool) {
    for (float& x : values) x = random_.uniform() < 0.5 ? 0 : 1;
  } else if (role.content == Content::Ones) {
    const std::vector<bool> of_noise = find_gains(graph_, graph_.inputs[input].value);
    for (size_t i = 0; i < of_noise.size(); ++i) {
      if (of_noise[i]) values[i] = static_cast<float>(scaling.offset);
    }
  } else {
    values = signal_for(role, random_);
    const Spread* spread = scaling.scale == 0 ? &suggested_.at(input) : nullptr;
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = spread != nullptr
                      ? spread->means[i] + spread->deviations[i] * values[i]
                      : static_cast<float>(scaling.offset + scaling.scale * values[i]);
    }
  }
  return converted(Constant(role.shape, values), dtype);
}

Sample Generator::make_sample(size_t group, double unmasked) {
  Sample sample;
  for (const std::vector<Scaling>& own : scalings_) {
    sample.push_back(make_input(sample.size(), own[std::min(group, own.size() - 1)], unmasked));
  }
  return sample;
}

/// The runner must just have run the sample. A decoder gives a row of logits for each token, and
/// its first row does not depend on the last token.
void Generator::find_decoder(Sample sample) {
  const auto role = std::ranges::max_element(roles_, {}, [](const InputRole& each) {
    return std::pair(each.content == Content::Tokens, each.count);
  });
  if (role == roles_.end() || role->content != Content::Tokens || role->shape.elements() < 2) {
    return;
  }
  const auto input = static_cast<size_t>(role - roles_.begin());
  Shape shape = role->shape;
  shape.push_back(role->count);
  for (size_t output = 0; output < graph_.outputs.size(); ++output) {
    const TensorView view = runner_.output(output);
    if (view.dtype != DType::Float32 || view.shape != shape) continue;
    const std::span<const float> row = view.as<float>().first(role->count);
    const std::vector<float> before(row.begin(), row.end());
    Constant tokens = converted(sample[input], DType::Int64);
    tokens.as<int64_t>().back() = (tokens.as<int64_t>().back() + 1) % role->count;
    sample[input] = converted(tokens, sample[input].dtype());
    if (runner_.try_run(sample).ok() && runner_.output(output).shape == shape &&
        std::ranges::equal(before, runner_.output(output).as<float>().first(before.size()))) {
      decoder_ = {input, output};
    }
    return;
  }
}

void Generator::find_encoder() {
  if (decoder_ || !graph_.states.empty() || !has_tokenizer(graph_)) return;
  try {
    encoder_.emplace(graph_);
  } catch (const Error&) {
    // A model with other inputs than those of a text gets random tokens alone.
    encoder_.reset();
  }
}

/// Empty if the model cannot take the text, as when its tokenizer has more tokens than its table.
Sample Generator::make_text() {
  try {
    const std::vector<Encoding> parts =
        encoder_->encode(example_text(encoder_->takes_pairs(), random_));
    const auto fits = [](const std::vector<int64_t>& ids, int64_t rows) {
      return rows == 0 || std::ranges::max(ids) < rows;
    };
    if (parts.empty()) return {};
    for (size_t i = 0; i < roles_.size(); ++i) {
      const auto input = text::token_input(graph_.inputs[i].name);
      if (input == text::TokenInput::Ids && !fits(parts[0].ids, roles_[i].count)) return {};
      if (input == text::TokenInput::Segments && !fits(parts[0].segment_ids, roles_[i].count)) {
        return {};
      }
    }
    return encoder_->sample(parts[0]);
  } catch (const Error&) {
    return {};
  }
}

void Generator::write_text(Sample& sample, size_t passes) {
  const auto [input, output] = decoder_.value_or(std::pair<size_t, size_t>());
  const auto vocabulary = static_cast<size_t>(roles_[input].count);
  Constant tokens = converted(sample[input], DType::Int64);
  for (size_t pass = 0; pass < passes; ++pass) {
    runner_.run(sample);
    const std::span<const float> logits = runner_.output(output).as<float>();
    if (logits.size() != tokens.elements() * vocabulary) return;
    for (size_t i = pass; i + 1 < tokens.elements(); i += passes) {
      const size_t token = draw_token(logits.subspan(i * vocabulary, vocabulary), random_);
      tokens.as<int64_t>()[i + 1] = static_cast<int64_t>(token);
    }
    sample[input] = converted(tokens, sample[input].dtype());
  }
}

SampleGroups Generator::draw() {
  const bool has_frames = !graph_.states.empty() && !decoder_;
  const double affordable = kBudget / (work_ * static_cast<double>(groups()) + 1);
  const auto count = static_cast<size_t>(std::clamp(
      affordable / (decoder_ ? 4 : 1), 2.0, double(has_frames ? kMostFrames : kMostSamples)));
  SampleGroups samples(groups());
  for (size_t group = 0; group < samples.size(); ++group) {
    for (size_t i = 0; i < count; ++i) {
      // Random tokens reach the rest of the vocabulary, whatever the model's language.
      if (Sample text = encoder_ && i % kRandomPeriod != 1 ? make_text() : Sample();
          !text.empty()) {
        samples[group].push_back(std::move(text));
        continue;
      }
      const double unmasked = i % 2 == 0 ? 1 : random_.uniform(0.3, 0.9);
      Sample& sample = samples[group].emplace_back(make_sample(group, unmasked));
      if (decoder_) write_text(sample, affordable < 1 ? kPhrase / 2 : kPhrase);
    }
  }
  return samples;
}

std::string Generator::describe() const {
  constexpr std::array kNames = {"images", "sound", "noise", "tokens"};
  std::set<std::string> parts;
  for (size_t i = 0; i < roles_.size(); ++i) {
    if (roles_[i].content > Content::Tokens) continue;
    std::string part = kNames.at(static_cast<size_t>(roles_[i].content));
    if (roles_[i].content == Content::Tokens) {
      parts.insert(decoder_   ? "text that the model wrote"
                   : encoder_ ? "example texts and random tokens"
                              : "random tokens");
      continue;
    }
    std::vector<const char*> names;
    for (const Scaling& scaling : scalings_[i]) names.push_back(scaling.name);
    parts.insert(fmt::format("{} ({})", part, fmt::join(names, ", ")));
  }
  return parts.empty() ? "constant inputs" : fmt::to_string(fmt::join(parts, " and "));
}

}  // namespace rt::converter
