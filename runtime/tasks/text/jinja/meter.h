// The failures of a template, and the limits that end one that would run without end.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>

namespace rt::text::jinja {

/// The template is faulty, goes past a limit, or uses what this interpreter lacks.
struct Fault : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The template has called raise_exception().
struct Rejection : std::runtime_error {
  using std::runtime_error::runtime_error;
};

[[noreturn]] inline void fail(const std::string& reason) { throw Fault(reason); }

/// How deeply statements, brackets and values may nest.
inline constexpr int kMaxNesting = 64;

/// Counts the work of one run. Whatever takes memory is charged too, so this bounds both.
class Meter {
 public:
  Meter(uint64_t steps, uint64_t longest_text) : left_(steps), longest_text_(longest_text) {}

  /// A step is about one operation of the template.
  void spend(uint64_t steps = 1) {
    if (steps > left_) fail("it takes too many steps");
    left_ -= steps;
  }
  /// For the items of a list, and the bytes of a text, that are made or read.
  void spend_items(uint64_t count) { spend(4 * count); }
  void spend_bytes(uint64_t count) { spend(1 + count / 8); }
  void require_room(uint64_t text_bytes) const {
    if (text_bytes > longest_text_) fail("it writes too much text");
  }

 private:
  uint64_t left_, longest_text_;
};

}  // namespace rt::text::jinja
