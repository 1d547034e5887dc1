#include "converter/frontends/onnx/framing.h"

#include <algorithm>
#include <array>
#include <fstream>

#include "converter/error.h"
#include "converter/limits.h"

namespace rt::converter::onnx {
namespace {

namespace fs = std::filesystem;

/// Names, attributes and tensors, for each node that the limits allow.
constexpr uint64_t kPartsPerNode = 8;

enum class Message {
  Model,
  Function,
  Graph,
  Node,
  Attribute,
  Tensor,
  ValueInfo,
  Type,
  Dense,
  Shape
};

struct Field {
  Message parent;
  uint64_t number;
  Message child;
};

/// The fields of onnx.proto that lead to lists of messages or of texts.
constexpr auto kFields = std::to_array<Field>({
    {Message::Model, 7, Message::Graph},
    {Message::Model, 25, Message::Function},
    {Message::Function, 7, Message::Node},
    {Message::Function, 11, Message::Attribute},
    {Message::Graph, 1, Message::Node},
    {Message::Graph, 5, Message::Tensor},
    {Message::Graph, 11, Message::ValueInfo},
    {Message::Graph, 12, Message::ValueInfo},
    {Message::Node, 5, Message::Attribute},
    {Message::Attribute, 5, Message::Tensor},
    {Message::Attribute, 6, Message::Graph},
    {Message::ValueInfo, 2, Message::Type},
    {Message::Type, 1, Message::Dense},
    {Message::Dense, 2, Message::Shape},
});

/// The low three bits of a field's tag.
enum WireType : uint64_t { kNumber = 0, kEightBytes = 1, kSized = 2, kFourBytes = 5 };

class Walker {
 public:
  explicit Walker(const fs::path& path) : path_(path), size_(fs::file_size(path)) {
    if (file_.open(path, std::ios::in | std::ios::binary) == nullptr) refuse();
  }

  void walk_file() {
    if (size_ > INT32_MAX) {
      fail("{} passes the 2 GB that an ONNX file can hold; export it with external data",
           path_.string());
    }
    walk(Message::Model, size_, 0);
  }

 private:
  void walk(Message message, uint64_t end, int subgraphs) {
    Nesting::check(subgraphs, "subgraphs");
    while (position_ < end) {
      const uint64_t tag = read_number();
      const uint64_t length = read_length(tag);
      if (message == Message::Model) require_bytes(length);
      if (position_ > end || length > end - position_) refuse();
      const auto* field = std::ranges::find_if(kFields, [&](const Field& each) {
        return each.parent == message && tag == (each.number << 3 | kSized);
      });
      if (field == kFields.end()) {
        skip(length);
        continue;
      }
      if (field->child == Message::Node) Budget::spend_nodes();
      const bool deeper = message == Message::Attribute && field->child == Message::Graph;
      walk(field->child, position_ + length, subgraphs + (deeper ? 1 : 0));
    }
  }

  /// The bytes that are then left of the field.
  uint64_t read_length(uint64_t tag) {
    if (tag >> 3 == 0) refuse();
    switch (tag & 7) {
      case kNumber: read_number(); return 0;
      case kEightBytes: return 8;
      case kFourBytes: return 4;
      case kSized: count_part(); return read_number();
      default: refuse();
    }
  }

  uint64_t read_number() {
    uint64_t number = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      require_bytes(1);
      ++position_;
      const int byte = file_.sbumpc();
      number |= static_cast<uint64_t>(byte & 0x7F) << shift;
      if ((byte & 0x80) == 0) return number;
    }
    refuse();
  }

  void skip(uint64_t count) {
    position_ += count;
    // Seeking drops the buffer.
    if (count > BUFSIZ) {
      file_.pubseekpos(static_cast<std::streamoff>(position_));
    } else {
      for (; count > 0; --count) file_.sbumpc();
    }
  }

  void count_part() {
    if (++parts_ <= kPartsPerNode * limits().nodes) return;
    fail("{} passes the limit of {} names, attributes and tensors; export the model in parts",
         path_.string(), kPartsPerNode * limits().nodes);
  }

  void require_bytes(uint64_t count) const {
    if (count <= size_ - position_) return;
    if (count > INT32_MAX) refuse();
    refuse_damaged(path_,
                   fmt::format("it has {} bytes, but needs at least {}", size_, position_ + count));
  }

  [[noreturn]] void refuse() const {
    refuse_damaged(path_, fmt::format("it is no ONNX model from byte {} on", position_));
  }

  const fs::path& path_;
  uint64_t size_;
  std::filebuf file_;
  uint64_t position_ = 0;
  uint64_t parts_ = 0;
};

}  // namespace

void check_framing(const fs::path& path) {
  // The nodes are charged to the conversion only as they are lowered.
  const Budget own;
  Walker(path).walk_file();
}

void refuse_damaged(const fs::path& path, std::string_view fault) {
  fail("{} is cut off or damaged: {}; download or export it again", path.string(), fault);
}

}  // namespace rt::converter::onnx
