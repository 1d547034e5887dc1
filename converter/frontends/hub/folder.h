#pragma once

#include <filesystem>
#include <string>

#include "converter/frontends/json.h"

namespace rt::converter::hub {

/// Whether a folder lists this name. A link that leads nowhere counts, so that reading names it.
bool is_listed(const std::filesystem::path& path);

/// The only way to the files of a model's folder, so that path_within() sees each of them. A name
/// is relative to the folder, and may lead into a subfolder.
class Folder {
 public:
  explicit Folder(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  bool has(const std::filesystem::path& name) const { return is_listed(path_ / name); }
  /// Refuses a file that is missing, lies outside, or is what a failed download leaves.
  std::filesystem::path file(const std::filesystem::path& name) const;
  std::string text(const std::filesystem::path& name) const;
  Json json(const std::filesystem::path& name) const;
  /// Holds nothing if there is no such file.
  Json optional_json(const std::filesystem::path& name) const;

 private:
  std::filesystem::path path_;
  /// Where the model lies, if this folder only links to it.
  std::filesystem::path home_;
};

}  // namespace rt::converter::hub
