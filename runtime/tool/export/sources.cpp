#include "runtime/tool/export/sources.h"

#include <algorithm>
#include <set>
#include <vector>

#include "runtime/tool/export/bundle.h"

namespace rt::tool {
namespace {

constexpr std::string_view kOperators = "runtime/core/ops/";

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool is_public(std::string_view path) { return path.starts_with("rt/"); }

bool defines_operators(std::string_view path, std::string_view text) {
  return path.starts_with(kOperators) && !path.ends_with("/table.cpp") &&
         contains(text, "\nextern const Operator k");
}

bool defines_one_of(std::string_view text, const embed::Needs& needs) {
  return std::ranges::any_of(needs, [&](std::string_view need) {
    const std::string name = "\nextern const Operator k" + std::string(need);
    return contains(text, name + " ") || contains(text, name + "{");
  });
}

/// For a driver or a helper of operators, which only those need that include its header.
std::string own_header(std::string_view path) {
  if (!path.starts_with(kOperators) && !path.starts_with("kernels/drivers/")) return "";
  const std::string header = std::string(path.substr(0, path.rfind('.'))) + ".h";
  return bundle().contains(header) ? header : "";
}

/// The path that a line includes, or nothing.
std::string_view included_by(std::string_view line) {
  const size_t word = line.find_first_not_of("# ");
  if (!contains(line.substr(0, word), "#") || word == std::string_view::npos ||
      !line.substr(word).starts_with("include")) {
    return {};
  }
  const size_t start = line.find_first_of("\"<") + 1;
  return line.substr(start, line.find_first_of("\">", start) - start);
}

/// Puts a source under the macros that librt's own build gives it.
std::string configured(std::string_view path, const std::string& text) {
  const std::string config = "#include \"rt_config.h\"\n";
  if (path.starts_with("kernels/generic/") || path.starts_with("kernels/scalar/")) {
    return config + "#define RT_ISA scalar\n#define RT_SCALAR_SET\n\n" + text;
  }
  const std::vector<embed::Family> families = embed::planned_families();
  const auto family = std::ranges::find_if(families, [&](const embed::Family& each) {
    return path.starts_with("kernels/" + std::string(each.folder) + "/");
  });
  if (family == families.end()) return config + "\n" + text;
  return "#if " + std::string(family->condition) + "\n#define RT_ISA " +
         std::string(family->folder) + "\n" + config + "\n" + text + "\n#endif\n";
}

class Collector {
 public:
  explicit Collector(Folder& folder) : folder_(folder) {}

  bool has(std::string_view path) const { return added_.contains(path); }

  /// Adds a bundled file with all that it includes. False if it was there already.
  bool add(std::string_view wanted) {
    const auto& [path, original] = *bundle().find(wanted);
    if (!added_.insert(path).second) return false;
    std::string text;
    for (std::string_view rest = original; !rest.empty();) {
      const std::string_view line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
      rest.remove_prefix(line.size());
      const std::string_view header = included_by(line);
      const bool bundled = bundle().contains(header);
      if (bundled) add(header);
      text += bundled && !is_public(header) ? "#include \"" + flat_name(header) + "\"\n"
                                            : std::string(line);
    }
    if (is_public(path)) {
      folder_["src/" + std::string(path)] = text;
    } else {
      folder_[std::string(kSourceFolder) + flat_name(path)] =
          "// rt export made this from " + std::string(path) + ", and changed its includes.\n" +
          (path.ends_with(".cpp") ? configured(path, text) : text);
    }
    return true;
  }

 private:
  Folder& folder_;
  std::set<std::string_view> added_;
};

}  // namespace

std::string flat_name(std::string_view path) {
  std::string name = "rt_" + std::string(path);
  std::ranges::replace(name, '/', '_');
  return name;
}

void add_sources(const embed::Needs& needs, Folder& folder) {
  Collector collector(folder);
  for (const embed::Family& family : embed::planned_families()) {
    collector.add("kernels/" + std::string(family.folder) + "/sets.h");
  }
  for (bool grew = true; grew;) {
    grew = false;
    for (const auto& [path, text] : bundle()) {
      if (!path.ends_with(".cpp")) continue;
      const std::string header = own_header(path);
      const bool needed = defines_operators(path, text) ? defines_one_of(text, needs)
                                                        : header.empty() || collector.has(header);
      if (needed && collector.add(path)) grew = true;
    }
  }
}

}  // namespace rt::tool
