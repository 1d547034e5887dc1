#include "converter/frontends/hub/metadata.h"

#include <fmt/format.h>

#include <set>

namespace rt::converter::hub {
namespace {

/// Files take the place of the templates in tokenizer_config.json.
std::string named_template(const Folder& folder, const std::string& name) {
  if (folder.has("chat_template.jinja")) {
    const std::string file =
        name == "default" ? "chat_template.jinja" : "additional_chat_templates/" + name + ".jinja";
    return folder.has(file) ? folder.text(file) : "";
  }
  for (const Json& entry : folder.optional_json("tokenizer_config.json")["chat_template"].items()) {
    if (entry.is_text()) return name == "default" ? entry.text() : "";
    if (entry["name"].text() == name) return entry["template"].text();
  }
  return {};
}

/// Jinja drops the newline that ends a template, and so must a block that holds one.
std::string_view as_block(std::string_view jinja) {
  if (jinja.ends_with('\n')) jinja.remove_suffix(1);
  if (jinja.ends_with('\r')) jinja.remove_suffix(1);
  return jinja;
}

}  // namespace

std::string read_chat_template(const Folder& folder) {
  std::string plain = named_template(folder, "default");
  const std::string with_tools = named_template(folder, "tool_use");
  if (plain.empty() || with_tools.empty()) return plain;
  return fmt::format("{{% if tools is none %}}\n{}{{%+ else %}}\n{}{{%+ endif %}}", as_block(plain),
                     as_block(with_tools));
}

std::string read_end_ids(const Folder& folder) {
  const Json given = folder.optional_json("generation_config.json")["eos_token_id"];
  std::set<int64_t> ids;
  for (const Json& id : given.or_else(folder.json("config.json")["eos_token_id"]).items()) {
    if (id.number() >= 0) ids.insert(id.natural());
  }
  return fmt::format("{}", fmt::join(ids, ","));
}

}  // namespace rt::converter::hub
