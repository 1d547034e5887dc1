// Lets the Python tests reach chat templates: format_chat JOBS [TOKENIZER.json].
// A job is a template, its bos_token, eos_token and variables, "1" for a generation prompt, and the
// role, content and fields of each message. Each of these ends with the byte 0xFE, and the job with
// 0xFF. So does its result, which is "!" and an error, or "=" and the prompt: as ids if there is a
// tokenizer.
#include <cstdio>
#include <optional>
#include <string>
#include <vector>

#include "rt/chat.h"
#include "runtime/files/file.h"

namespace {

std::string read_text(const char* path) {
  const auto bytes = rt::io::read_file(path);
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::vector<std::string> split(const std::string& text, char ending) {
  std::vector<std::string> parts;
  for (size_t start = 0, end = 0; (end = text.find(ending, start)) != std::string::npos;
       start = end + 1) {
    parts.push_back(text.substr(start, end - start));
  }
  return parts;
}

rt::Result<std::string> run(const std::vector<std::string>& job,
                            const std::optional<rt::Tokenizer>& tokenizer) {
  const auto format = rt::ChatFormat::from_template(job.at(0), job.at(1), job.at(2));
  if (!format.ok()) return format.status();
  const rt::ChatOptions options{.variables = job.at(3), .add_generation_prompt = job.at(4) == "1"};
  std::vector<rt::ChatMessage> messages;
  for (size_t i = 5; i + 2 < job.size(); i += 3) {
    messages.push_back({job[i], job[i + 1], job[i + 2]});
  }
  if (!tokenizer) return format->prompt(messages, options);
  const auto ids = format->encode(*tokenizer, messages, options);
  if (!ids.ok()) return ids.status();
  std::string text;
  for (const int64_t id : *ids) text += std::to_string(id) + " ";
  return text;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  std::optional<rt::Tokenizer> tokenizer;
  if (argc > 2) {
    const auto read = rt::Tokenizer::from_json(read_text(argv[2]));
    if (!read.ok()) return 1;
    tokenizer = *read;
  }
  for (const std::string& job : split(read_text(argv[1]), '\xFF')) {
    const rt::Result<std::string> result = run(split(job, '\xFE'), tokenizer);
    const std::string line =
        (result.ok() ? "=" + *result : "!" + std::string(result.status().message())) + '\xFF';
    std::fwrite(line.data(), 1, line.size(), stdout);
  }
}
