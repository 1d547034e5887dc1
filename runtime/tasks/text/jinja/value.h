// The values of a template. They behave as Python's do, and all but a namespace are immutable.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/tasks/text/jinja/marked_text.h"

namespace rt::text::jinja {

enum class Kind : uint8_t {
  Undefined,
  None,
  Boolean,
  Integer,
  Real,
  String,
  List,
  Tuple,
  /// What a dictionary's items() gives.
  View,
  /// What a filter such as map gives. It is always true, has no length, and can be read once.
  Generator,
  Dict,
  Namespace,
  Loop,
  Macro,
  Function
};

class Value;
using List = std::vector<Value>;
using Dict = std::vector<std::pair<Value, Value>>;

class Value {
 public:
  /// Undefined.
  Value() = default;
  /// The name is for messages, and must outlive the value.
  static Value undefined(const std::string& name) { return borrowing(Kind::Undefined, &name); }
  static Value none() { return Value(Kind::None); }
  static Value boolean(bool flag) { return Value(Kind::Boolean, flag ? 1 : 0); }
  static Value integer(int64_t number) { return Value(Kind::Integer, number); }
  static Value real(double number);
  /// Markup is a string that the filter `safe` has passed. Adding another to it escapes that one.
  static Value string(Text text, bool markup = false);
  static Value string(std::string_view bytes, Author author) { return string(Text(bytes, author)); }
  static Value list(List items, Kind kind = Kind::List);
  /// No two keys may be equal.
  static Value dict(Dict entries);
  /// For the last four kinds. `holds` is a value that the object keeps alive.
  static Value object(Kind kind, std::shared_ptr<void> payload, const Value& holds);
  static Value borrowing(Kind kind, const void* payload);

  Kind kind() const { return kind_; }
  bool is(Kind kind) const { return kind_ == kind; }
  bool is_whole() const { return is(Kind::Boolean) || is(Kind::Integer); }
  bool is_number() const { return is_whole() || is(Kind::Real); }
  bool has_items() const { return kind_ >= Kind::List && kind_ <= Kind::Generator; }
  bool is_markup() const { return is(Kind::String) && number_ != 0; }
  bool is_true() const;

  /// These fail for a value of another kind.
  int64_t as_integer() const;
  double as_real() const;
  const Text& as_text() const;
  const List& as_list() const;
  const Dict& as_dict() const;
  std::string_view bytes() const { return as_text().bytes(); }
  template <class T>
  T& as_object() const {
    return *static_cast<T*>(payload_.get());
  }
  bool shares_payload(const Value& other) const { return payload_ == other.payload_; }

  /// Such as "a list", or "'x', which is undefined,".
  std::string describe() const;
  /// Fails with "it uses VALUE as `role`".
  [[noreturn]] void misused(std::string_view role) const;
  /// The items that a loop over the value visits, as a value that has_items().
  Value iterate(Meter& meter) const;

 private:
  struct Items {
    List list;
    bool read = false;
  };

  explicit Value(Kind kind, int64_t number = 0) : kind_(kind), number_(number) {}
  void hold(const Value& inner);

  Kind kind_ = Kind::Undefined;
  /// Bounding this bounds the recursion of all that walks a value, and of its destructor.
  uint8_t nesting_ = 0;
  int64_t number_ = 0;
  std::shared_ptr<void> payload_;
};

bool equal(const Value& left, const Value& right, Meter& meter);
/// Fails for values that have no order.
bool less(const Value& left, const Value& right, Meter& meter);

const Value* find(const Dict& dict, const Value& key, Meter& meter);
const Value* find(const Dict& dict, std::string_view key, Meter& meter);
/// A key that is there keeps its place.
void assign(Dict& dict, const Value& key, Value value, Meter& meter);

}  // namespace rt::text::jinja
