#include "converter/tokenizer_file.h"

#include "converter/error.h"
#include "converter/frontends/json.h"
#include "runtime/io/download.h"
#include "runtime/io/text_file.h"

namespace rt::converter {

std::string read_tokenizer(const std::filesystem::path& file) {
  std::string text = io::read_text(file);
  io::refuse_stand_in(text, file.string());
  const size_t start = text.find_first_not_of(" \t\n");
  if (start == std::string::npos) fail("'{}' is empty; download it again", file.string());
  // A vocab.json may well have a token "model", but that has a number.
  if (text[start] != '{' || !Json::parse(text, file.string())["model"].has("vocab")) {
    fail("'{}' describes no tokenizer; give --tokenizer the model's tokenizer.json", file.string());
  }
  return text;
}

}  // namespace rt::converter
