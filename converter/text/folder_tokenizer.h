#pragma once

#include <map>
#include <string>

#include "converter/frontends/hub/folder.h"

namespace rt::converter {

/// The tokenizer that transformers makes of a hub folder's files, as the text of a tokenizer.json.
/// That is the folder's own file if no other changes it. Empty if the folder has none, and no
/// vocabulary of a known class either.
std::string read_folder_tokenizer(const hub::Folder& folder);

/// By names such as "bos_token". Those that the folder lacks are empty.
std::map<std::string, std::string> read_special_tokens(const hub::Folder& folder);

}  // namespace rt::converter
