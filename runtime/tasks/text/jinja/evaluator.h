// Runs a template as transformers' Jinja environment does.
#pragma once

#include "runtime/tasks/text/jinja/syntax.h"

namespace rt::text::jinja {

/// The keys of `variables` must be strings. Throws Fault or Rejection. Any number of threads may
/// run one tree.
Text render(const Node& root, const Dict& variables, Meter meter);

}  // namespace rt::text::jinja
