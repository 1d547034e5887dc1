// What a model may ask of the converter. The limits lie far above real models. They turn a damaged
// file, which could otherwise take all memory, the stack or hours, into a refusal that names them.
//
// converter/ir charges for every node, constant and fold, so a front end needs only Nesting, and
// the functions below where it loops or allocates by a number from the file before it gets there.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <set>
#include <string_view>

namespace rt::converter {

struct Limits {
  /// Once functions are inlined and loops unrolled, and with those that fold away.
  uint64_t nodes = 2'000'000;
  /// Of subgraphs, functions, regions and JSON.
  int nesting = 100;
  uint64_t constant_bytes = uint64_t{4} << 30;
  /// A step is about one element read or written.
  uint64_t folding_steps = uint64_t{1} << 33;
  /// What each byte that the model stores adds to the two above, so that size alone is no obstacle.
  uint64_t per_stored_byte = 256;
  /// Of one run that measures the model, as in ModelOptions.
  uint64_t trial_bytes = uint64_t{1} << 40, trial_work = uint64_t{1} << 46;
};

/// Those of the whole process. Tests and fuzzers lower them.
Limits& limits();

/// The account of building one graph. While it lives, it is charged for what its thread does;
/// without one, nothing is counted.
class Budget {
 public:
  explicit Budget(uint64_t stored_bytes = 0);
  Budget(const Budget&) = delete;
  Budget& operator=(const Budget&) = delete;
  ~Budget();

  /// Raises the limits for a file that holds a part of the model. A file counts once.
  static void add_file(const std::filesystem::path& file);
  const std::set<std::filesystem::path>& files() const { return files_; }

  /// Also for rounds of a loop that may add no node.
  static void spend_nodes(uint64_t count = 1);
  static void spend_steps(uint64_t count);
  /// Call it before allocating: refuses `count` elements that would not fit beside what is kept,
  /// and spends a step on each.
  static void require_memory(uint64_t count, size_t element_bytes);
  /// For memory that stays taken.
  static void keep_memory(uint64_t bytes);

 private:
  uint64_t raised(uint64_t limit) const;
  void check_room(uint64_t bytes) const;

  Budget* outer_;
  std::set<std::filesystem::path> files_;
  uint64_t stored_bytes_;
  uint64_t nodes_ = 0, steps_ = 0, kept_bytes_ = 0;
};

/// One level of a recursion that a file controls. All kinds share one depth, as they share the
/// stack. Entering costs a node, which ends calls that multiply without going deep.
class Nesting {
 public:
  /// `what` is a plural, such as "subgraphs and functions".
  explicit Nesting(std::string_view what);
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  ~Nesting();

  /// For a parser that tells its depth in place of recursing.
  static void check(int64_t depth, std::string_view what);
};

}  // namespace rt::converter
