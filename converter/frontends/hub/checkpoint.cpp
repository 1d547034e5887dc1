// A safetensors file is the length of its header as 8 bytes, that header in JSON, and the data.
#include "converter/frontends/hub/checkpoint.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "converter/error.h"
#include "converter/frontends/hub/files.h"
#include "converter/frontends/model_folder.h"
#include "converter/ir/build.h"
#include "converter/ir/evaluate.h"
#include "converter/limits.h"

namespace rt::converter::hub {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLengthBytes = sizeof(uint64_t);
/// The format's own limit.
constexpr uint64_t kLongestHeader = 100'000'000;

void read_at(const fs::path& path, uint64_t offset, std::span<char> bytes) {
  std::ifstream file(path, std::ios::binary);
  if (!file.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), std::ssize(bytes))) {
    fail("cannot read {}; check the disk, and that nothing is changing the file", path.string());
  }
}

/// Widens a piece at a time, so that a tensor is never held in two types.
void read_floats(const fs::path& path, uint64_t offset, DType stored, std::span<std::byte> floats) {
  constexpr size_t kPiece = size_t{1} << 18;
  while (!floats.empty()) {
    const size_t count = std::min(kPiece, floats.size() / sizeof(float));
    Constant piece(stored, {static_cast<int64_t>(count)});
    read_at(path, offset, piece.as<char>());
    if (stored != DType::Float32) piece = converted(piece, DType::Float32);
    std::memcpy(floats.data(), piece.view().data, count * sizeof(float));
    floats = floats.subspan(count * sizeof(float));
    offset += count * size_of(stored);
  }
}

std::optional<DType> float_type(std::string_view name) {
  if (name == "F32") return DType::Float32;
  if (name == "F16") return DType::Float16;
  if (name == "BF16") return DType::BFloat16;
  if (name == "F64") return DType::Float64;
  return std::nullopt;
}

std::set<fs::path> weight_files(const fs::path& folder) {
  if (is_listed(folder / "model.safetensors")) return {folder / "model.safetensors"};
  const fs::path listing = folder / "model.safetensors.index.json";
  if (const Json index = read_json(listing)) {
    std::set<std::string> names;
    for (const auto& [tensor, shard] : index["weight_map"].members()) names.insert(shard.text());
    // Many spellings may lead to one file.
    std::set<fs::path> real;
    std::set<fs::path> files;
    for (const std::string& name : names) {
      const fs::path file = path_within(listing, name);
      if (real.insert(fs::canonical(file)).second) files.insert(file);
    }
    return files;
  }
  if (is_listed(folder / "pytorch_model.bin") ||
      is_listed(folder / "pytorch_model.bin.index.json")) {
    fail(
        "{} has its weights as a pickle (pytorch_model.bin), which only Python can read; download "
        "model.safetensors, or load the model in transformers and call save_pretrained()",
        folder.string());
  }
  fail("{} has neither model.safetensors nor model.safetensors.index.json; download the weights",
       folder.string());
}

}  // namespace

bool is_safetensors(std::string_view start) {
  // A header is far shorter than 4 GB.
  return start.size() > kLengthBytes && start.substr(4, 5) == std::string_view("\0\0\0\0{", 5);
}

Checkpoint::Checkpoint(const fs::path& folder, Graph& graph) : folder_(folder), graph_(graph) {
  for (const fs::path& file : weight_files(folder)) add_file(file);
}

void Checkpoint::add_file(const fs::path& path) {
  const std::string start = read_file_start(path);
  const auto require_size = [&, size = fs::file_size(path)](uint64_t needed) {
    if (size >= needed) return;
    fail("{} is cut off: it has {} bytes, but needs at least {}; download it again", path.string(),
         size, needed);
  };
  require_size(kLengthBytes + 1);
  if (!is_safetensors(start)) {
    fail("{} is not a safetensors file; download it again", path.string());
  }
  uint64_t length = 0;
  std::memcpy(&length, start.data(), kLengthBytes);
  if (length > kLongestHeader) {
    fail("{} is damaged: its header claims {} bytes; download it again", path.string(), length);
  }
  const uint64_t data = kLengthBytes + length;
  require_size(data);
  std::string text(length, '\0');
  read_at(path, kLengthBytes, text);

  const Json header = Json::parse(text, path.string(), "download it again");
  std::vector<std::pair<uint64_t, uint64_t>> extents = {{0, data}};
  for (const auto& [name, entry] : header.members()) {
    if (name == "__metadata__") continue;
    const std::vector<Json> offsets = entry["data_offsets"].items();
    if (offsets.size() != 2 || offsets[0].natural() > offsets[1].natural()) {
      entry["data_offsets"].refuse("a start and an end");
    }
    Stored stored = {.file = path,
                     .dtype = entry["dtype"].text(),
                     .offset = data + offsets[0].natural(),
                     .bytes = static_cast<uint64_t>(offsets[1].natural() - offsets[0].natural())};
    for (const Json& size : entry["shape"].items()) stored.shape.push_back(size.natural());
    if (stored.bytes > 0) extents.emplace_back(stored.offset, stored.offset + stored.bytes);
    tensors_[name] = std::move(stored);
  }
  std::ranges::sort(extents);
  const auto overlap = [](const auto& first, const auto& next) {
    return first.second > next.first;
  };
  if (std::ranges::adjacent_find(extents, overlap) != extents.end()) {
    fail("{} is damaged: its tensors overlap; download it again", path.string());
  }
  require_size(extents.back().second);
  Budget::add_file(path);
}

Value Checkpoint::tensor(const std::string& name, const Shape& shape) const {
  if (!has(name)) {
    fail("the weights in {} lack '{}'; check that they belong with its config.json",
         folder_.string(), name);
  }
  const Stored& stored = tensors_.at(name);
  const std::optional<DType> dtype = float_type(stored.dtype);
  if (!dtype) {
    fail("'{}' is stored as {}; give the model in F32, F16 or BF16, and convert will quantize it",
         name, stored.dtype);
  }
  if (!std::ranges::equal(stored.shape, shape)) {
    fail("'{}' is [{}], but config.json calls for [{}]; check that the two belong together", name,
         fmt::join(stored.shape, ", "), fmt::join(shape, ", "));
  }
  Constant constant(DType::Float32, shape, [stored, dtype](std::span<std::byte> floats) {
    read_floats(stored.file, stored.offset, *dtype, floats);
  });
  if (stored.bytes != constant.elements() * size_of(*dtype)) {
    fail("{} is damaged: the bytes of '{}' do not fill its shape; download it again",
         stored.file.string(), name);
  }
  return graph_.constant(std::move(constant));
}

Value Checkpoint::linear(const std::string& name, Value x, int64_t outputs, bool biased) const {
  graph_.origin = name;
  const Value weights = tensor(name + ".weight", {outputs, x.size(-1).value()});
  return converter::linear(x, weights, biased ? tensor(name + ".bias", {outputs}) : Value());
}

}  // namespace rt::converter::hub
