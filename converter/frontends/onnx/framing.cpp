#include "converter/frontends/onnx/framing.h"

#include <fcntl.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <google/protobuf/wire_format_lite.h>

#include <map>

#include "converter/error.h"
#include "converter/limits.h"

namespace rt::converter::onnx {
namespace {

using Wire = google::protobuf::internal::WireFormatLite;

/// Names, attributes and tensors, for each node that the limits allow.
constexpr uint64_t kPartsPerNode = 8;

enum class Message { Model, Function, Graph, Node, Attribute, Tensor, Value, Type, Dense, Shape };

struct PartCounter {
  const std::filesystem::path& path;
  google::protobuf::io::CodedInputStream& stream;
  uint64_t parts = 0;

  /// Reads one message, up to the stream's limit. False if it is malformed.
  bool count(Message message, int subgraphs) {
    using enum Message;
    // The fields of onnx.proto, by their numbers, that lead to lists of messages or of texts.
    static const std::map<std::pair<Message, int>, Message> children = {
        {{Model, 7}, Graph},         {{Model, 25}, Function}, {{Function, 7}, Node},
        {{Function, 11}, Attribute}, {{Graph, 1}, Node},      {{Graph, 5}, Tensor},
        {{Graph, 11}, Value},        {{Graph, 12}, Value},    {{Node, 5}, Attribute},
        {{Attribute, 5}, Tensor},    {{Attribute, 6}, Graph}, {{Value, 2}, Type},
        {{Type, 1}, Dense},          {{Dense, 2}, Shape}};
    Nesting::check(subgraphs, "subgraphs");
    if (message == Node) Budget::spend_nodes();
    while (stream.BytesUntilLimit() > 0) {
      const uint32_t tag = stream.ReadTag();
      if (Wire::GetTagWireType(tag) != Wire::WIRETYPE_LENGTH_DELIMITED) {
        if (!Wire::SkipField(&stream, tag)) return false;
        continue;
      }
      if (++parts > kPartsPerNode * limits().nodes) {
        fail("{} passes the limit of {} names, attributes and tensors; export the model in parts",
             path.string(), kPartsPerNode * limits().nodes);
      }
      int length = 0;
      if (!stream.ReadVarintSizeAsInt(&length)) return false;
      if (length > stream.BytesUntilLimit()) {
        if (message != Model) return false;
        refuse_damaged(path, fmt::format("it has {} bytes, but needs at least {}", file_size(path),
                                         int64_t{stream.CurrentPosition()} + length));
      }
      const auto child = children.find({message, Wire::GetTagFieldNumber(tag)});
      const auto outer_limit = stream.PushLimit(length);
      const bool whole = child == children.end()
                             ? stream.Skip(length)
                             : count(child->second, subgraphs + int{message == Attribute &&
                                                                    child->second == Graph});
      if (!whole) return false;
      stream.PopLimit(outer_limit);
    }
    return true;
  }
};

}  // namespace

void check_framing(const std::filesystem::path& path) {
  const uintmax_t size = file_size(path);
  if (size >= INT32_MAX) {
    fail("{} passes the 2 GB that an ONNX file can hold; export it with external data",
         path.string());
  }
  google::protobuf::io::FileInputStream file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  file.SetCloseOnDelete(true);
  google::protobuf::io::CodedInputStream stream(&file);
  stream.PushLimit(static_cast<int>(size));
  // The nodes are charged to the conversion only as they are lowered.
  const Budget own;
  if (PartCounter{path, stream}.count(Message::Model, 0)) return;
  refuse_damaged(path,
                 fmt::format("it is no ONNX model from byte {} on", stream.CurrentPosition()));
}

void refuse_damaged(const std::filesystem::path& path, std::string_view fault) {
  fail("{} is cut off or damaged: {}; download or export it again", path.string(), fault);
}

}  // namespace rt::converter::onnx
