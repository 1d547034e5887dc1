// What a hub folder says about its tokenizer outside tokenizer.json.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "converter/frontends/hub/folder.h"

namespace rt::converter {

/// The classes of transformers that build their own stages. With any other, the file's are used.
enum class TokenizerClass : uint8_t { Other, Bert, Mpnet, Gpt2, Roberta, Qwen2, Llama };

/// An added token, with the defaults of the `tokenizers` package.
struct ListedToken {
  std::string content;
  /// Negative if it is not stated.
  int64_t id = -1;
  bool special = false, normalized = false, single_word = false, lstrip = false, rstrip = false;
};

struct TokenizerSettings {
  explicit TokenizerSettings(const hub::Folder& folder);

  /// tokenizer_config.json.
  Json config;
  TokenizerClass kind = TokenizerClass::Other;
  /// By names such as "bos_token".
  std::map<std::string, std::string> named;
  /// Those with ids in the order of these, and then the special tokens, which may repeat them.
  std::vector<ListedToken> added;
};

}  // namespace rt::converter
