#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

#include "runtime/files/npy.h"
#include "runtime/files/path.h"
#include "runtime/tool/commands.h"
#include "runtime/tool/inputs.h"
#include "runtime/tool/load.h"
#include "runtime/tool/pass.h"
#include "runtime/tool/photos.h"
#include "runtime/tool/results.h"
#include "runtime/tool/source.h"

namespace rt::tool {
namespace {

/// Adds a tensor to those in `stack`, along a new first axis.
void append(io::Array& stack, const TensorView& tensor) {
  Shape shape = {stack.shape.rank() == 0 ? 0 : stack.shape[0]};
  for (const int64_t size : tensor.shape) shape.push_back(size);
  if (!shape.valid() || (shape[0] > 0 && shape != stack.shape)) {
    throw std::runtime_error(
        "an output changes its shape from frame to frame, or has too many axes to be stacked; run "
        "without --stream");
  }
  ++shape[0];
  stack.dtype = tensor.dtype;
  stack.shape = shape;
  const auto* bytes = static_cast<const std::byte*>(tensor.data);
  stack.bytes.insert(stack.bytes.end(), bytes, bytes + tensor.bytes());
}

/// Adds the rows [1, T, ...] for a chunk of a prompt to those before them.
void extend(io::Array& rows, const TensorView& tensor) {
  if (tensor.shape.rank() < 2 || tensor.shape[0] != 1) {
    throw std::runtime_error("an output has no row for each token; give a shorter input");
  }
  Shape shape = tensor.shape;
  if (rows.shape.rank() > 0) {
    shape[1] = rows.shape[1];
    if (shape != rows.shape) {
      throw std::runtime_error("an output's rows change their shape; give a shorter input");
    }
    shape[1] += tensor.shape[1];
  }
  rows.dtype = tensor.dtype;
  rows.shape = shape;
  const auto* bytes = static_cast<const std::byte*>(tensor.data);
  rows.bytes.insert(rows.bytes.end(), bytes, bytes + tensor.bytes());
}

}  // namespace

void run(const Options& options) {
  const Model model = open_model(options);
  Session session = create_session(model, options);
  const std::vector<std::string> inputs = encode_source(model, session, options.inputs);
  const std::vector<std::string> files = assign_files(model, inputs);
  if (!options.stream && std::ranges::any_of(files, holds_photos)) {
    return run_on_photos(model, session, files, options);
  }
  if (const char* flag = answer_flag(options)) {
    throw std::runtime_error(
        std::string(flag) +
        " is for photos; give --input a photo or a folder of them, without --stream");
  }

  std::vector<io::Array> stacks(model.output_count());
  bool stacked = options.stream;
  if (options.stream) {
    stream_inputs(model, inputs, session, [&] {
      check(session.run());
      for (size_t i = 0; i < stacks.size(); ++i) append(stacks[i], session.output(i));
    });
  } else {
    const Pass pass(model, session, inputs);
    stacked = pass.in_chunks();
    pass.run(nullptr, [&] {
      for (size_t i = 0; stacked && i < stacks.size(); ++i) extend(stacks[i], session.output(i));
    });
  }

  if (options.output_dir.empty()) return print_results(model, session);
  save_outputs(io::path_of(options.output_dir), model.output_count(),
               [&](size_t i) { return stacked ? stacks[i].view() : session.output(i); });
}

}  // namespace rt::tool
