#pragma once

#include "rt/model.h"
#include "rt/session.h"

namespace rt::tool {

/// Prints the type and shape of each output, and the best classes of one that is a row of scores.
void print_results(const Model& model, const Session& session);

}  // namespace rt::tool
