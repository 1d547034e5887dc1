// A recording is a folder with `model.rtm` and `runs.npy`. The second holds arrays one after
// another, as repeated calls of numpy.save() write them: for each run of one session, the inputs
// and then the outputs.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "rt/session.h"
#include "runtime/files/npy.h"

namespace rt::test {

/// Failures to read, to load or to run throw std::runtime_error.
class Recording {
 public:
  explicit Recording(const std::filesystem::path& folder);

  const Model& model() const { return model_; }
  /// Repeats the runs in a new session. Names the first output that has other bytes than those
  /// recorded, or gives nothing.
  std::string replay(const SessionOptions& options) const;

 private:
  Model model_;
  std::vector<io::Array> arrays_;
};

}  // namespace rt::test
