// Usage: write_examples FOLDER
// Saves each operator's examples as recordings (tests/recording), with this machine's outputs. A
// second run has NaNs and infinities among its inputs, so replay them without `check_finite`.
#include <cstdio>
#include <filesystem>
#include <string>

#include "runtime/files/npy.h"
#include "tests/converter/support/special_values.h"
#include "tests/runtime/ops/examples.h"

int main(int argc, char** argv) try {
  using namespace rt::test;
  if (argc != 2) throw std::runtime_error("usage: write_examples FOLDER");
  size_t number = 0;
  for (const Example& example : all_examples()) {
    const std::string name = std::to_string(number++) + "_" + rt::schema::EnumNameOp(example.op);
    const std::filesystem::path folder = std::filesystem::path(argv[1]) / name;
    std::filesystem::create_directories(folder);

    rt::io::OutputFile model(folder / "model.rtm");
    model.write(example.file);
    model.commit();

    rt::io::OutputFile runs(folder / "runs.npy");
    Loaded loaded(example.file, {.check_finite = false});
    for (const Tensors& inputs :
         {example.inputs, with_special_values(example.inputs, Special::Mixed)}) {
      for (const Constant& input : inputs) rt::io::write_npy(runs, input.view());
      rt::io::write_npy(runs, loaded.run(inputs)[0].view());
    }
    runs.commit();
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
