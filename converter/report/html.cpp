#include "converter/report/html.h"

#include <algorithm>
#include <cmath>

#include "converter/report/figures.h"
#include "runtime/files/printable.h"

namespace rt::converter::report {

std::string escape(std::string_view text) {
  std::string result;
  for (const char c : io::printable(text)) {
    switch (c) {
      case '&': result += "&amp;"; break;
      case '<': result += "&lt;"; break;
      case '>': result += "&gt;"; break;
      case '"': result += "&quot;"; break;
      case '\'': result += "&#39;"; break;
      default: result += c;
    }
  }
  return result;
}

Html name_of(std::string_view name) { return html("{}", short_name(name, 240)); }

Html bar(double value, double most, std::string_view colour) {
  const bool finite = std::isfinite(value);
  const double share = !finite ? 1 : most > 0 ? std::clamp(value / most, 0.0, 1.0) : 0;
  return html("<span class='bar'><i class='{}' style='width:{:.1f}%'></i></span>",
              finite ? colour : "bad", 100 * share);
}

Html key(std::string_view colour, std::string_view meaning) {
  return html("<span class='key'><i class='{}'></i>{}</span>", colour, meaning);
}

}  // namespace rt::converter::report
