#pragma once

#include <map>
#include <string>

#include "converter/frontends/hub/architectures.h"

namespace rt::converter::hub {

/// What a program needs in order to go between text and tokens, as far as the folder has it:
/// "tokenizer.json", "chat_template", "bos_token", "eos_token" and "eos_token_ids".
std::map<std::string, std::string> read_metadata(const Source& source);

}  // namespace rt::converter::hub
