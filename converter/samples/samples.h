#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <vector>

#include "converter/measure/runner.h"

namespace rt::converter {

class ImageInput;

/// Calibration data. It is read anew on each visit, so that just one sample is in memory.
class Samples {
 public:
  virtual ~Samples() = default;
  /// At least 1.
  virtual size_t size() const = 0;
  virtual void for_each(const std::function<void(const Sample&)>& visit) const = 0;
  /// For photos and sound, how they become tensors, as in "photos with --bgr". Otherwise empty.
  virtual std::string preprocessing() const { return {}; }
};

/// Opens an .npz of samples joined along axis 0, a text or sound file, or a folder of .npz files,
/// images, sounds or texts. Warns of files that it skips. `image` is null if no flag for images was
/// given.
std::unique_ptr<Samples> open_samples(const std::filesystem::path& path, const Graph& graph,
                                      const ImageInput* image);

}  // namespace rt::converter
