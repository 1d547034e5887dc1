#include "converter/frontends/tflite/settings.h"

#include <algorithm>

#include "converter/error.h"

namespace rt::converter::tflite {
namespace {

int count_in(flexbuffers::Reference option, const char* key) {
  const double number = option.AsDouble();
  if (!(number >= 0 && number <= INT32_MAX)) {
    fail("its option '{}' is {}, but must be a count", key, number);
  }
  return static_cast<int>(number);
}

}  // namespace

Settings::Settings(std::span<const std::byte> bytes) : bytes_(bytes.size() + 1) {
  std::ranges::copy(bytes, reinterpret_cast<std::byte*>(bytes_.data()));
  // With this, the verifier visits a part that is shared only once.
  std::vector<uint8_t> visited;
  if (bytes.size() >= FLATBUFFERS_MAX_BUFFER_SIZE ||
      !flexbuffers::VerifyBuffer(bytes_.data(), bytes.size(), &visited)) {
    fail("its options are damaged; download or export the model again");
  }
}

int Settings::integer(const char* key) const { return count_in(required(key), key); }

int Settings::integer(const char* key, int fallback) const {
  return find(key).IsNull() ? fallback : integer(key);
}

std::vector<int32_t> Settings::integers(const char* key) const {
  const auto read = [&](const auto& list) {
    std::vector<int32_t> numbers(list.size());
    for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = count_in(list[i], key);
    return numbers;
  };
  const flexbuffers::Reference list = required(key);
  if (list.IsTypedVector()) return read(list.AsTypedVector());
  return list.IsFixedTypedVector() ? read(list.AsFixedTypedVector()) : read(list.AsVector());
}

void Settings::refuse_unread(Inert inert) const {
  const flexbuffers::TypedVector keys = all().Keys();
  for (size_t i = 0; i < keys.size(); ++i) {
    const std::string_view key = keys[i].AsKey();
    // TensorFlow's own notes on a node, such as _output_types, begin with an underscore.
    if (!key.starts_with('_')) reads_.require("option", key, inert);
  }
}

flexbuffers::Map Settings::all() const {
  return flexbuffers::GetRoot(bytes_.data(), bytes_.size() - 1).AsMap();
}

flexbuffers::Reference Settings::find(const char* key) const {
  reads_.note(key);
  return all()[key];
}

flexbuffers::Reference Settings::required(const char* key) const {
  if (find(key).IsNull()) fail("its option '{}' is missing", key);
  return find(key);
}

}  // namespace rt::converter::tflite
