#include <samplerate.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "rt/audio.h"
#include "runtime/core/base/error.h"
#include "runtime/core/base/float_mode.h"
#include "runtime/tasks/text/heap.h"

namespace rt {
namespace {

/// Floats may overshoot 1, but past this they are integers that nobody has scaled.
constexpr float kLoudest = 100;

}  // namespace

class Resampler::Impl {
 public:
  using Filter = std::unique_ptr<SRC_STATE, decltype(&src_delete)>;

  /// `filter` is null if the rates are equal.
  Impl(const SoundFormat& from, uint32_t rate, Filter filter)
      : from_(from), rate_(rate), filter_(std::move(filter)) {}

  Status feed(std::span<const float> samples, std::vector<float>& output) {
    const auto wrong =
        std::ranges::find_if(samples, [](float x) { return !(std::abs(x) <= kLoudest); });
    if (wrong != samples.end()) {
      return refuse(*wrong, static_cast<uint64_t>(wrong - samples.begin()));
    }
    for (const float sample : samples) {
      sum_ += sample;
      if (++channel_ < from_.channels) continue;
      const float mean = std::exchange(sum_, 0.0F) / static_cast<float>(from_.channels);
      channel_ = 0;
      ++taken_;
      if (!filter_) {
        output.push_back(mean);
        continue;
      }
      block_[filled_++] = mean;
      if (filled_ == block_.size()) RT_TRY(filter_block(output));
    }
    return {};
  }

  Status finish(std::vector<float>& output) {
    const uint32_t stray = channel_;
    if (filter_) {
      // The filter looks ahead, so it gives the last samples only when silence follows them.
      const uint64_t total = (taken_ * rate_ + from_.rate - 1) / from_.rate;
      while (given_ < total) RT_TRY(filter_block(output));
      output.resize(output.size() - static_cast<size_t>(given_ - total));
      src_reset(filter_.get());
    }
    taken_ = given_ = channel_ = 0;
    sum_ = 0;
    RT_REQUIRE(stray == 0,
               "the sound ends after {} of its {} channels; check the number of channels", stray,
               from_.channels);
    return {};
  }

 private:
  Status refuse(float sample, uint64_t index) const {
    const uint64_t time = (taken_ + (channel_ + index) / from_.channels) * 1000 / from_.rate;
    RT_REQUIRE(
        std::isfinite(sample),
        "the sound has a sample that is NaN or infinite, at {} ms; record or export it again",
        time);
    return error(Code::InvalidArgument,
                 "the sound has a sample of {} at {} ms, but samples go from -1 to 1; divide "
                 "16-bit ones by 32768",
                 {sample, time});
  }

  /// Pads the block with silence. The filter always gets whole blocks, so the caller's pieces
  /// cannot affect it.
  Status filter_block(std::vector<float>& output) {
    std::ranges::fill(std::span(block_).subspan(std::exchange(filled_, 0)), 0.0F);
    std::array<float, 512> part;
    SRC_DATA data = {.data_in = block_.data(),
                     .data_out = part.data(),
                     .input_frames = static_cast<long>(block_.size()),
                     .output_frames = static_cast<long>(part.size()),
                     .src_ratio = static_cast<double>(rate_) / from_.rate};
    while (data.input_frames > 0) {
      if (const int code = src_process(filter_.get(), &data); code != 0) {
        return error(Code::System, "cannot resample: {}", {src_strerror(code)});
      }
      output.insert(output.end(), part.begin(), part.begin() + data.output_frames_gen);
      given_ += static_cast<uint64_t>(data.output_frames_gen);
      data.data_in += data.input_frames_used;
      data.input_frames -= data.input_frames_used;
    }
    return {};
  }

  SoundFormat from_;
  uint32_t rate_;
  Filter filter_;
  /// Of the channels that have come of the next instant.
  float sum_ = 0;
  uint32_t channel_ = 0;
  std::array<float, 256> block_ = {};
  size_t filled_ = 0;
  /// How many samples of one channel have come in, and how many the filter has given.
  uint64_t taken_ = 0, given_ = 0;
};

Resampler::Resampler(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Resampler::Resampler(Resampler&& other) noexcept = default;
Resampler& Resampler::operator=(Resampler&& other) noexcept = default;
Resampler::~Resampler() = default;

Result<Resampler> Resampler::create(const SoundFormat& from, uint32_t rate) {
  const StandardFloatMode mode;
  RT_REQUIRE(from.channels > 0, "the sound has no channels; give at least 1");
  RT_REQUIRE(from.rate > 0 && src_is_valid_ratio(static_cast<double>(rate) / from.rate) != 0,
             "cannot resample from {} Hz to {} Hz; give rates in hertz, within a factor of 256",
             from.rate, rate);
  Impl::Filter filter(nullptr, src_delete);
  if (from.rate != rate) {
    int code = 0;
    filter.reset(src_new(SRC_SINC_MEDIUM_QUALITY, 1, &code));
    if (!filter) return error(Code::System, "cannot resample: {}", {src_strerror(code)});
  }
  return text::using_heap([&]() -> Result<Resampler> {
    return Resampler(std::make_unique<Impl>(from, rate, std::move(filter)));
  });
}

Status Resampler::feed(std::span<const float> samples, std::vector<float>& output) {
  const StandardFloatMode mode;
  return text::using_heap([&] { return impl_->feed(samples, output); });
}

Status Resampler::finish(std::vector<float>& output) {
  const StandardFloatMode mode;
  return text::using_heap([&] { return impl_->finish(output); });
}

}  // namespace rt
