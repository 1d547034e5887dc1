#include "converter/frontends/model_folder.h"

#include <algorithm>

#include "converter/error.h"

namespace rt::converter {
namespace {

namespace fs = std::filesystem;

bool is_within(const fs::path& file, const fs::path& folder) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

/// The files of CACHE/REPOSITORY/snapshots/ are links into the `blobs` of REPOSITORY, which may in
/// turn be links into those of CACHE.
bool is_blob(const fs::path& file, fs::path folder) {
  for (; folder.has_relative_path(); folder = folder.parent_path()) {
    const fs::path repository = folder.parent_path();
    if (folder.filename() == "snapshots" && (is_within(file, repository / "blobs") ||
                                             is_within(file, repository.parent_path() / "blobs"))) {
      return true;
    }
  }
  return false;
}

}  // namespace

fs::path path_within(const fs::path& folder, const fs::path& home, const std::string& name) {
  const auto require_inside = [&](bool holds) {
    if (holds) return;
    fail(
        "'{}' leads outside the model's folder; keep the file itself, not a link to it, inside "
        "the model's folder",
        name.c_str());
  };
  // The system would end the name at a zero byte.
  require_inside(name.find('\0') == std::string::npos && !fs::path(name).has_root_path() &&
                 !is_within(fs::path(name).lexically_normal(), ".."));
  fs::path path = folder / name;
  std::error_code error;
  const fs::path real = fs::canonical(path, error);
  if (error == std::errc::no_such_file_or_directory) {
    fail("cannot open a part of the model: {} is missing; copy or download it along with the rest",
         path.string());
  }
  if (error) fail("cannot open {}: {}; check the path", path.string(), error.message());
  const fs::path root = fs::canonical(folder / ".");
  require_inside(is_within(real, root) || is_blob(real, root) || real.parent_path() == home);
  return path;
}

fs::path path_within(const fs::path& model, const std::string& name) {
  return path_within(model.parent_path(), fs::canonical(model).parent_path(), name);
}

}  // namespace rt::converter
