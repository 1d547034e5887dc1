// Lets the Python tests reach the tokenizer: encode_text TOKENIZER.json TEXTS [OPTION]...
// Each text ends with the byte 0xFF, which UTF-8 never uses, and gives one line of ids. The byte
// 0xFE makes it a pair. An option is a number for max_tokens, "parse-special", "only-second", or
// "details" to give each token as id,segment,text,word,begin,end.
#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

#include "rt/text.h"
#include "runtime/files/file.h"

namespace {

std::string read_text(const char* path) {
  const auto bytes = rt::io::read_file(path);
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

int fail(const rt::Status& status) {
  std::fprintf(stderr, "%s\n", status.message());
  return 1;
}

void print(const rt::Encoding& encoding, bool details) {
  for (size_t i = 0; i < encoding.ids.size(); ++i) {
    std::printf("%lld", static_cast<long long>(encoding.ids[i]));
    if (const rt::TokenSource& source = encoding.sources[i]; details) {
      std::printf(",%d,%d,%zu,%zu,%zu", static_cast<int>(encoding.segment_ids[i]), source.text,
                  source.word, source.begin, source.end);
    }
    std::printf(" ");
  }
  std::printf("\n");
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const auto tokenizer = rt::Tokenizer::from_json(read_text(argv[1]));
  if (!tokenizer.ok()) return fail(tokenizer.status());
  const std::vector<std::string> given(argv + 3, argv + argc);
  const auto has = [&](const char* option) { return std::ranges::count(given, option) > 0; };
  rt::EncodeOptions options{.parse_special_tokens = has("parse-special")};
  if (has("only-second")) options.truncation = rt::Truncation::OnlySecond;
  for (const std::string& option : given) {
    if (option.find_first_of("0123456789") == 0) options.max_tokens = std::stoul(option);
  }

  const std::string texts = read_text(argv[2]);
  for (size_t start = 0, end = 0; (end = texts.find('\xFF', start)) != std::string::npos;
       start = end + 1) {
    const std::string text = texts.substr(start, end - start);
    const size_t middle = text.find('\xFE');
    const auto encoding =
        middle == std::string::npos
            ? tokenizer->tokenize(text, options)
            : tokenizer->tokenize_pair(text.substr(0, middle), text.substr(middle + 1), options);
    if (!encoding.ok()) return fail(encoding.status());
    print(*encoding, has("details"));
  }
}
