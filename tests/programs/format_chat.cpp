// Lets the Python tests reach the chat formats: format_chat TEMPLATE BOS_TOKEN [ROLE CONTENT]...
#include <cstdio>
#include <string>
#include <vector>

#include "rt/generate.h"

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  std::vector<rt::ChatMessage> messages;
  for (int i = 3; i + 1 < argc; i += 2) messages.push_back({argv[i], argv[i + 1]});
  const auto format = rt::ChatFormat::from_template(argv[1], argv[2]);
  const auto prompt = format.ok() ? format->prompt(messages) : format.status();
  if (!prompt.ok()) {
    std::fputs(prompt.status().message(), stderr);
    return 1;
  }
  std::fputs(prompt->c_str(), stdout);
}
