// Lets the Python tests reach the tokenizer: encode_text TOKENIZER.json TEXTS [MAX_TOKENS].
// Each text ends with the byte 0xFF, which UTF-8 never uses, and gives one line of ids.
#include <cstdio>
#include <string>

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

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const auto tokenizer = rt::Tokenizer::from_json(read_text(argv[1]));
  if (!tokenizer.ok()) return fail(tokenizer.status());
  rt::EncodeOptions options;
  if (argc > 3) options.max_tokens = std::stoul(argv[3]);

  const std::string texts = read_text(argv[2]);
  for (size_t start = 0, end = 0; (end = texts.find('\xFF', start)) != std::string::npos;
       start = end + 1) {
    const auto ids = tokenizer->encode(texts.substr(start, end - start), options);
    if (!ids.ok()) return fail(ids.status());
    for (const int64_t id : *ids) std::printf("%lld ", static_cast<long long>(id));
    std::printf("\n");
  }
}
