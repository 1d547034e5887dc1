#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "converter/frontends/hub/folder.h"
#include "converter/ir/graph.h"

namespace rt::converter::hub {

/// The tensors in the safetensors files of a folder, or of one of its subfolders. Only their
/// headers are read here. It records which tensors the graph takes, so that none is dropped in
/// silence.
class Checkpoint {
 public:
  Checkpoint(const Folder& folder, const std::filesystem::path& subfolder, Graph& graph);

  bool has(const std::string& name) const { return tensors_.contains(name); }
  /// A deferred float32 constant. Refuses a tensor that is missing or has another shape.
  Value tensor(const std::string& name, const Shape& shape);
  /// Two tensors that config.json may declare `tied`. As in transformers, they are then one if only
  /// one is stored or both are equal, and otherwise stay two.
  std::pair<Value, Value> pair(const std::string& first, const std::string& second,
                               const Shape& shape, bool tied);
  /// Applies the torch.nn.Linear called `name`, and names the nodes after it.
  Value linear(const std::string& name, Value x, int64_t outputs, bool biased);
  /// The same for one that joins several layers, with so many `outputs` each. They become layers of
  /// their own. With `transposed` it is the Conv1D of transformers, which has a row for each input.
  std::vector<Value> linears(const std::string& name, Value x, const std::vector<int64_t>& outputs,
                             bool biased, bool transposed);

  /// Excuses the tensors whose names hold `part`, which must be unable to change any output.
  void skip(std::string_view part);
  /// Refuses, by name, the tensors that were neither taken nor skipped.
  void require_all_used() const;

 private:
  struct Stored {
    std::filesystem::path file;
    std::string dtype;
    std::vector<int64_t> shape;
    uint64_t offset = 0;
    uint64_t bytes = 0;
    bool used = false;
  };
  /// Marks a tensor as used, and refuses it unless it holds floats of this shape.
  const Stored& take(const std::string& name, const Shape& shape);
  static bool are_equal(const Stored& a, const Stored& b);
  void add_file(const std::filesystem::path& path);

  std::filesystem::path folder_;
  Graph& graph_;
  std::map<std::string, Stored> tensors_;
};

/// Whether a file that starts with these bytes is in the safetensors format.
bool is_safetensors(std::string_view start);

}  // namespace rt::converter::hub
