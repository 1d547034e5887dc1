// A safetensors file is the length of its header as 8 bytes, that header in JSON, and the data.
#include "converter/frontends/hub/checkpoint.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <numeric>
#include <set>

#include "converter/error.h"
#include "converter/frontends/file_start.h"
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

/// Fills `rows` with the columns of a float matrix, from column `first` on.
void copy_columns(const Constant& matrix, int64_t first, std::span<std::byte> rows) {
  const std::span<const float> from = matrix.as<float>();
  const auto columns = static_cast<size_t>(matrix.shape()[1]);
  std::byte* to = rows.data();
  for (auto column = static_cast<size_t>(first); to != rows.data() + rows.size(); ++column) {
    for (size_t i = column; i < from.size(); i += columns, to += sizeof(float)) {
      std::memcpy(to, &from[i], sizeof(float));
    }
  }
}

std::optional<DType> float_type(std::string_view name) {
  if (name == "F32") return DType::Float32;
  if (name == "F16") return DType::Float16;
  if (name == "BF16") return DType::BFloat16;
  if (name == "F64") return DType::Float64;
  return std::nullopt;
}

std::set<fs::path> weight_files(const Folder& folder, const fs::path& subfolder) {
  if (folder.has(subfolder / "adapter_config.json")) {
    fail(
        "{} holds an adapter (adapter_config.json); merge it into the weights with PEFT's "
        "merge_and_unload(), and save the model to a new folder",
        folder.path().string());
  }
  if (const fs::path whole = subfolder / "model.safetensors"; folder.has(whole)) {
    return {folder.file(whole)};
  }
  if (const Json index = folder.optional_json(subfolder / "model.safetensors.index.json")) {
    std::set<std::string> names;
    for (const auto& [tensor, shard] : index["weight_map"].members()) names.insert(shard.text());
    // Many spellings may lead to one file.
    std::set<fs::path> real;
    std::set<fs::path> files;
    for (const std::string& name : names) {
      const fs::path file = folder.file(subfolder / name);
      if (real.insert(fs::canonical(file)).second) files.insert(file);
    }
    return files;
  }
  const std::string place = (folder.path() / subfolder).string();
  if (folder.has(subfolder / "pytorch_model.bin") ||
      folder.has(subfolder / "pytorch_model.bin.index.json")) {
    fail(
        "{} has its weights as a pickle (pytorch_model.bin), which only Python can read; download "
        "model.safetensors, or load the model in transformers and call save_pretrained()",
        place);
  }
  fail("{} has neither model.safetensors nor model.safetensors.index.json; download the weights",
       place);
}

}  // namespace

bool is_safetensors(std::string_view start) {
  // A header is far shorter than 4 GB.
  return start.size() > kLengthBytes && start.substr(4, 5) == std::string_view("\0\0\0\0{", 5);
}

Checkpoint::Checkpoint(const Folder& folder, const fs::path& subfolder, Graph& graph)
    : folder_(folder.path() / subfolder), graph_(graph) {
  for (const fs::path& file : weight_files(folder, subfolder)) add_file(file);
}

void Checkpoint::add_file(const fs::path& path) {
  const std::string start = read_start(path);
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
    if (!tensors_.emplace(name, std::move(stored)).second) {
      fail("{} holds '{}', as another shard does; download the model again", path.string(), name);
    }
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

const Checkpoint::Stored& Checkpoint::take(const std::string& name, const Shape& shape) {
  if (!has(name)) {
    fail("the weights in {} lack '{}'; check that they belong with its config.json",
         folder_.string(), name);
  }
  Stored& stored = tensors_.at(name);
  stored.used = true;
  const std::optional<DType> dtype = float_type(stored.dtype);
  if (!dtype) {
    fail("'{}' is stored as {}; give the model in F32, F16 or BF16, and convert will quantize it",
         name, stored.dtype);
  }
  if (!std::ranges::equal(stored.shape, shape)) {
    fail("'{}' is [{}], but config.json calls for [{}]; check that the two belong together", name,
         fmt::join(stored.shape, ", "), fmt::join(shape, ", "));
  }
  // A deferred constant checks that the shape is not too large.
  const Constant outline(DType::Float32, shape, [](std::span<std::byte>) {});
  if (stored.bytes != outline.elements() * size_of(*dtype)) {
    fail("{} is damaged: the bytes of '{}' do not fill its shape; download it again",
         stored.file.string(), name);
  }
  return stored;
}

Value Checkpoint::tensor(const std::string& name, const Shape& shape) {
  const Stored& stored = take(name, shape);
  return graph_.constant(Constant(DType::Float32, shape, [stored](std::span<std::byte> floats) {
    read_floats(stored.file, stored.offset, *float_type(stored.dtype), floats);
  }));
}

bool Checkpoint::are_equal(const Stored& a, const Stored& b) {
  if (a.dtype != b.dtype || a.shape != b.shape || a.bytes != b.bytes) return false;
  constexpr uint64_t kPiece = uint64_t{1} << 20;
  for (uint64_t done = 0; done < a.bytes; done += kPiece) {
    std::string left(std::min(kPiece, a.bytes - done), '\0');
    std::string right = left;
    read_at(a.file, a.offset + done, left);
    read_at(b.file, b.offset + done, right);
    if (left != right) return false;
  }
  return true;
}

std::pair<Value, Value> Checkpoint::pair(const std::string& first, const std::string& second,
                                         const Shape& shape, bool tied) {
  if (!tied || (has(first) && has(second) && !are_equal(tensors_.at(first), tensors_.at(second)))) {
    return {tensor(first, shape), tensor(second, shape)};
  }
  if (has(second)) tensors_.at(second).used = true;
  const Value both = tensor(has(second) && !has(first) ? second : first, shape);
  return {both, both};
}

Value Checkpoint::linear(const std::string& name, Value x, int64_t outputs, bool biased) {
  return linears(name, x, {outputs}, biased, /*transposed=*/false).front();
}

std::vector<Value> Checkpoint::linears(const std::string& name, Value x,
                                       const std::vector<int64_t>& outputs, bool biased,
                                       bool transposed) {
  const int64_t depth = x.size(-1).value();
  const int64_t total = std::accumulate(outputs.begin(), outputs.end(), int64_t{0});
  const Stored& stored =
      take(name + ".weight", transposed ? Shape{depth, total} : Shape{total, depth});
  const Value bias = biased ? tensor(name + ".bias", {total}) : Value();
  const DType dtype = *float_type(stored.dtype);
  std::vector<Value> results;
  int64_t first = 0;
  for (const int64_t count : outputs) {
    const auto read = [=](std::span<std::byte> floats) {
      if (!transposed) {
        read_floats(stored.file, stored.offset + first * depth * size_of(dtype), dtype, floats);
        return;
      }
      Constant whole(DType::Float32, {depth, total});
      read_floats(stored.file, stored.offset, dtype, whole.as<std::byte>());
      copy_columns(whole, first, floats);
    };
    graph_.origin = outputs.size() == 1 ? name : fmt::format("{}.{}", name, results.size());
    const Value weights = graph_.constant(Constant(DType::Float32, {count, depth}, read));
    results.push_back(converter::linear(x, weights, bias ? slice(bias, 0, first, count) : Value()));
    first += count;
  }
  return results;
}

void Checkpoint::skip(std::string_view part) {
  for (auto& [name, stored] : tensors_) stored.used |= name.find(part) != std::string::npos;
}

void Checkpoint::require_all_used() const {
  std::vector<std::string_view> unused;
  for (const auto& [name, stored] : tensors_) {
    if (!stored.used) unused.emplace_back(name);
  }
  if (unused.empty()) return;
  const size_t shown = std::min<size_t>(unused.size(), 4);
  fail(
      "the weights in {} hold '{}'{}, which the model in its config.json does not use; correct "
      "config.json, or to drop them, load the model in transformers and call save_pretrained()",
      folder_.string(), fmt::join(std::span(unused).first(shown), "', '"),
      unused.size() > shown ? fmt::format(" and {} more", unused.size() - shown) : "");
}

}  // namespace rt::converter::hub
