// Errors are values: librt throws nothing, and making an error allocates nothing.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

namespace rt {

enum class Code : uint8_t {
  Ok,
  /// The caller passed something that does not fit the model.
  InvalidArgument,
  /// The file is not an .rtm, or is damaged.
  InvalidModel,
  /// This build or this CPU lacks something that was asked for.
  Unsupported,
  OutOfMemory,
  /// The operating system refused.
  System,
  /// The caller stopped the run.
  Cancelled,
  /// The model needs more memory or work than the caller's ModelOptions allow.
  OverLimit,
};

class [[nodiscard]] Status {
 public:
  Status() { message_[0] = '\0'; }
  /// A message too long for the buffer is cut short.
  Status(Code code, std::string_view message);

  bool ok() const { return code_ == Code::Ok; }
  Code code() const { return code_; }
  /// Names the cause and, where there is one, the remedy.
  const char* message() const { return message_.data(); }

 private:
  Code code_ = Code::Ok;
  std::array<char, 319> message_;
};

/// A value, or the Status that says why there is none.
template <class T>
class [[nodiscard]] Result {
 public:
  Result(T value) : value_(std::move(value)) {}
  Result(const Status& error) : status_(error) {}

  bool ok() const { return value_.has_value(); }
  const Status& status() const { return status_; }

  /// These require ok().
  T& operator*() { return *value_; }
  const T& operator*() const { return *value_; }
  T* operator->() { return &*value_; }
  const T* operator->() const { return &*value_; }

 private:
  std::optional<T> value_;
  Status status_;
};

}  // namespace rt
