// What a program needs in order to chat with a hub model.
#pragma once

#include <string>

#include "converter/frontends/hub/folder.h"

namespace rt::converter::hub {

/// The Jinja text, or nothing. If the folder has a second template for tools, it holds both.
std::string read_chat_template(const Folder& folder);

/// The ids that end a generated text, with commas between them.
std::string read_end_ids(const Folder& folder);

}  // namespace rt::converter::hub
