// Takes an .rtm apart and puts it together again, to make files that no converter would write.
#pragma once

#include <cstring>
#include <functional>
#include <vector>

#include "schema/content_hash.h"
#include "schema/graph_generated.h"
#include "schema/header.h"

namespace rt::test {

using Bytes = std::vector<std::byte>;

inline schema::Header& header_of(Bytes& file) {
  return *reinterpret_cast<schema::Header*>(file.data());
}

struct ModelParts {
  /// The file's header and the structure of its graph must be sound.
  explicit ModelParts(Bytes file)
      : header(header_of(file)),
        weights(file.begin() + header.weights_offset,
                file.begin() + header.weights_offset + header.weights_bytes) {
    schema::GetGraph(&file[sizeof(schema::Header)])->UnPackTo(&graph);
  }
  /// Of a file with no weights.
  explicit ModelParts(schema::GraphT whole) : graph(std::move(whole)) {}

  /// It has a fresh hash, and no checksum.
  Bytes joined() const {
    flatbuffers::FlatBufferBuilder builder;
    builder.Finish(schema::Graph::Pack(builder, &graph));
    Bytes file(sizeof(header) + (builder.GetSize() + 63) / 64 * 64);
    header_of(file) = header;
    header_of(file).graph_bytes = builder.GetSize();
    header_of(file).weights_offset = file.size();
    header_of(file).weights_bytes = weights.size();
    std::memcpy(&file[sizeof(header)], builder.GetBufferPointer(), builder.GetSize());
    file.insert(file.end(), weights.begin(), weights.end());
    header_of(file).body_hash = header_of(file).body_checksum = 0;
    header_of(file).content_hash = schema::finish_hash(
        schema::content_hash(0, std::span(file).subspan(sizeof(header))), header_of(file));
    return file;
  }

  schema::Header header;
  schema::GraphT graph;
  Bytes weights;
};

/// The file with a change to its graph.
inline Bytes edited(const Bytes& file, const std::function<void(schema::GraphT&)>& edit) {
  ModelParts parts(file);
  edit(parts.graph);
  return parts.joined();
}

}  // namespace rt::test
