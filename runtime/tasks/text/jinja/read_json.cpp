#include "runtime/tasks/text/jinja/read_json.h"

#include <map>
#include <nlohmann/json.hpp>

namespace rt::text::jinja {
namespace {

using Json = nlohmann::json;

/// Takes the events of nlohmann's parser.
class Builder {
 public:
  explicit Builder(Author author) : author_(author) {}

  bool null() { return add(Value::none()); }
  bool boolean(bool flag) { return add(Value::boolean(flag)); }
  bool number_integer(int64_t number) { return add(Value::integer(number)); }
  bool number_unsigned(uint64_t number) {
    if (number > uint64_t{INT64_MAX}) too_large();
    return number_integer(static_cast<int64_t>(number));
  }
  bool number_float(double number, const std::string& text) {
    if (text.find_first_not_of("-0123456789") == std::string::npos) too_large();
    return add(Value::real(number));
  }
  bool string(std::string& text) { return add(Value::string(text, author_)); }
  bool binary(Json::binary_t& /*bytes*/) { return null(); }
  bool start_array(size_t /*size*/) { return open(false); }
  bool start_object(size_t /*size*/) { return open(true); }
  bool end_array() { return close(Value::list(std::move(levels_.back().items))); }
  bool end_object() { return close(Value::dict(std::move(levels_.back().entries))); }

  bool key(std::string& name) {
    Level& level = levels_.back();
    const auto [entry, is_new] = level.places.emplace(name, level.entries.size());
    if (is_new) level.entries.emplace_back(Value::string(name, author_), Value());
    level.place = entry->second;
    return true;
  }

  static bool parse_error(size_t offset, const std::string& /*token*/,
                          const Json::exception& /*error*/) {
    fail("the syntax is wrong at byte " + std::to_string(offset));
  }

  const Value& result() const { return levels_[0].items[0]; }

 private:
  struct Level {
    bool is_object = false;
    List items;
    Dict entries;
    /// Of each key in `entries`, and of the latest.
    std::map<std::string, size_t> places;
    size_t place = 0;
  };

  [[noreturn]] static void too_large() { fail("an integer does not fit 64 bits"); }

  bool add(Value value) {
    Level& level = levels_.back();
    (level.is_object ? level.entries[level.place].second : level.items.emplace_back()) =
        std::move(value);
    return true;
  }

  bool open(bool is_object) {
    if (std::ssize(levels_) > kMaxNesting) fail("a value is nested too deeply");
    levels_.push_back({.is_object = is_object});
    return true;
  }

  bool close(Value value) {
    levels_.pop_back();
    return add(std::move(value));
  }

  Author author_;
  std::vector<Level> levels_ = std::vector<Level>(1);
};

}  // namespace

Value read_json(std::string_view json, Author author) {
  Builder builder(author);
  Json::sax_parse(json, &builder);
  return builder.result();
}

}  // namespace rt::text::jinja
