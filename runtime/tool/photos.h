// `rt run` on a photo, or on a folder of them. Failures throw std::runtime_error.
#pragma once

#include <string>
#include <vector>

#include "rt/model.h"
#include "rt/session.h"
#include "runtime/tool/commands.h"

namespace rt::tool {

/// Whether the path is a photo or a folder.
bool holds_photos(const std::string& path);

/// One of the given flags that need a photo and a task, or null.
const char* answer_flag(const Options& options);

/// `files` has a path for each input, of which at least one holds photos. A photo of a folder that
/// cannot be read is reported, and fails the command once the others are done.
void run_on_photos(const Model& model, Session& session, const std::vector<std::string>& files,
                   const Options& options);

}  // namespace rt::tool
