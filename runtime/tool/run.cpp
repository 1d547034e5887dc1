#include <algorithm>
#include <filesystem>
#include <list>
#include <stdexcept>
#include <string>
#include <vector>

#include "runtime/files/file.h"
#include "runtime/files/npy.h"
#include "runtime/files/photo/photo.h"
#include "runtime/tool/commands.h"
#include "runtime/tool/inputs.h"
#include "runtime/tool/load.h"
#include "runtime/tool/pass.h"
#include "runtime/tool/results.h"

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
  std::vector<io::Array> stacks(model.output_count());
  bool stacked = options.stream;
  if (options.stream) {
    stream_inputs(model, options.inputs, session, [&] {
      check(session.run());
      for (size_t i = 0; i < stacks.size(); ++i) append(stacks[i], session.output(i));
    });
  } else {
    const Pass pass(model, session, options.inputs);
    stacked = pass.in_chunks();
    pass.run(nullptr, [&] {
      for (size_t i = 0; stacked && i < stacks.size(); ++i) extend(stacks[i], session.output(i));
    });
  }

  if (options.output_dir.empty()) return print_results(model, session);

  const std::filesystem::path folder = options.output_dir;
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) {
    throw std::runtime_error("cannot make the folder '" + options.output_dir +
                             "': " + error.message() + "; choose another --output-dir");
  }
  // No output gets its name until all are on the disk, so a failure never mixes two runs.
  std::list<io::OutputFile> files;
  for (size_t i = 0; i < model.output_count(); ++i) {
    io::OutputFile& file = files.emplace_back(folder / ("output_" + std::to_string(i) + ".npy"));
    io::write_npy(file, stacked ? stacks[i].view() : session.output(i));
    file.finish();
  }
  for (io::OutputFile& file : files) file.commit();
  if (std::ranges::any_of(assign_files(model, options.inputs), io::is_photo)) {
    print_results(model, session);
  }
}

}  // namespace rt::tool
