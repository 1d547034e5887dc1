#include "converter/frontends/pt2/archive.h"

#include <algorithm>

#include "converter/error.h"
#include "converter/limits.h"

namespace rt::converter::pt2 {

Archive::Archive(const std::filesystem::path& path) : zip_(path), path_(path.string()) {
  const std::vector<std::string> names = zip_.names();
  const auto find = [&](std::string_view end) {
    return std::ranges::find_if(names, [&](const auto& name) { return name.ends_with(end); });
  };
  const auto has = [&](std::string_view end) { return find(end) != names.end(); };
  const auto refuse = [&](std::string_view what) {
    fail("{} is {}; {}", path_, what, kHowToExport);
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
  root_ = find(kMarker)->substr(0, find(kMarker)->size() - kMarker.size());
  if (has(root_ + "byteorder") && text("byteorder") != "little") {
    refuse("big-endian. Export it on a little-endian machine");
  }

  const std::string folder = root_ + "models/";
  std::vector<std::string> models;
  for (const std::string& name : names) {
    if (name.starts_with(folder) && name.ends_with(".json")) {
      models.push_back(std::filesystem::path(name).stem().string());
    }
  }
  if (std::ranges::count(models, "model") > 0) models = {"model"};
  if (models.size() != 1) refuse(fmt::format("an archive of {} graphs, not of one", models.size()));
  model_ = models.front();
}

Json Archive::json(const std::string& name) const {
  return Json::parse(text(name), fmt::format("{} in {}", name, path_), "export the model again");
}

std::string Archive::text(const std::string& name) const {
  // Parsed JSON takes up to this many bytes for each character, and an entry may be compressed.
  constexpr size_t kParsedBytes = 32;
  ZipArchive::Entry entry = open(name);
  Budget::require_memory(entry.size(), kParsedBytes);
  std::string characters(entry.size(), '\0');
  entry.read(std::as_writable_bytes(std::span(characters)));
  return characters;
}

}  // namespace rt::converter::pt2
