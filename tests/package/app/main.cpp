// As main.c, through the C++ API.
#include <rt/session.h>

#include <cstdio>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const auto model = rt::Model::open(argv[1]);
  if (!model.ok()) return 1;
  auto session = rt::Session::create(*model);
  if (!session.ok()) return 1;
  const auto input = session->resize_input(0, model->input(0).max_shape);
  if (!input.ok() || std::fread(input->data(), input->size(), 1, stdin) != 1) return 1;
  if (!session->run().ok()) return 1;
  const auto output = session->output(0).as<float>();
  std::fwrite(output.data(), sizeof(float), output.size(), stdout);
}
