// The entries of a .pt2 file. Nothing in it is ever unpickled.
#pragma once

#include "converter/frontends/pt2/program.h"

namespace rt::converter::pt2 {

inline constexpr std::string_view kHowToExport =
    "with PyTorch 2.9 or later, run "
    "torch.export.save(torch.export.export(model.eval(), example_inputs), 'model.pt2')";

struct Contents {
  /// The folder of all entries, with its slash.
  std::string root;
  std::string model;
};
/// Refuses any other zip file, and says what it is.
Contents find_contents(const ZipArchive& archive, const std::filesystem::path& path);

std::string read_text(const ZipArchive& archive, const std::string& name);
/// Dense, and in its computed_type().
Constant read_weight(const ZipArchive& archive, const Weight& weight);

/// Whether the two visit memory in the same steps, so that one can be a reshaped view of the other.
bool same_memory_order(const Traced& a, const Traced& b);

}  // namespace rt::converter::pt2
