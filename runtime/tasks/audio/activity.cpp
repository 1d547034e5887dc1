#include "runtime/tasks/audio/activity.h"

#include <algorithm>
#include <vector>

namespace rt::audio {

Activity activity_of(std::span<const float> samples, uint32_t rate) {
  constexpr double kSilentPower = 5e-5 * 5e-5;
  // Of the loudest stretch to the median one, which is 4 dB.
  constexpr double kSteadyRatio = 2.5;
  const size_t stretch = std::min<size_t>(rate / 10, samples.size());
  if (stretch < 2) return Activity::Silent;
  std::vector<double> powers;
  for (size_t start = 0; start < samples.size(); start += stretch) {
    const auto part = samples.subspan(std::min(start, samples.size() - stretch), stretch);
    double sum = 0;
    // Differences leave out an offset, and the rumble whose level wanders.
    for (size_t i = 1; i < stretch; ++i) {
      const double change = part[i] - part[i - 1];
      sum += change * change;
    }
    powers.push_back(sum / static_cast<double>(stretch));
  }
  std::ranges::sort(powers);
  if (powers.back() < kSilentPower) return Activity::Silent;
  const bool steady = powers.back() < kSteadyRatio * powers[(powers.size() - 1) / 2];
  return steady ? Activity::Steady : Activity::Varying;
}

}  // namespace rt::audio
