// Lets the Python tests reach the decoder: decode_ids TOKENIZER.json IDS. Each line of ids gives
// the pieces that a stream makes of them, each ended by the byte 0xFE, and then the byte 0xFF.
#include <fstream>
#include <iostream>
#include <sstream>
#include <string>

#include "rt/text.h"

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  std::ostringstream json;
  json << std::ifstream(argv[1]).rdbuf();
  const auto tokenizer = rt::Tokenizer::from_json(json.str());
  if (!tokenizer.ok()) return 1;

  std::ifstream file(argv[2]);
  for (std::string line; std::getline(file, line);) {
    rt::TextStream stream(*tokenizer);
    std::istringstream ids(line);
    for (int64_t id = 0; ids >> id;) {
      const auto piece = stream.push(id);
      std::cout << (piece.ok() ? *piece : piece.status().message()) << '\xFE';
    }
    std::cout << stream.finish() << '\xFF';
  }
}
