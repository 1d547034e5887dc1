#pragma once

#include <string>

#include "converter/samples/signals.h"

namespace rt::converter {

/// A short text to measure an encoder on, put together from a stock of questions and passages in a
/// few languages. With `pairs`, most are a question, a tab, and a passage that may answer it.
std::string example_text(bool pairs, Random& random);

}  // namespace rt::converter
