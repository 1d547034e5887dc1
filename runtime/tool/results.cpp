#include "runtime/tool/results.h"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <list>
#include <numeric>
#include <stdexcept>
#include <vector>

#include "runtime/files/file.h"
#include "runtime/files/npy.h"
#include "runtime/files/path.h"
#include "runtime/platform/files.h"
#include "runtime/tool/describe.h"

namespace rt::tool {
namespace {

constexpr size_t kBestCount = 5;

template <class T>
std::vector<float> real_values(const TensorView& tensor, const PortInfo& port) {
  std::vector<float> values(tensor.as<T>().begin(), tensor.as<T>().end());
  if (port.scale == 0) return values;
  for (float& value : values) value = (value - static_cast<float>(port.zero_point)) * port.scale;
  return values;
}

/// Empty unless at most one axis is longer than 1.
std::vector<float> scores_of(const TensorView& tensor, const PortInfo& port) {
  if (std::ranges::count_if(tensor.shape, [](int64_t size) { return size != 1; }) > 1) return {};
  switch (tensor.dtype) {
    case DType::Float32: return real_values<float>(tensor, port);
    case DType::UInt8: return real_values<uint8_t>(tensor, port);
    case DType::Int8: return real_values<int8_t>(tensor, port);
    default: return {};
  }
}

void print_best(const Model& model, const std::vector<float>& scores) {
  std::vector<size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t index) {
    return std::isnan(scores[index]) ? -INFINITY : scores[index];
  });
  order.resize(std::min(order.size(), kBestCount));
  const bool named = model.label_count() == scores.size();
  for (const size_t index : order) {
    const std::string label = named ? "  " + printable(model.label(index)) : "";
    std::printf("  %9.4f  %5zu%s\n", static_cast<double>(scores[index]), index, label.c_str());
  }
}

}  // namespace

void print_results(const Model& model, const Session& session) {
  for (size_t i = 0; i < model.output_count(); ++i) {
    const PortInfo port = model.output(i);
    const TensorView tensor = session.output(i);
    std::printf("%s: %s %s\n", printable(port.name).c_str(), name_of(tensor.dtype),
                describe(tensor.shape).c_str());
    print_best(model, scores_of(tensor, port));
  }
}

void make_folder(const std::filesystem::path& folder, const char* flag) {
  if (platform::make_folders(folder)) return;
  const std::string reason = std::strerror(errno);
  throw std::runtime_error("cannot make the folder '" + folder.string() + "': " + reason +
                           "; choose another " + flag);
}

void save_outputs(const std::filesystem::path& folder, size_t count,
                  const std::function<TensorView(size_t)>& output) {
  make_folder(folder, "--output-dir");
  // No output gets its name until all are on the disk, so a failure never mixes two runs.
  std::list<io::OutputFile> files;
  for (size_t i = 0; i < count; ++i) {
    io::OutputFile& file =
        files.emplace_back(folder / io::path_of("output_" + std::to_string(i) + ".npy"));
    io::write_npy(file, output(i));
    file.finish();
  }
  for (io::OutputFile& file : files) file.commit();
}

}  // namespace rt::tool
