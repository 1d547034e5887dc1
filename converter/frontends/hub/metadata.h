// What a program needs in order to go between text and a hub model's tokens.
#pragma once

#include <map>
#include <string>

#include "converter/frontends/hub/folder.h"

namespace rt::converter::hub {

/// The text of tokenizer.json, or nothing. Refuses one that the folder's other files overrule.
std::string read_tokenizer(const Folder& folder);

/// The Jinja text, or nothing.
std::string read_chat_template(const Folder& folder);

/// "bos_token", "eos_token" and "eos_token_ids". Those that the folder lacks are empty.
std::map<std::string, std::string> read_special_tokens(const Folder& folder);

}  // namespace rt::converter::hub
