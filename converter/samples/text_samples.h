#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "converter/samples/samples.h"

namespace rt::converter {

/// The samples in text files, by the graph's own tokenizer. For an encoder each line is a text, and
/// a tab parts the two of a pair. A decoder reads a file as running text. Whatever is too long for
/// one run makes several samples. Of very many, it takes some from all over, and warns.
std::unique_ptr<Samples> open_text_samples(const std::vector<std::filesystem::path>& files,
                                           const Graph& graph);

}  // namespace rt::converter
