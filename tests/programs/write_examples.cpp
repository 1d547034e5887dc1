// Usage: write_examples FOLDER
// Saves each operator's examples, with this machine's outputs, for replay_examples.
#include <cstdio>
#include <filesystem>
#include <string>

#include "runtime/io/npy.h"
#include "tests/runtime/ops/examples.h"

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: write_examples FOLDER");
  size_t number = 0;
  for (const rt::test::Example& example : rt::test::all_examples()) {
    const std::string name = std::to_string(number++) + "_" + rt::schema::EnumNameOp(example.op);
    const std::filesystem::path folder = std::filesystem::path(argv[1]) / name;
    std::filesystem::create_directories(folder);

    rt::io::OutputFile model(folder / "model.rtm");
    model.write(example.file);
    model.commit();
    for (size_t i = 0; i < example.inputs.size(); ++i) {
      rt::io::write_npy(folder / ("input_" + std::to_string(i) + ".npy"), example.inputs[i].view());
    }
    const rt::test::Tensors outputs = rt::test::Loaded(example.file).run(example.inputs);
    rt::io::write_npy(folder / "output.npy", outputs[0].view());
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
