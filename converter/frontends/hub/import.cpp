#include "converter/frontends/hub/import.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "converter/error.h"
#include "converter/frontends/hub/architectures.h"
#include "converter/frontends/hub/checkpoint.h"
#include "converter/frontends/hub/settings.h"
#include "converter/lower/elementwise.h"

namespace rt::converter::hub {
namespace {

Architecture find_architecture(const Folder& folder, const Config& config) {
  const std::string type = config["model_type"].text("");
  const std::vector<Json> classes = config["architectures"].items();
  const std::string name = classes.empty() ? "" : classes.front().text();
  std::vector<Architecture> all = decoders();
  std::ranges::move(encoders(), std::back_inserter(all));
  std::ranges::move(encoder_decoders(), std::back_inserter(all));
  std::vector<std::string_view> types;
  std::vector<std::string_view> siblings;
  for (const Architecture& architecture : all) {
    if (types.empty() || types.back() != architecture.model_type) {
      types.push_back(architecture.model_type);
    }
    if (architecture.model_type != type) continue;
    if (name.empty() || architecture.class_name == name) return architecture;
    siblings.emplace_back(architecture.class_name);
  }
  std::string remedy =
      "export the model with torch.export or torch.onnx.export (see docs/exporting.md), and "
      "convert that file";
  for (const char* file : {"onnx/model.onnx", "model.onnx"}) {
    if (folder.has(file))
      remedy = fmt::format("convert its export, {}", (folder.path() / file).string());
  }
  fail("{} holds {}model of type '{}', but a hub folder can only be one of {}; {}",
       folder.path().string(), name.empty() ? "a " : "a " + name + " ", type,
       fmt::join(siblings.empty() ? types : siblings, ", "), remedy);
}

/// Phi-3's folders carry a copy of the code that transformers has since taken in.
bool names_own_code(const Config& config) {
  const Json classes = config["auto_map"];
  if (!classes || classes.dump() == "{}") return false;
  return config["model_type"].text() != "phi3" ||
         !classes["AutoModelForCausalLM"].text("").ends_with("modeling_phi3.Phi3ForCausalLM");
}

}  // namespace

Value activate(Value x, const Json& name, const std::string& fallback) {
  const std::string function = name.text(fallback);
  if (function == "silu" || function == "swish") return unary(UnaryFunction::Silu, x);
  if (function == "gelu") return unary(UnaryFunction::Gelu, x);
  if (function == "gelu_new" || function == "gelu_fast" || function == "gelu_pytorch_tanh") {
    return unary(UnaryFunction::GeluTanh, x);
  }
  if (function == "relu") return lower::relu(x);
  name.refuse("silu, swish, gelu, gelu_new, gelu_fast, gelu_pytorch_tanh or relu");
}

bool may_be_model(const std::filesystem::path& path, std::string_view start) {
  return is_listed(path / "config.json") || is_safetensors(start);
}

void import(const std::filesystem::path& path, const InputOptions& options, Graph& graph) {
  if (!std::filesystem::is_directory(path)) {
    fail("{} holds weights alone; give the folder that has it and config.json", path.string());
  }
  const Folder folder(path);
  const Config config(folder.json("config.json"));
  const Architecture architecture = find_architecture(folder, config);
  if (config["quantization_config"]) {
    fail("{} is already quantized; give the model in float, and convert will quantize it",
         path.string());
  }
  if (names_own_code(config)) {
    config["auto_map"].refuse("{}",
                              "it names code of the model's own: export that with torch.export, or "
                              "remove the key to get the architecture of transformers");
  }
  require_usual(config, {{"per_layer_config", "{}"},
                         {"pruned_heads", "{}"},
                         {"transformers_weights", R"("model.safetensors")",
                          "give the weights that name, and remove the key"}});
  Checkpoint weights(folder, "", graph);
  architecture.build({folder, config, weights, options}, graph);
  config.require_all_read();
  weights.require_all_used();
}

}  // namespace rt::converter::hub
