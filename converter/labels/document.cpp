#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "converter/error.h"
#include "converter/frontends/json.h"
#include "converter/labels/formats.h"

namespace rt::converter::labels {
namespace {

constexpr const char* kRemedy = "correct the file, or save one label on each line";

/// YAML's aliases can repeat a node without end, so `budget` counts the nodes down. Every scalar
/// stays text, so that a class called "no" or "007" keeps its name.
nlohmann::json to_json(const YAML::Node& node, int depth, size_t& budget) {
  if (budget-- == 0) throw YAML::Exception(node.Mark(), "its aliases repeat too much");
  if (node.IsScalar()) return node.Scalar();
  // No labels lie deeper than in a list of objects under a key.
  if (node.IsNull() || depth > 2) return nullptr;
  nlohmann::json all = node.IsMap() ? nlohmann::json::object() : nlohmann::json::array();
  for (const auto& entry : node) {
    if (node.IsSequence()) {
      all.push_back(to_json(entry, depth + 1, budget));
    } else if (!all.emplace(entry.first.Scalar(), to_json(entry.second, depth + 1, budget))
                    .second) {
      throw YAML::Exception(entry.first.Mark(), "a key is given twice");
    }
  }
  return all;
}

Json parse(const std::string& text, const std::string& source) {
  if (nlohmann::json::accept(text)) return Json::parse(text, source, kRemedy);
  try {
    size_t budget = 4 * text.size() + 1;
    return Json::parse(to_json(YAML::Load(text), 0, budget).dump(), source, kRemedy);
  } catch (const YAML::Exception& error) {
    fail("'{}' is neither JSON nor YAML ({} in line {}); {}", source, error.msg,
         error.mark.line + 1, kRemedy);
  } catch (const nlohmann::json::exception&) {
    fail("'{}' has an escape that is no character; {}", source, kRemedy);
  }
}

/// The first of the keys that an object has.
Json first_of(const Json& object, std::initializer_list<const char*> keys) {
  const auto* const key = std::ranges::find_if(keys, [&](const char* k) { return object.has(k); });
  return object[key == keys.end() ? *keys.begin() : *key];
}

std::optional<int64_t> index_of(const Json& value) {
  if (value.is_integer()) return value.integer();
  return value.is_text() ? as_integer(value.text()) : std::nullopt;
}

std::string name_of(const Json& value) {
  if (value.is_integer()) return value.dump();
  if (value.is_object()) return first_of(value, {"display_name", "name", "label"}).text();
  // Keras has ["n01440764", "tench"].
  if (value.is_list() && value.list().size() == 2) return value.list()[1].text();
  return value.text();
}

std::vector<Label> from_list(const Json& list) {
  std::vector<Label> labels;
  for (const Json& item : list.list()) {
    Label label = {std::ssize(labels), name_of(item)};
    if (item.is_list()) label.index = index_of(item.list()[0]).value_or(label.index);
    if (item.is_object()) {
      label.index = index_of(first_of(item, {"index", "id"})).value_or(label.index);
    }
    labels.push_back(std::move(label));
  }
  return labels;
}

/// From indices to names, or the other way round.
std::vector<Label> from_map(const Json& map, bool keys_are_names, const std::string& source) {
  const auto members = map.members();
  const auto is_index = [](const auto& member) { return as_integer(member.first).has_value(); };
  // Folders of images may be named by numbers, which PyTorch's class_to_idx then maps to indices.
  const auto has_number = [](const auto& member) { return member.second.is_integer(); };
  const bool by_index = !keys_are_names && std::ranges::all_of(members, is_index) &&
                        !std::ranges::all_of(members, has_number);
  const auto stray = std::ranges::find_if(
      members, [&](const auto& member) { return !is_index(member) && !index_of(member.second); });
  if (stray != members.end()) {
    fail(
        "'{}' has the key '{}', which is neither an index nor a name with an index; put only the "
        "labels under 'names' or 'id2label', or save one on each line",
        source, stray->first);
  }
  std::vector<Label> labels;
  for (const auto& [key, value] : members) {
    if (!by_index && !index_of(value)) value.refuse("an index, since other keys are names");
    labels.push_back(by_index ? Label{*as_integer(key), name_of(value)}
                              : Label{*index_of(value), key});
  }
  return labels;
}

}  // namespace

bool looks_like_document(const std::string& text) {
  if (text.starts_with("names:") || text.find("\nnames:") != std::string::npos) return true;
  // A plain list may start with "[background]", or with a bracket on a line of its own.
  const std::string_view all = trimmed(text);
  if (all.starts_with('[')) return trimmed(all.substr(1)).find_first_of("\"'[{") == 0;
  return all.starts_with('{') && trimmed(all.substr(1)).find_first_of("\"'0123456789") == 0;
}

std::vector<Label> from_document(const std::string& text, const std::string& source) {
  Json labels = parse(text, source);
  bool keys_are_names = false;
  for (const std::string_view key : {"id2label", "names", "labels", "classes", "class_names",
                                     "label_names", "categories", "label2id", "class_to_idx"}) {
    if (!labels.is_object()) break;
    if (const Json inner = labels[std::string(key)]; inner.is_list() || inner.is_object()) {
      labels = inner;
      keys_are_names = key == "label2id" || key == "class_to_idx";
      break;
    }
  }
  if (labels.is_list()) return from_list(labels);
  if (!labels.is_object()) labels.refuse("a list or a map of labels");
  return from_map(labels, keys_are_names, source);
}

}  // namespace rt::converter::labels
