// Chats with an instruct model: each line of the standard input is a message.
//
//   convert SmolLM2-135M-Instruct -o smollm.rtm
//   chat smollm.rtm
#include <cstdio>
#include <iostream>
#include <string>
#include <vector>

#include "rt/generate.h"
#include "rt/model.h"

namespace {

int fail(const rt::Status& status) {
  std::fprintf(stderr, "chat: %s\n", status.message());
  return 1;
}

bool print(std::string_view text) { return (std::cout << text << std::flush).good(); }

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fputs("usage: chat MODEL.rtm\n", stderr);
    return 2;
  }
  const rt::Result<rt::Model> model = rt::Model::open(argv[1]);
  if (!model.ok()) return fail(model.status());
  rt::Result<rt::Generator> generator = rt::Generator::create(*model);
  if (!generator.ok()) return fail(generator.status());

  // The generator keeps the earlier turns in its cache, and computes only the new one.
  std::vector<rt::ChatMessage> messages;
  for (std::string line; print("> ") && std::getline(std::cin, line);) {
    messages.push_back({"user", line});
    const auto answer = generator->chat(
        messages, {.max_tokens = 512, .sampler = generator->sampler_options(), .on_text = print});
    if (!answer.ok()) return fail(answer.status());
    messages.push_back({"assistant", answer->text});
    print(answer->stop_reason == rt::StopReason::EndToken ? "\n" : " [cut short]\n");
  }
  print("\n");
}
