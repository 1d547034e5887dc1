#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "converter/ir/graph.h"

namespace rt::converter::hub {

/// The tensors in a folder's safetensors files. Only their headers are read here.
class Checkpoint {
 public:
  Checkpoint(const std::filesystem::path& folder, Graph& graph);

  bool has(const std::string& name) const { return tensors_.contains(name); }
  /// A deferred float32 constant. Refuses a tensor that is missing or has another shape.
  Value tensor(const std::string& name, const Shape& shape) const;
  /// Applies the torch.nn.Linear called `name`, and names the nodes after it.
  Value linear(const std::string& name, Value x, int64_t outputs, bool biased) const;

 private:
  struct Stored {
    std::filesystem::path file;
    std::string dtype;
    std::vector<int64_t> shape;
    uint64_t offset = 0;
    uint64_t bytes = 0;
  };
  void add_file(const std::filesystem::path& path);

  std::filesystem::path folder_;
  Graph& graph_;
  std::map<std::string, Stored> tensors_;
};

/// Whether a file that starts with these bytes is in the safetensors format.
bool is_safetensors(std::string_view start);

}  // namespace rt::converter::hub
