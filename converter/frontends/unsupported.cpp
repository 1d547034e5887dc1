#include "converter/frontends/unsupported.h"

#include <fmt/format.h>

namespace rt::converter {

std::string describe_unsupported(const UnsupportedUses& uses) {
  std::string text = "the model uses operators that are not supported:\n";
  for (const auto& [name, nodes] : uses) {
    text += fmt::format("  {}, at node '{}'", name, nodes.front());
    text += nodes.size() > 1 ? fmt::format(" and {} more\n", nodes.size() - 1) : "\n";
  }
  return text + "Export the model without them, or cut it before them and do that part in the app.";
}

}  // namespace rt::converter
