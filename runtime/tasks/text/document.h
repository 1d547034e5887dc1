// Parses tokenizer.json. Faults are exceptions here and in the readers of its stages, and become a
// Status in read_pipeline().
#pragma once

#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/tasks/text/unsupported.h"
#include "runtime/tasks/text/vocabulary.h"

namespace rt::text {

using Json = nlohmann::json;

/// The model's two large tables bypass the tree, which they would make slow to build and to free.
struct Document {
  explicit Document(std::string_view json);

  /// Here the two tables are empty.
  Json root;
  Vocabulary vocabulary;
  /// For Unigram, whose vocabulary is a list: the score of each id.
  std::vector<double> scores;
  /// The left and the right token of each merge in turn, from either form of the list.
  std::vector<std::string> merges;
};

/// A missing member is the same as null.
const Json& member(const Json& object, const char* key);
/// A member that is a string. One that is missing or null is `fallback`.
std::string text_of(const Json& object, const char* key, const std::string& fallback = "");
/// A whole number from 0 to INT32_MAX.
int32_t natural(const Json& number);
/// A member that is such a number. One that is missing or null is 0.
int32_t count_of(const Json& object, const char* key);
std::string type_of(const Json& stage);
/// The stages that a stage consists of: none for null, and for a Sequence those in its `list`.
std::vector<const Json*> stages_of(const Json& stage, const char* list);

}  // namespace rt::text
