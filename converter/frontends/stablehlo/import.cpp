#include "converter/frontends/stablehlo/import.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "converter/error.h"
#include "converter/frontends/inputs.h"
#include "converter/frontends/stablehlo/literals.h"
#include "converter/frontends/stablehlo/operators.h"
#include "converter/frontends/stablehlo/scanner.h"
#include "converter/frontends/unsupported.h"
#include "runtime/platform/platform.h"

namespace rt::converter::stablehlo {
namespace {

constexpr std::string_view kBytecode = "ML\xEFR";

/// Among the functions that @main can reach.
UnsupportedUses find_unsupported(const Module& module) {
  UnsupportedUses uses;
  std::set<std::string_view> seen = {"main"};
  std::vector<std::pair<std::string_view, const Region*>> regions = {
      {"main", &module.functions.at("main").body}};
  for (size_t i = 0; i < regions.size(); ++i) {
    const auto [function, region] = regions[i];
    for (const Operation& op : region->operations) {
      if (op.name != "return" && find_operator(operator_name(op)) == nullptr) {
        uses[operator_name(op)].push_back(node_name(function, op));
      }
      for (const Region& inner : op.regions) regions.emplace_back(function, &inner);
      const Attribute* callee = op.attributes.find(op.name == "call" ? "callee" : "decomposition");
      if (callee == nullptr || composite_operator(op) != nullptr) continue;
      const auto entry = module.functions.find(callee->text);
      if (entry != module.functions.end() && seen.insert(entry->first).second) {
        regions.emplace_back(entry->first, &entry->second.body);
      }
    }
  }
  return uses;
}

/// JAX names symbolic sizes only in the messages of its assertions: "args[0].shape = (b, 4)". This
/// gives "b, 4" under the key "0".
std::map<std::string_view, std::string_view> asserted_shapes(const Region& main) {
  constexpr std::string_view kBefore = "args[";
  constexpr std::string_view kAfter = "].shape = (";
  std::map<std::string_view, std::string_view> shapes;
  for (const Operation& op : main.operations) {
    const Attribute* message = op.attributes.find("error_message");
    std::string_view rest = message != nullptr ? message->text : "";
    for (size_t end = 0; (end = rest.find(kAfter)) != std::string_view::npos;) {
      const std::string_view head = rest.substr(0, end);
      rest.remove_prefix(end + kAfter.size());
      if (const size_t start = head.rfind(kBefore); start != std::string_view::npos) {
        shapes.try_emplace(head.substr(start + kBefore.size()), rest.substr(0, rest.find(kBefore)));
      }
    }
  }
  return shapes;
}

/// Empty unless that axis of the list is a plain name.
std::string size_name(std::string_view sizes, size_t axis) {
  for (size_t i = 0; i < axis; ++i) {
    const size_t comma = sizes.find(", ");
    if (comma == std::string_view::npos) return {};
    sizes.remove_prefix(comma + 2);
  }
  const std::string_view name = sizes.substr(0, sizes.find_first_of(",)"));
  const auto plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return std::ranges::all_of(name, plain) ? std::string(name) : "";
}

std::vector<DeclaredInput> declared_inputs(const Region& main) {
  const std::map<std::string_view, std::string_view> asserted = asserted_shapes(main);
  std::map<std::string_view, size_t> uses;
  for (const Argument& argument : main.arguments) ++uses[argument.label];
  std::vector<DeclaredInput> inputs;
  for (const Argument& argument : main.arguments) {
    const std::string index = std::to_string(inputs.size());
    const std::string_view sizes = asserted.contains(index) ? asserted.at(index) : "";
    std::vector<DeclaredAxis> shape;
    shape.reserve(argument.type.shape.size());
    for (const int64_t size : argument.type.shape) {
      shape.push_back(size == TensorType::kFree
                          ? DeclaredAxis{.name = size_name(sizes, shape.size())}
                          : DeclaredAxis{.size = size});
    }
    const bool named = !argument.label.empty() && uses[argument.label] == 1;
    inputs.push_back(
        {named ? std::string(argument.label) : "arg" + index, dtype_of(argument.type), shape});
  }
  return inputs;
}

std::string output_name(const Function& main, size_t index) {
  const std::vector<Attribute>& all = main.result_attributes;
  const Attribute* info = index < all.size() ? all[index].find("jax.result_info") : nullptr;
  return info != nullptr && !info->text.empty() ? std::string(info->text)
                                                : fmt::format("output{}", index);
}

void lower_module(const Module& module, const InputOptions& options, Graph& graph) {
  if (!module.functions.contains("main")) {
    fail(
        "the module has no function @main; give that name to the one to convert, or if the file is "
        "cut off, download it again");
  }
  if (const UnsupportedUses uses = find_unsupported(module); !uses.empty()) {
    throw Error(describe_unsupported(uses));
  }
  const Function& main = module.functions.at("main");
  Ports ports(graph, options);
  const std::vector<Value> inputs = ports.declare_inputs(declared_inputs(main.body));
  const Tensors results =
      Inliner(module, graph).run_function("main", {inputs.begin(), inputs.end()});
  const std::vector<TensorType>& types = main.body.operations.back().types;
  if (types.size() != results.size()) fail("@main must return a type for each value");
  std::vector<DeclaredOutput> outputs;
  outputs.reserve(results.size());
  for (size_t i = 0; i < results.size(); ++i) {
    outputs.push_back({output_name(main, i), results[i].whole(), dtype_of(types[i])});
  }
  ports.declare_outputs(outputs);
}

}  // namespace

bool may_be_model(std::string_view start) {
  Scanner in(start);
  in.accept("\xEF\xBB\xBF");
  const bool only_comments = in.at_end() && start.find("//") != std::string_view::npos;
  const bool alias =
      in.peek() == '#' && start.find(" = ") < start.find('\n', in.position() - start.data());
  return start.starts_with(kBytecode) || only_comments || alias || in.sees("module") ||
         in.sees("func.func") || in.sees("\"builtin.module\"") || in.sees("\"func.func\"");
}

void import(const std::filesystem::path& path, const InputOptions& options, Graph& graph) {
  const std::span<const std::byte> bytes = unwrap(platform::map_file(path.c_str()));
  const auto unmap = [](const std::span<const std::byte>* file) { platform::unmap_file(*file); };
  const std::unique_ptr<const std::span<const std::byte>, decltype(unmap)> mapping(&bytes, unmap);
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (text.starts_with(kBytecode)) {
    fail(
        "{} is MLIR bytecode, and only text is read; save Exported.mlir_module() in JAX, or "
        "module.operation.get_asm(), or run `stablehlo-translate --deserialize` on it",
        path.string());
  }
  lower_module(parse(text), options, graph);
}

}  // namespace rt::converter::stablehlo
