#include "runtime/tool/export/export.h"

#include <cstdio>
#include <functional>
#include <stdexcept>

#include "rt/model.h"
#include "rt/version.h"
#include "runtime/files/download.h"
#include "runtime/files/printable.h"
#include "runtime/tool/embed/memory.h"
#include "runtime/tool/export/bundle.h"
#include "runtime/tool/export/names.h"
#include "runtime/tool/export/sources.h"

namespace rt::tool {
namespace {

using Values = std::map<std::string, std::string>;

/// Replaces each @key@.
std::string filled(std::string_view pattern, const Values& values) {
  std::string text(pattern);
  for (const auto& [key, value] : values) {
    const std::string mark = "@" + key + "@";
    for (size_t at = 0; (at = text.find(mark, at)) != std::string::npos; at += value.size()) {
      text.replace(at, mark.size(), value);
    }
  }
  return text;
}

/// Lines from which the preprocessor takes those for the family of kernel sets that it can build.
std::string for_each_family(const std::function<std::string(const embed::Family&)>& lines) {
  std::string text;
  for (const embed::Family& family : embed::planned_families()) {
    if (family.condition.empty()) {
      text += "#else";
    } else {
      text.append(text.empty() ? "#if " : "#elif ").append(family.condition);
    }
    text.append("\n").append(lines(family));
  }
  return text + "#endif";
}

Model open(const std::string& file) {
  io::refuse_failed_download(file);
  Result<Model> model = Model::open(file.c_str());
  if (!model.ok()) throw std::runtime_error(model.status().message());
  return std::move(*model);
}

std::string define_memory(const Model& model, const std::string& name,
                          const embed::Family& family) {
  std::string text;
  for (const bool keep_inputs : {true, false}) {
    const embed::Memory memory =
        embed::memory_of(model.bytes(), family, {.keep_inputs = keep_inputs, .for_c = true});
    if (memory.on_32_bits == 0) {
      throw std::runtime_error("'" + name + "' is too large for a 32-bit processor; convert it " +
                               "with smaller bounds");
    }
    text += "#define " + upper_case(name) + (keep_inputs ? "" : "_TIGHT") + "_MEMORY_BYTES " +
            memory.expression() + "\n";
  }
  return text;
}

std::string elements_of(std::span<const std::byte> bytes) {
  constexpr size_t kInLine = 12;
  std::string text;
  for (size_t i = 0; i < bytes.size(); ++i) {
    text.append(i % kInLine == 0 ? "\n    B{" : " B{");
    text.append(std::to_string(static_cast<int>(bytes[i]))).append("},");
  }
  return text;
}

Values values_of(const Model& model, const std::string& name) {
  const auto memory = [&](const embed::Family& family) {
    return define_memory(model, name, family);
  };
  return {{"name", name},
          {"NAME", upper_case(name)},
          {"size", std::to_string(model.bytes().size())},
          {"elements", elements_of(model.bytes())},
          {"memory", for_each_family(memory)}};
}

/// A template whose path has "@name@" is written for each model, and the others for the first.
void add_templates(const Values& values, bool first, Folder& folder) {
  constexpr std::string_view kPrefix = "template/", kSuffix = ".in";
  for (const auto& [path, text] : bundle()) {
    if (!path.starts_with(kPrefix)) continue;
    if (!first && path.find("@name@") == std::string_view::npos) continue;
    const size_t length = path.size() - kPrefix.size() - kSuffix.size();
    folder[filled(path.substr(kPrefix.size(), length), values)] = filled(text, values);
  }
}

}  // namespace

void export_sources(const ExportOptions& options) {
  const std::vector<std::string> names = name_models(options.models, options.names);
  std::vector<Model> models;
  models.reserve(names.size());
  for (const std::string& file : options.models) models.push_back(open(file));

  embed::Needs all_needs;
  const auto needs = [&](const embed::Family& family) {
    embed::Needs own;
    for (const Model& model : models) own.merge(embed::needs_of(model.bytes(), family));
    all_needs.insert(own.begin(), own.end());
    return embed::define_needs(own);
  };
  const auto sets = [](const embed::Family& family) {
    return "#define RT_SETS \"" + flat_name("kernels/" + std::string(family.folder) + "/sets.h") +
           "\"\n";
  };
  const Values shared = {
      {"version", version()}, {"needs", for_each_family(needs)}, {"sets", for_each_family(sets)}};

  Folder folder;
  add_sources(all_needs, folder);
  std::string headers;
  for (size_t i = 0; i < models.size(); ++i) {
    Values values = values_of(models[i], names[i]);
    values.insert(shared.begin(), shared.end());
    add_templates(values, i == 0, folder);
    headers += (i == 0 ? "" : ", ") + names[i] + ".h";
  }
  write_folder(folder, options.folder);
  std::printf("Wrote %s. Include %s; README.md there has the steps for each build system.\n",
              io::printable(options.folder).c_str(), headers.c_str());
}

}  // namespace rt::tool
