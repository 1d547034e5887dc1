#include "converter/frontends/hub/task_settings.h"

#include <fmt/format.h>

#include <algorithm>

#include "converter/frontends/reads.h"
#include "runtime/tasks/text/encoder_keys.h"

namespace rt::converter::hub {
namespace {

constexpr char kSentenceModel[] = "config_sentence_transformers.json";

/// As the text classification pipeline of transformers chooses it.
const char* class_function(const Config& config) {
  const Json given = config["problem_type"];
  const std::string problem = given.text("single_label_classification");
  if (problem == "regression") return "none";
  if (problem == "multi_label_classification") return "sigmoid";
  if (problem != "single_label_classification") {
    given.refuse("regression, single_label_classification or multi_label_classification");
  }
  return count_classes(config) == 1 ? "sigmoid" : "softmax";
}

/// Each release of sentence-transformers has kept it in another place.
const char* rank_function(const Folder& folder, const Config& config) {
  const Json given = folder.optional_json(kSentenceModel)["activation_fn"]
                         .or_else(config["sentence_transformers"]["activation_fn"])
                         .or_else(config["sbert_ce_default_activation_function"]);
  const std::string path = given.text("torch.nn.Sigmoid");
  if (path.ends_with(".Sigmoid")) return "sigmoid";
  if (path.ends_with(".Identity")) return "none";
  if (path.ends_with(".Tanh")) return "tanh";
  given.refuse("torch.nn.Sigmoid, torch.nn.Tanh or torch.nn.Identity");
}

void store_prompts(const Json& model, Graph& graph) {
  const Json prompts = model["prompts"];
  if (prompts) {
    for (const auto& [name, prompt] : prompts.members()) {
      graph.metadata[text::kPromptKeyStart + name] = prompt.text("");
    }
  }
  if (const Json name = model["default_prompt_name"]) {
    if (!prompts.has(name.text())) name.refuse("one of the names in 'prompts'");
    graph.metadata[text::kDefaultPromptKey] = prompts[name.text()].text("");
  }
}

bool gives_segments(const Json& tokenizer) {
  if (const Json names = tokenizer["model_input_names"]) {
    return std::ranges::any_of(names.items(),
                               [](const Json& name) { return name.text() == "token_type_ids"; });
  }
  return tokenizer["tokenizer_class"].text("") != "TokenizersBackend";
}

}  // namespace

int count_classes(const Config& config) {
  const Json names = config["id2label"];
  if (!names) return config["num_labels"].or_else(config["_num_labels"]).count(2);
  const size_t count = names.members().size();
  if (count == 0) names.refuse("a name for each class");
  return static_cast<int>(count);
}

void store_labels(const Config& config, Graph& graph) {
  const Json names = config["id2label"];
  std::vector<std::string> labels(count_classes(config));
  for (size_t i = 0; i < labels.size(); ++i) {
    const Json name = names[std::to_string(i)];
    labels[i] = !names                    ? fmt::format("LABEL_{}", i)
                : name && !name.is_text() ? name.dump()
                                          : name.text();
    if (labels[i].find_first_of("\r\n") != std::string::npos) name.refuse("a single line");
  }
  graph.metadata["labels"] = fmt::to_string(fmt::join(labels, "\n"));
}

void store_score_functions(const Folder& folder, const Config& config, Graph& graph) {
  graph.metadata[text::kClassFunctionKey] = class_function(config);
  if (count_classes(config) == 1) {
    graph.metadata[text::kRankFunctionKey] = rank_function(folder, config);
  }
}

void store_text_settings(const Folder& folder, Graph& graph) {
  const Json model = folder.optional_json(kSentenceModel);
  store_prompts(model, graph);
  if (const Json similarity = model["similarity_fn_name"]) {
    const std::string name = similarity.text() == "dot_product" ? "dot" : similarity.text();
    if (!Inert{"cosine dot euclidean manhattan"}.contains(name)) {
      similarity.refuse("cosine, dot, euclidean or manhattan");
    }
    graph.metadata[text::kSimilarityKey] = name;
  }

  const Json tokenizer = folder.optional_json("tokenizer_config.json");
  if (!gives_segments(tokenizer)) graph.metadata[text::kSegmentsKey] = "false";
  const Json mask = tokenizer["mask_token"].or_else(
      folder.optional_json("special_tokens_map.json")["mask_token"]);
  if (mask) graph.metadata[text::kMaskTokenKey] = (mask.is_text() ? mask : mask["content"]).text();
}

}  // namespace rt::converter::hub
