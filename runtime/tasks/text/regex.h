#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "runtime/tasks/text/aligned_text.h"
#include "runtime/tasks/text/budget.h"

namespace rt::text {

/// A regular expression of Oniguruma, the engine that the `tokenizers` package uses. Failures throw
/// std::runtime_error, and a construct whose work cannot be counted throws Unsupported.
class Regex {
 public:
  explicit Regex(std::string_view expression);

  /// The matches in valid UTF-8, from the left. An empty one never touches the one before it.
  std::vector<Range> find_all(std::string_view text, Budget& budget) const;

 private:
  std::shared_ptr<void> compiled_;
};

}  // namespace rt::text
