#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "converter/ir/graph.h"
#include "converter/writer/weights.h"
#include "converter/writer/zero_pages.h"
#include "runtime/files/file.h"
#include "schema/header.h"

namespace rt::converter {

/// An .rtm file that the runtime's verifier has accepted. Its operators are graph.nodes(), in that
/// order. Weights are packed only as they are written, one at a time.
class ModelFile {
 public:
  /// The graph must outlive this. Its constants are added to those that `weights` has already.
  explicit ModelFile(const Graph& graph, WeightSection weights = {})
      : ModelFile(std::array{&graph}, std::move(weights)) {}
  /// The same for several graphs, of which the first runs by default.
  explicit ModelFile(std::span<const Graph* const> graphs, WeightSection weights = {});

  /// The file with zeros for its hash and its weights, which take no memory. A Model can view it
  /// without `check_hash`.
  std::span<const std::byte> outline() const { return outline_.bytes(); }
  const WeightSection& weights() const { return weights_; }
  void write(io::OutputFile& file) const;
  std::vector<std::byte> bytes() const;

 private:
  /// Gives the sink all that follows the header, and returns the header that goes with it.
  schema::Header write_content(const Sink& sink) const;

  WeightSection weights_;
  schema::Header header_;
  ZeroPages outline_;
};

inline std::vector<std::byte> write_model(const Graph& graph) { return ModelFile(graph).bytes(); }

}  // namespace rt::converter
