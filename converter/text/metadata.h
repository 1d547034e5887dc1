// The tokenizer, the chat template and the special tokens that go into a file.
#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace rt::converter {

class Graph;

/// The keys of the metadata.
inline constexpr const char* kTokenizerKey = "tokenizer.json";
inline constexpr const char* kChatTemplateKey = "chat_template";

/// The text of the file that --tokenizer names. Refuses what is no tokenizer.json.
std::string read_tokenizer(const std::filesystem::path& file);

/// Stores what the user has `given`, where an empty text leaves its key out, and takes the rest
/// from the `model` if that is a hub folder. It then loads the tokenizer and the template with the
/// device's own code, and refuses what would fail or be misread there.
void add_text_metadata(const std::filesystem::path& model, std::map<std::string, std::string> given,
                       Graph& graph);

}  // namespace rt::converter
