#pragma once

#include "converter/frontends/json.h"
#include "converter/frontends/zip_archive.h"

namespace rt::converter::pt2 {

inline constexpr std::string_view kHowToExport =
    "with PyTorch 2.9 or later, run "
    "torch.export.save(torch.export.export(model.eval(), example_inputs), 'model.pt2')";

/// The entries of a .pt2 file, by their names within its one folder.
class Archive {
 public:
  /// Refuses any other zip file, and says what it is.
  explicit Archive(const std::filesystem::path& path);

  const std::string& path() const { return path_; }
  /// The name of its graph.
  const std::string& model() const { return model_; }

  ZipArchive::Entry open(const std::string& name) const { return zip_.open(root_ + name); }
  Json json(const std::string& name) const;

 private:
  std::string text(const std::string& name) const;

  ZipArchive zip_;
  std::string path_, root_, model_;
};

}  // namespace rt::converter::pt2
