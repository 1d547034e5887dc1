// Succeeds if the optional libraries link and answer.
#include <rt/audio.h>
#include <rt/image.h>
#include <rt/text.h>

int main() {
  const auto tokenizer = rt::Tokenizer::from_json(R"({"model": {
      "type": "WordPiece", "unk_token": "?", "continuing_subword_prefix": "##",
      "max_input_chars_per_word": 9, "vocab": {"?": 0, "int": 1, "##8": 2}}})");
  if (!tokenizer.ok()) return 1;
  const auto ids = tokenizer->encode("int8");
  if (!ids.ok() || *ids != std::vector<int64_t>{1, 2}) return 2;

  auto resampler = rt::Resampler::create({.rate = 48000, .channels = 2}, 16000);
  std::vector<float> mono;
  if (!resampler.ok() || !resampler->feed(std::vector<float>(600), mono).ok()) return 4;
  if (!resampler->finish(mono).ok() || mono.size() != 100) return 5;

  const uint8_t bgr[] = {10, 20, 30};
  uint8_t rgb[3] = {};
  const auto placement =
      rt::resize_frame({bgr, 1, 1, rt::PixelFormat::Bgr}, {rgb, 1, 1}, rt::Fit::Stretch);
  return placement.ok() && rgb[0] == 30 && rgb[2] == 10 ? 0 : 3;
}
