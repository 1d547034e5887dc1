#include "converter/limits.h"

#include <utility>

#include "converter/error.h"

namespace rt::converter {
namespace {

thread_local Budget* current = nullptr;
thread_local int current_depth = 0;

uint64_t saturating_sum(uint64_t a, uint64_t b) { return a > UINT64_MAX - b ? UINT64_MAX : a + b; }

uint64_t saturating_product(uint64_t a, uint64_t b) {
  return b != 0 && a > UINT64_MAX / b ? UINT64_MAX : a * b;
}

}  // namespace

Limits& limits() {
  static Limits instance;
  return instance;
}

Budget::Budget(uint64_t stored_bytes)
    : outer_(std::exchange(current, this)), stored_bytes_(stored_bytes) {}

Budget::~Budget() { current = outer_; }

void Budget::add_file(const std::filesystem::path& file) {
  if (current == nullptr) return;
  std::error_code error;
  const std::filesystem::path real = std::filesystem::canonical(file, error);
  const uint64_t bytes = std::filesystem::file_size(real, error);
  if (!error && current->files_.insert(real).second) current->stored_bytes_ += bytes;
}

void Budget::spend_nodes(uint64_t count) {
  if (current == nullptr) return;
  current->nodes_ = saturating_sum(current->nodes_, count);
  if (current->nodes_ > limits().nodes) {
    fail(
        "the model passes the limit of {} nodes, counted with its functions inlined and its loops "
        "unrolled; export it with shorter loops, or in parts",
        limits().nodes);
  }
}

void Budget::spend_steps(uint64_t count) {
  if (current == nullptr) return;
  current->steps_ = saturating_sum(current->steps_, count);
  if (const uint64_t limit = current->raised(limits().folding_steps); current->steps_ > limit) {
    fail(
        "computing the model's constants passes the limit of {} steps; check that the file is "
        "whole, or export it with its constants folded",
        limit);
  }
}

void Budget::require_memory(uint64_t count, size_t element_bytes) {
  if (current == nullptr) return;
  current->check_room(saturating_product(count, element_bytes));
  spend_steps(count);
}

void Budget::keep_memory(uint64_t bytes) {
  if (current == nullptr) return;
  current->check_room(bytes);
  current->kept_bytes_ += bytes;
}

uint64_t Budget::raised(uint64_t limit) const {
  return saturating_sum(limit, saturating_product(stored_bytes_, limits().per_stored_byte));
}

void Budget::check_room(uint64_t bytes) const {
  const uint64_t needed = saturating_sum(kept_bytes_, bytes);
  if (const uint64_t limit = raised(limits().constant_bytes); needed > limit) {
    fail(
        "the model's constants need {} MiB, which passes the limit of {} MiB; check that the file "
        "is whole, and the sizes given to --dim and --shape",
        (needed >> 20) + 1, limit >> 20);
  }
}

Nesting::Nesting(std::string_view what) {
  check(current_depth + 1, what);
  Budget::spend_nodes();
  ++current_depth;
}

Nesting::~Nesting() { --current_depth; }

void Nesting::check(int64_t depth, std::string_view what) {
  if (depth > limits().nesting) {
    fail("{} are nested too deeply, past the limit of {} levels; export the model again", what,
         limits().nesting);
  }
}

}  // namespace rt::converter
