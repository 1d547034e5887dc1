#include "runtime/tool/inputs.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <optional>
#include <random>
#include <stdexcept>
#include <vector>

#include "rt/image.h"
#include "runtime/files/npy.h"
#include "runtime/files/path.h"
#include "runtime/tasks/image/preprocessing.h"
#include "runtime/tool/arrays.h"
#include "runtime/tool/describe.h"
#include "runtime/tool/load.h"

namespace rt::tool {
namespace {

[[noreturn]] void refuse(const Model& model, const std::string& problem) {
  std::string message = problem + "\nThe model takes these inputs, each as --input NAME=FILE.npy:";
  for (size_t i = 0; i < model.input_count(); ++i) message += "\n  " + describe(model.input(i));
  if (model.input_count() == 0) message += " none";
  throw std::runtime_error(message);
}

/// Names and paths may both hold '=', so the longest input name that fits decides.
std::optional<size_t> named_input(const Model& model, const std::string& argument) {
  for (size_t end = argument.size(); end-- > 0;) {
    if (argument[end] != '=') continue;
    const Result<size_t> index = model.find_input(std::string_view(argument).substr(0, end));
    if (index.ok()) return *index;
  }
  return std::nullopt;
}

template <class Generate>
void fill(std::span<std::byte> bytes, Generate generate) {
  for (size_t i = 0; i < bytes.size(); i += sizeof(generate())) {
    const auto value = generate();
    std::memcpy(&bytes[i], &value, sizeof(value));
  }
}

/// Floats lie in the calibrated range, or else are positive, which suits roots and logarithms.
/// Bytes are taken for samples, and the wider integers for indices, masks or lengths, which all get
/// the value `integer`.
void fill_input(const PortInfo& port, std::span<std::byte> bytes, uint8_t integer) {
  const DType dtype = port.dtype;
  const bool calibrated = port.calibrated_min < port.calibrated_max;
  const float low = calibrated ? port.calibrated_min : 0,
              high = calibrated ? port.calibrated_max : 1;
  std::minstd_rand random;
  const auto byte = [&] { return static_cast<uint8_t>(random() >> 8); };
  switch (dtype) {
    case DType::Float32:
      return fill(bytes, [&] { return std::lerp(low, high, (byte() + 1) / 256.0F); });
    case DType::Float64: return fill(bytes, [&] { return (byte() + 1) / 256.0; });
    case DType::Float16: return fill(bytes, [&]() -> uint16_t { return 0x3800 + byte(); });
    case DType::BFloat16: return fill(bytes, [&]() -> uint16_t { return 0x3E80 + byte(); });
    case DType::UInt8:
    case DType::Int8: return fill(bytes, [&]() -> uint8_t { return byte() * integer; });
    default:
      std::ranges::fill(bytes, std::byte{0});
      for (size_t i = 0; i < bytes.size(); i += size_of(dtype)) bytes[i] = std::byte{integer};
  }
}

/// `source` says where the tensor is from.
void set_input(const Model& model, Session& session, size_t index, const TensorView& tensor,
               const std::string& source) {
  const Status status = session.set_input(index, tensor);
  if (!status.ok()) {
    refuse(model, source + " holds " + name_of(tensor.dtype) + " " + describe(tensor.shape) + ": " +
                      status.message());
  }
}

}  // namespace

std::vector<std::string> assign_files(const Model& model, std::span<const std::string> arguments) {
  std::vector<std::string> files(model.input_count());
  std::vector<std::string> unnamed;
  for (const std::string& argument : arguments) {
    const size_t equals = argument.find('=');
    if (const auto index = named_input(model, argument)) {
      const std::string_view name = model.input(*index).name;
      if (!files[*index].empty()) refuse(model, "input '" + printable(name) + "' is given twice");
      files[*index] = argument.substr(name.size() + 1);
    } else if (equals == std::string::npos || io::exists(io::path_of(argument))) {
      unnamed.push_back(argument);
    } else {
      refuse(model, "there is no input named '" + argument.substr(0, equals) + "'");
    }
  }
  for (const std::string& file : unnamed) {
    const auto vacant = std::ranges::find(files, "");
    if (vacant == files.end()) refuse(model, "no input is left for '" + file + "'");
    *vacant = file;
  }
  for (size_t i = 0; i < files.size(); ++i) {
    if (files[i].empty()) {
      refuse(model, "input '" + printable(model.input(i).name) + "' is missing");
    }
  }
  return files;
}

void set_array(const Model& model, Session& session, size_t index, const std::string& file) {
  set_input(model, session, index, read_array_for(model.input(index), file).view(),
            "'" + file + "'");
}

void check_takes_photos(const Model& model, size_t index, const std::string& path) {
  const std::string problem = "cannot use the image '" + path + "': ";
  const Result<size_t> input = image::find_image_input(model);
  if (!input.ok()) throw std::runtime_error(problem + input.status().message());
  if (*input != index) {
    refuse(model,
           problem + "only input '" + printable(model.input(*input).name) + "' takes images");
  }
}

io::Photo load_photo(const std::string& file) {
  try {
    return io::read_photo(io::path_of(file));
  } catch (const std::runtime_error& error) {
    throw std::runtime_error("cannot use the image '" + file + "': " + error.what());
  }
}

void read_inputs(const Model& model, std::span<const std::string> arguments, Session& session) {
  const std::vector<std::string> files = assign_files(model, arguments);
  for (size_t i = 0; i < files.size(); ++i) {
    if (io::is_photo(io::path_of(files[i]))) {
      check_takes_photos(model, i, files[i]);
      value_of(set_image(session, load_photo(files[i]).frame()));
    } else {
      set_array(model, session, i, files[i]);
    }
  }
}

void stream_inputs(const Model& model, std::span<const std::string> arguments, Session& session,
                   const std::function<void()>& each) {
  const std::vector<std::string> files = assign_files(model, arguments);
  if (files.empty()) refuse(model, "--stream needs an input");
  std::vector<io::Array> arrays;
  for (const std::string& file : files) {
    const Shape& shape =
        arrays.emplace_back(read_array_for(model.input(arrays.size()), file)).shape;
    if (shape.rank() == 0 || shape[0] == 0 || shape[0] != arrays[0].shape[0]) {
      refuse(model, "'" + file + "' has the shape " + describe(shape) +
                        ", but with --stream the first axis of every file counts the frames, of "
                        "which all need equally many, and at least one");
    }
  }
  // Only data vouches for the number of frames.
  if (std::ranges::all_of(arrays, [](const io::Array& array) { return array.bytes.empty(); })) {
    refuse(model, "with --stream, the frames of at least one file must hold something");
  }
  for (size_t frame = 0; frame < static_cast<size_t>(arrays[0].shape[0]); ++frame) {
    for (size_t i = 0; i < arrays.size(); ++i) {
      const io::Array& array = arrays[i];
      TensorView view = {array.dtype, Shape(array.shape.begin() + 1, array.shape.end())};
      view.data = array.bytes.data() + frame * view.bytes();
      set_input(model, session, i, view, "each frame of '" + files[i] + "'");
    }
    each();
  }
}

void make_up_inputs(const Model& model, Session& session) {
  // One is a good divisor and an open mask, but only zero is an index into every table.
  Status status;
  for (const uint8_t integer : {1, 0}) {
    for (size_t i = 0; i < model.input_count(); ++i) {
      const PortInfo port = model.input(i);
      fill_input(port, value_of(session.resize_input(i, port.max_shape)), integer);
    }
    status = session.run();
    if (status.ok()) return;
  }
  refuse(model, std::string("the model rejects made-up inputs: ") + status.message());
}

}  // namespace rt::tool
