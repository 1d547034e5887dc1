// A speech recognizer takes tones and noise for music, writes a word or none, and hardly looks at
// the sound, so its errors do not show. This is a formant synthesizer: pulses and breath pass
// through resonators that glide from phone to phone. It is just clear enough to be transcribed. The
// sentences were made up for the purpose.
#include "converter/samples/speech.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <string_view>
#include <utility>

namespace rt::converter {
namespace {

struct Phone {
  char symbol;
  /// In hertz.
  std::array<double, 3> formants;
  double milliseconds;
  double voice = 1;
  /// The level of the friction, and the middle of its band in hertz.
  double hiss = 0, hiss_hertz = 4000;
  /// Whether the mouth closes first, so that the friction is a burst.
  bool stop = false;
};

/// The symbols are those of SAMPA, but for `a` in "cat", and `R` in "bird".
constexpr auto kPhones = std::to_array<Phone>({
    {'i', {290, 2200, 2950}, 115},
    {'I', {400, 1900, 2570}, 75},
    {'e', {480, 1850, 2520}, 95},
    {'E', {560, 1750, 2500}, 105},
    {'a', {680, 1650, 2430}, 140},
    {'A', {720, 1200, 2500}, 125},
    {'O', {580, 900, 2550}, 130},
    {'o', {520, 1000, 2400}, 95},
    {'U', {430, 1000, 2350}, 70},
    {'u', {320, 1100, 2250}, 120},
    {'V', {630, 1220, 2550}, 95},
    {'@', {500, 1400, 2450}, 55},
    {'R', {470, 1270, 1560}, 115},
    {'w', {290, 610, 2150}, 70, 0.6},
    {'j', {260, 2070, 3020}, 65, 0.6},
    {'r', {330, 1060, 1380}, 65, 0.7},
    {'l', {340, 1000, 2880}, 70, 0.6},
    {'m', {250, 1000, 2150}, 75, 0.45},
    {'n', {250, 1550, 2600}, 65, 0.45},
    {'N', {250, 2000, 2700}, 80, 0.45},
    {'h', {500, 1500, 2500}, 60, 0},
    {'f', {340, 1100, 2080}, 95, 0, 0.06, 6500},
    {'v', {240, 1100, 2080}, 60, 0.3, 0.04, 6500},
    {'T', {320, 1400, 2540}, 90, 0, 0.05, 7000},
    {'D', {270, 1400, 2540}, 45, 0.3, 0.03, 7000},
    {'s', {320, 1500, 2600}, 105, 0, 0.35, 6000},
    {'z', {240, 1500, 2600}, 75, 0.25, 0.2, 6000},
    {'S', {300, 1840, 2750}, 105, 0, 0.45, 3000},
    {'Z', {260, 1840, 2750}, 65, 0.25, 0.3, 3000},
    {'p', {300, 900, 2150}, 70, 0, 0.15, 1000, true},
    {'b', {200, 900, 2150}, 65, 0.15, 0.1, 1000, true},
    {'t', {300, 1700, 2650}, 55, 0, 0.35, 4500, true},
    {'d', {200, 1700, 2650}, 50, 0.15, 0.25, 4000, true},
    {'k', {280, 1950, 2400}, 65, 0, 0.4, 2100, true},
    {'g', {200, 1950, 2400}, 55, 0.15, 0.3, 2100, true},
});

constexpr auto kSentences = std::to_array<std::string_view>({
    "D@ wEDR wIl bi wOrm and sVni In D@ mOrnIN",
    "wi wR @weI fR @ wik @nd keIm hoUm An mVndeI",
    "mAI brVDR lIvz In @ smOl hAUs nir D@ rIvR",
    "pliz tEl mi wEn D@ nEkst treIn livz fR lVnd@n",
    "Si sEd Dat Si wUd nEvR si hIm @gEn",
    "TaNk ju vEri mVtS fR jOr hElp t@deI",
    "DEr Ar sEv@n deIz In @ wik @nd twElv mVnTs In @ jir",
    "AI doUnt noU wAI D@ tSIldr@n Ar soU leIt",
    "hi oUp@nd D@ wIndoU @nd lUkt AUt @t D@ si",
    "ju kan fAInd mOr InfRmeIS@n An AUR wEb sAIt",
    "It w@z @ lON weI fr@m D@ sIti t@ D@ mAUnt@nz",
    "mEni pip@l TINk Dat mjuzIk meIks DEm hapi",
    "D@ mitIN wIl stArt @t nAIn In D@ meIn rum",
    "wVn @v D@ moUst ImpOrt@nt TINz Iz klin wOtR",
    "AUR famli juZ@li haz dInR t@gEDR An sVndeI",
    "lEt mi SoU ju hAU DIs nju m@Sin wRks",
});

const Phone& phone_of(char symbol) { return *std::ranges::find(kPhones, symbol, &Phone::symbol); }

/// Two poles, with a gain of 1 at 0 Hz.
class Resonator {
 public:
  /// Both are in radians a sample.
  void tune(double centre, double width) {
    const double radius = std::exp(-width / 2);
    b_ = 2 * radius * std::cos(std::min(centre, 3.0));
    c_ = -radius * radius;
  }
  double operator()(double x) {
    const double y = (1 - b_ - c_) * x + b_ * last_ + c_ * before_;
    before_ = std::exchange(last_, y);
    return y;
  }
  /// With a gain of about 1 at the centre, and none at either end.
  double band_pass(double x) {
    const double y = (1 + c_) / 2 * x + b_ * last_ + c_ * before_;
    return y - std::exchange(before_, std::exchange(last_, y));
  }

 private:
  double b_ = 0, c_ = 0, last_ = 0, before_ = 0;
};

class Speaker {
 public:
  Speaker(int rate, Random& random)
      : rate_(rate),
        random_(random),
        pitch_(random.uniform(95, 170)),
        // Higher voices come from shorter throats.
        radians_((0.88 + pitch_ / 900) * 2 * std::numbers::pi / rate),
        pace_(random.uniform(0.9, 1.1)) {}

  void say(std::string_view sentence) {
    double accent = 1.2;
    for (size_t i = 0; i < sentence.size(); ++i) {
      if (sentence[i] == ' ') {
        accent = random_.uniform(0.95, 1.2);
        continue;
      }
      // The pitch sinks in the course of a sentence, and its end is drawn out.
      const double progress = static_cast<double>(i) / static_cast<double>(sentence.size());
      const bool ending = i + 3 >= sentence.size();
      wanted_pitch_ = pitch_ * (ending ? 0.8 : accent * (1.1 - 0.2 * progress));
      const size_t next = sentence.find_first_not_of(' ', i + 1);
      utter(phone_of(sentence[i]), phone_of(next == sentence.npos ? '@' : sentence[next]),
            ending ? 1.35 : 1);
    }
    hold(phone_of('@'), random_.uniform(300, 700), {});
  }

  std::vector<float> sound;

 private:
  struct Levels {
    double voice = 0, breath = 0, hiss = 0;
  };

  void utter(const Phone& phone, const Phone& next, double stretch) {
    const double time = phone.milliseconds * stretch * pace_;
    if (phone.symbol == 'h') return hold(next, time, {.breath = 0.25});
    if (!phone.stop) return hold(phone, time, {.voice = phone.voice, .hiss = phone.hiss});
    hold(phone, time, {.voice = phone.voice});
    hold(phone, phone.voice == 0 ? 20 : 10, {.voice = phone.voice, .hiss = phone.hiss});
    if (phone.voice == 0 && next.voice > 0.5) hold(next, 35, {.breath = 0.25});
  }

  /// Moves toward the phone's formants and these levels, in steps of a millisecond.
  void hold(const Phone& phone, double milliseconds, Levels wanted) {
    constexpr std::array<double, 5> kWidths = {70, 100, 150, 250, 300};
    const bool nasal = std::string_view("mnN").find(phone.symbol) != std::string_view::npos;
    if (wanted.hiss > 0)
      friction_.tune(phone.hiss_hertz * radians_, phone.hiss_hertz * 0.3 * radians_);
    for (int step = 0; step < static_cast<int>(milliseconds); ++step) {
      for (size_t i = 0; i < phone.formants.size(); ++i) {
        formants_[i] += (phone.formants[i] - formants_[i]) / (i == 0 ? 12 : 22);
      }
      for (size_t i = 0; i < throat_.size(); ++i) {
        const bool damped = i == 0 ? wanted.breath > 0 : nasal;
        throat_[i].tune(formants_[i] * radians_, kWidths[i] * (damped ? 3 : 1) * radians_);
      }
      levels_.voice += (wanted.voice - levels_.voice) / 7;
      levels_.breath += (wanted.breath - levels_.breath) / 5;
      levels_.hiss += (wanted.hiss - levels_.hiss) / (phone.stop ? 2 : 8);
      present_pitch_ += (wanted_pitch_ - present_pitch_) / 70;
      for (int i = 0; i <= (rate_ - 1) / 1000; ++i) sound.push_back(next_sample());
    }
  }

  float next_sample() {
    constexpr double kOpenShare = 0.55;
    phase_ = std::fmod(phase_ + present_pitch_ / rate_, 1.0);
    const double open = phase_ / kOpenShare;
    const double pulse = open < 1 ? open * (2 - 3 * open) : 0;
    const double noise = random_.uniform(-1, 1);
    double x = levels_.voice * (pulse + 0.02 * noise) + 0.3 * levels_.breath * noise;
    for (Resonator& resonator : throat_) x = resonator(x);
    return static_cast<float>(x + 2.5 * friction_.band_pass(levels_.hiss * noise));
  }

  int rate_;
  Random& random_;
  double pitch_;
  /// For each hertz of a formant.
  double radians_;
  double pace_;
  double wanted_pitch_ = pitch_, present_pitch_ = pitch_, phase_ = 0;
  std::array<double, 5> formants_ = {500, 1500, 2500, 3400, 4300};
  std::array<Resonator, 5> throat_;
  Resonator friction_;
  Levels levels_;
};

}  // namespace

std::vector<float> synthetic_speech(size_t length, int rate, Random& random) {
  Speaker speaker(rate, random);
  const double spoken = random.uniform(0.5, 1) * static_cast<double>(length);
  auto sentence = static_cast<size_t>(random.uniform() * kSentences.size());
  while (static_cast<double>(speaker.sound.size()) < spoken) {
    speaker.say(kSentences[sentence++ % kSentences.size()]);
  }
  std::vector<float> sound = std::move(speaker.sound);
  float peak = 1e-6F;
  for (const float x : sound) peak = std::max(peak, std::abs(x));
  const double level = random.uniform(0.1, 0.8);
  for (float& x : sound) x = static_cast<float>(level * (x / peak + 0.001 * random.normal()));
  sound.resize(length);
  return sound;
}

}  // namespace rt::converter
