#include "converter/frontends/pt2/archive.h"

#include <algorithm>

#include "converter/error.h"
#include "converter/ir/evaluate.h"

namespace rt::converter::pt2 {
namespace {

/// Elements at a constant distance.
struct Run {
  Size count, stride;
  friend bool operator==(const Run&, const Run&) = default;
};

/// The axes, innermost first, with those merged that continue one another.
std::vector<Run> runs_of(const Traced& tensor) {
  std::vector<Run> runs;
  for (size_t i = tensor.sizes.size(); i-- > 0;) {
    if (tensor.sizes[i] == 1) continue;
    if (!runs.empty() && runs.back().count * runs.back().stride == tensor.strides[i]) {
      runs.back().count = runs.back().count * tensor.sizes[i];
    } else {
      runs.push_back({tensor.sizes[i], tensor.strides[i]});
    }
  }
  return runs;
}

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

Constant read_stored(const ZipArchive& archive, const Weight& weight) {
  const Traced& layout = weight.layout;
  if (layout.sizes.size() > kMaxRank) fail("{} has more than {} axes", weight.entry, kMaxRank);
  const Shape shape(layout.sizes.begin(), layout.sizes.end());
  if (std::ranges::count(layout.sizes, 0) > 0) return {layout.dtype, shape};

  ZipArchive::Entry entry = archive.open(weight.entry);
  const size_t width = size_of(layout.dtype);
  const std::vector<Run> runs = runs_of(layout);
  Size end = Size(layout.offset) + 1;
  for (const auto& [count, stride] : runs) {
    end = count.value() > 0 && stride.value() >= 0 ? end + (count - 1) * stride : Size::kInvalid;
  }
  if (layout.offset < 0 || end.value() < 0 ||
      static_cast<uint64_t>(end.value()) > entry.size() / width) {
    fail("{} has {} bytes, too few for its tensor; export the model again, with real weights",
         weight.entry, entry.size());
  }

  Constant dense(layout.dtype, shape);
  if (layout.offset == 0 && runs.size() == 1 && runs[0].stride == 1) {
    entry.read(dense.as<std::byte>());
    return dense;
  }
  std::vector<std::byte> storage(end.value() * width);
  entry.read(storage);
  copy_runs(runs, storage.data() + layout.offset * width, dense.as<std::byte>().data(), width);
  return dense;
}

}  // namespace

Contents find_contents(const ZipArchive& archive, const std::filesystem::path& path) {
  const std::vector<std::string> names = archive.names();
  const auto find = [&](std::string_view end) {
    return std::ranges::find_if(names, [&](const auto& name) { return name.ends_with(end); });
  };
  const auto has = [&](std::string_view end) { return find(end) != names.end(); };
  const auto refuse = [&](std::string_view what) {
    fail("{} is {}; {}", path.string(), what, kHowToExport);
  };
  if (has("serialized_exported_program.json") || has("data/weights/model.pt")) {
    refuse(
        "from a PyTorch before 2.9, which pickled its weights, and pickles are never loaded. "
        "Export it again");
  }
  constexpr std::string_view kMarker = "archive_format";
  if (!has(kMarker)) {
    refuse(has("data.pkl") ? "a pickled checkpoint or TorchScript, and pickles are never loaded"
                           : "a zip file, but not a model in a supported format");
  }
  const std::string root = find(kMarker)->substr(0, find(kMarker)->size() - kMarker.size());
  if (has(root + "byteorder") && read_text(archive, root + "byteorder") != "little") {
    refuse("big-endian. Export it on a little-endian machine");
  }

  const std::string folder = root + "models/";
  std::vector<std::string> models;
  for (const std::string& name : names) {
    if (name.starts_with(folder) && name.ends_with(".json")) {
      models.push_back(std::filesystem::path(name).stem().string());
    }
  }
  if (std::ranges::count(models, "model") > 0) return {root, "model"};
  if (models.size() != 1) refuse(fmt::format("an archive of {} graphs, not of one", models.size()));
  return {root, models.front()};
}

std::string read_text(const ZipArchive& archive, const std::string& name) {
  ZipArchive::Entry entry = archive.open(name);
  if (entry.size() > INT32_MAX) fail("{} is damaged; export the model again", name);
  std::string text(entry.size(), '\0');
  entry.read(std::as_writable_bytes(std::span(text)));
  return text;
}

Constant read_weight(const ZipArchive& archive, const Weight& weight) {
  Constant stored = read_stored(archive, weight);
  const DType computed = computed_type(stored.dtype());
  if (computed == stored.dtype()) return stored;
  return converted(stored, computed);
}

bool same_memory_order(const Traced& a, const Traced& b) { return runs_of(a) == runs_of(b); }

}  // namespace rt::converter::pt2
