#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "converter/ir/graph.h"
#include "converter/writer/weights.h"
#include "runtime/io/file.h"
#include "schema/header.h"

namespace rt::converter {

/// An .rtm file that the runtime's verifier has accepted. Its operators are graph.nodes(), in that
/// order. Weights are packed only as they are written, one at a time.
class ModelFile {
 public:
  /// The graph must outlive this.
  explicit ModelFile(const Graph& graph);

  /// The file with zeros for its hash and its weights, which take no memory. A Model can view it.
  std::span<const std::byte> outline() const {
    return {outline_.get(), outline_.get_deleter().bytes};
  }
  void write(io::OutputFile& file) const;
  std::vector<std::byte> bytes() const;

 private:
  struct Unmap {
    size_t bytes;
    void operator()(std::byte* start) const;
  };
  /// Gives the sink all that follows the header, and returns the header that goes with it.
  schema::Header write_content(const Sink& sink) const;

  WeightSection weights_;
  schema::Header header_;
  std::unique_ptr<std::byte, Unmap> outline_;
};

inline std::vector<std::byte> write_model(const Graph& graph) { return ModelFile(graph).bytes(); }

}  // namespace rt::converter
