#include "converter/frontends/hub/metadata.h"

#include <fmt/format.h>

#include <set>

namespace rt::converter::hub {
namespace {

std::string chat_template(const Source& source, const Json& tokenizer) {
  if (const auto file = source.folder / "chat_template.jinja"; is_listed(file)) {
    return read_text(file);
  }
  for (const Json& entry : tokenizer["chat_template"].items()) {
    if (entry.is_text()) return entry.text();
    if (entry["name"].text() == "default") return entry["template"].text();
  }
  return {};
}

std::string end_tokens(const Source& source) {
  std::set<int64_t> ids;
  for (const Json& config : {source.config, read_json(source.folder / "generation_config.json")}) {
    for (const Json& id : config["eos_token_id"].items()) {
      if (id.number() >= 0) ids.insert(id.natural());
    }
  }
  return fmt::format("{}", fmt::join(ids, ","));
}

}  // namespace

std::map<std::string, std::string> read_metadata(const Source& source) {
  const Json tokenizer = read_json(source.folder / "tokenizer_config.json");
  const Json special = read_json(source.folder / "special_tokens_map.json");
  std::map<std::string, std::string> metadata = {
      {"chat_template", chat_template(source, tokenizer)}, {"eos_token_ids", end_tokens(source)}};
  for (const char* key : {"bos_token", "eos_token"}) {
    const Json token = tokenizer[key].or_else(special[key]);
    metadata[key] = token.is_text() ? token.text() : token["content"].text("");
  }
  if (const auto file = source.folder / "tokenizer.json"; is_listed(file)) {
    // Parsed, so that a damaged file is found here and not on the device.
    Json::parse(metadata["tokenizer.json"] = read_text(file), file.string());
  }
  std::erase_if(metadata, [](const auto& entry) { return entry.second.empty(); });
  return metadata;
}

}  // namespace rt::converter::hub
