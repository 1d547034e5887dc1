#include "converter/frontends/pt2/weights.h"

#include <algorithm>

#include "converter/error.h"
#include "converter/ir/evaluate.h"
#include "converter/limits.h"

namespace rt::converter::pt2 {
namespace {

/// Takes the elements of `runs` out of `from`, and gives the end of what it wrote.
std::byte* copy_runs(std::span<const Run> runs, const std::byte* from, std::byte* to,
                     size_t width) {
  if (runs.empty()) return std::copy_n(from, width, to);
  for (int64_t i = 0; i < runs.back().count.value(); ++i) {
    to = copy_runs(runs.first(runs.size() - 1), from + i * runs.back().stride.value() * width, to,
                   width);
  }
  return to;
}

}  // namespace

std::map<std::string, Weight> list_weights(const Archive& archive) {
  std::map<std::string, Weight> weights;
  for (const std::string_view kind : {"weights", "constants"}) {
    const std::string folder = fmt::format("data/{}/", kind);
    const Json list =
        archive.json(fmt::format("{}{}_{}_config.json", folder, archive.model(), kind));
    for (const auto& [name, payload] : list["config"].members()) {
      if (payload["use_pickle"].flag()) {
        fail("'{}' is pickled, and pickles are never loaded; make it a plain tensor, then, {}",
             name, kHowToExport);
      }
      weights[name] = {folder + payload["path_name"].text(),
                       as_real(read_traced(payload["tensor_meta"], list["range_constraints"]))};
    }
  }
  return weights;
}

Constant WeightReader::read(const Weight& weight) {
  const Traced& layout = weight.layout;
  // Any byte but 0 is true.
  Constant stored(layout.dtype == DType::Bool ? DType::UInt8 : layout.dtype,
                  Shape(layout.sizes.begin(), layout.sizes.end()));
  if (stored.elements() > 0) fill(weight, stored.as<std::byte>());
  const DType computed = computed_type(layout.dtype);
  if (computed == stored.dtype()) return stored;
  return converted(stored, computed);
}

void WeightReader::fill(const Weight& weight, std::span<std::byte> dense) {
  const Traced& layout = weight.layout;
  ZipArchive::Entry entry = archive_.open(weight.entry);
  const size_t width = size_of(layout.dtype);
  const std::vector<Run> runs = runs_of(layout);
  Size end = Size(layout.offset) + 1;
  for (const auto& [count, stride] : runs) end = end + (count - 1) * stride;
  if (end == Size::kInvalid || static_cast<uint64_t>(end.value()) > entry.size() / width) {
    fail("{} has {} bytes, too few for its tensor; export the model again, with real weights",
         weight.entry, entry.size());
  }
  if (entry.size() == dense.size() && runs.size() == 1 && runs[0].stride == 1) {
    entry.read(dense);
    return;
  }
  // All of it is read, for only then is its checksum checked.
  if (shared_entry_ != weight.entry) {
    Budget::require_memory(entry.size(), 1);
    shared_bytes_ = std::vector<std::byte>(entry.size());
    entry.read(shared_bytes_);
    shared_entry_ = weight.entry;
  }
  copy_runs(runs, shared_bytes_.data() + layout.offset * width, dense.data(), width);
}

}  // namespace rt::converter::pt2
