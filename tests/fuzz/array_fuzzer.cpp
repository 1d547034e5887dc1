// Reads an .npy as `rt` does, and an .npz as calibration does. An .npy is also put in an archive,
// so that its mutations are not stopped by a checksum.
#include <unistd.h>
#include <zip.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>

#include "converter/frontends/zip_archive.h"
#include "converter/samples/check_samples.h"
#include "runtime/files/npy.h"

namespace {

using namespace rt;
using namespace rt::converter;
namespace fs = std::filesystem;

struct ScratchFile {
  ~ScratchFile() { ::unlink(path.c_str()); }
  fs::path path = fs::temp_directory_path() / ("rt_array_" + std::to_string(::getpid()) + ".npz");
};

void save_in_archive(std::string_view npy, const fs::path& path) {
  zip_t* archive = zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
  if (archive == nullptr) std::abort();
  zip_file_add(archive, "x.npy", zip_source_buffer(archive, npy.data(), npy.size(), 0), 0);
  zip_set_file_compression(archive, 0, ZIP_CM_STORE, 0);
  if (zip_close(archive) != 0) std::abort();
}

/// How an input's shape follows from that of its data.
enum class Cut : uint8_t { Whole, DropFirstAxis, Pairs, FreeFirstAxis };

/// Gives the graph an input that each array can feed, since other data is soon refused.
void add_inputs(const fs::path& path, Cut cut, DType dtype, Graph& graph) {
  const ZipArchive archive(path);
  for (const std::string& key : archive.names()) {
    ZipArchive::Entry entry = archive.open(key);
    std::vector<std::byte> start(std::min<uint64_t>(entry.size(), io::kMaxNpyHeaderBytes));
    entry.read(start);
    const Shape all = io::parse_npy_header(start, key).shape;
    const bool drops = cut == Cut::DropFirstAxis && all.rank() > 0;
    Sizes shape;
    for (size_t axis = drops ? 1 : 0; axis < all.rank(); ++axis) {
      shape.push_back(std::min<int64_t>(all[axis], 1024));
    }
    if (cut == Cut::Pairs && all.rank() > 0) shape[0] = 2;
    if (cut == Cut::FreeFirstAxis && all.rank() > 0) {
      shape[0] = graph.algebra()->add_dimension(key, {0, 8});
    }
    graph.add_input(key.substr(0, key.rfind('.')), {dtype, shape});
  }
}

void calibrate(const fs::path& path, Cut cut, DType dtype) {
  Graph graph;
  add_inputs(path, cut, dtype, graph);
  const std::unique_ptr<Samples> samples = open_samples(path, graph, nullptr);
  check_samples(*samples, graph);
  size_t count = 0;
  samples->for_each([&](const Sample& /*sample*/) { ++count; });
  if (count != samples->size()) std::abort();
}

template <class Action>
void allowing_refusal(const Action& action) {
  try {
    action();
  } catch (const std::runtime_error& refusal) {
    if (std::string_view(refusal.what()).empty()) std::abort();
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): the name is libFuzzer's
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view file(reinterpret_cast<const char*>(data), size);
  allowing_refusal([&] {
    const io::Array array = io::parse_npy(std::as_bytes(std::span(file)), "x.npy");
    if (array.bytes.size() != array.view().bytes()) std::abort();
  });

  const ScratchFile npz;
  if (file.starts_with("PK")) {
    std::ofstream(npz.path, std::ios::binary) << file;
  } else {
    save_in_archive(file, npz.path);
  }
  // The length picks the kind of input, so that a seed is a plain file.
  const auto dtype = static_cast<DType>(size / 4 % (static_cast<size_t>(DType::Float64) + 1));
  allowing_refusal([&] { calibrate(npz.path, static_cast<Cut>(size % 4), dtype); });
  return 0;
}
