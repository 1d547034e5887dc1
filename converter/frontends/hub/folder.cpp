#include "converter/frontends/hub/folder.h"

#include "converter/error.h"
#include "converter/frontends/file_start.h"
#include "converter/frontends/model_folder.h"
#include "runtime/files/text_file.h"

namespace rt::converter::hub {
namespace {

namespace fs = std::filesystem;

/// The model is its configuration together with its weights. One file that is a link does not make
/// the folder a link to a model, and opens no way to that file's neighbours.
fs::path home_of(const fs::path& folder) {
  const auto real_folder = [&](const char* name) {
    std::error_code absent;
    return fs::canonical(folder / name, absent).parent_path();
  };
  const fs::path home = real_folder("config.json");
  const bool has_weights = home == real_folder("model.safetensors") ||
                           home == real_folder("model.safetensors.index.json");
  return has_weights ? home : fs::path();
}

}  // namespace

bool is_listed(const fs::path& path) {
  std::error_code absent;
  return fs::exists(fs::symlink_status(path, absent));
}

Folder::Folder(fs::path path) : path_(std::move(path)), home_(home_of(path_)) {}

fs::path Folder::file(const fs::path& name) const {
  fs::path path = path_within(path_, home_, name.string());
  if (read_start(path).empty()) {
    fail("{} is a folder, not a file; download the model again", path.string());
  }
  return path;
}

std::string Folder::text(const fs::path& name) const { return io::read_text(file(name)); }

Json Folder::json(const fs::path& name) const {
  return Json::parse(text(name), (path_ / name).string());
}

Json Folder::optional_json(const fs::path& name) const {
  return has(name) ? json(name) : Json::parse("null", (path_ / name).string());
}

}  // namespace rt::converter::hub
