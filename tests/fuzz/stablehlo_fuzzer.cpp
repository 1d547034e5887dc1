// An input is MLIR text.
#include "converter/frontends/stablehlo/operators.h"
#include "tests/fuzz/convert_file.h"
#include "tests/fuzz/text_mutator.h"

namespace {

using namespace rt::fuzz;

std::vector<std::string> vocabulary() {
  std::vector<std::string> words = code_words(rt::converter::stablehlo::list_operators());
  words.insert(words.end(), {"f16", "bf16", "f32", "f64", "i1", "i8", "i16", "i32", "i64", "ui8",
                             "ui32", "ui64", "true", "false", "LT", "GE", "EQ", "TOTALORDER"});
  return words;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are libFuzzer's
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  convert_file(write_scratch_file("model.mlir", {data, size}));
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  static const TextMutator mutator(vocabulary());
  std::minstd_rand random(seed);
  std::string text(data, data + size);
  mutator.mutate(text, random);
  return hand_back(text, data, size, max_size);
}
// NOLINTEND(readability-identifier-naming)
