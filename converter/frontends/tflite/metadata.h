// What a .tflite file says of itself beside its graph. A file of another format says nothing.
// Damage throws std::runtime_error.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace rt::converter::tflite {

struct Metadata {
  bool describes_image = false;
  /// For pixels from 0 to 255. They are empty if the image is not normalized.
  std::vector<float> mean, deviation;
  /// The text of the label file, if just one output has any.
  std::string labels;
};

std::optional<Metadata> read_metadata(const std::filesystem::path& model);

/// A text file from the zip archive that may follow the model. Empty if there is none.
std::string read_packed_file(const std::filesystem::path& model, const std::string& name);

}  // namespace rt::converter::tflite
