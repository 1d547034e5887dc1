#include "converter/report/page.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "converter/report/arena_map.h"
#include "converter/report/figures.h"
#include "converter/report/html.h"
#include "converter/report/layers.h"
#include "converter/report/style.h"

namespace rt::converter::report {
namespace {

Html card(std::string_view label, std::string_view figure, std::string_view note,
          bool alarming = false) {
  return html("<div><dt>{}</dt><dd{}>{}</dd><dd><small>{}</small></dd></div>\n", label,
              alarming ? html(" class='alarm'") : Html(), figure, note);
}

Html headline(const Model& model, const Outcome& outcome) {
  Html cards =
      card("File", in_bytes(model.bytes().size()), counted(model.operator_count(), "step"));
  cards += card("Arena", in_bytes(model.arena_bytes()),
                "lower bound " + in_bytes(model.arena_lower_bound_bytes()));
  if (const Work work(model); work.all > 0) {
    cards +=
        card("In int8", percent(work.int8_share()),
             fmt::format("of {} multiply-adds{}", in_thousands(static_cast<uint64_t>(work.all)),
                         work.cached_attention > 0 ? " outside attention" : ""));
  }
  if (!outcome.outputs.empty()) {
    const OutputOutcome worst = std::ranges::max(outcome.outputs, {}, relative_error);
    cards += card("Greatest error", percent(relative_error(worst)), "of the default bound",
                  misses_bound(worst, outcome));
    cards += card("More precision",
                  std::to_string(std::ranges::count_if(outcome.layers, &LayerOutcome::raised)),
                  fmt::format("of {}, for {} more time", counted(outcome.layers.size(), "layer"),
                              percent(added_time_share(outcome))));
  }
  return html("<dl>{}</dl>\n", cards);
}

Html output_table(const Outcome& outcome) {
  if (outcome.outputs.empty()) {
    return html(
        "<section><h2>Outputs</h2><p>No error was measured, since no layer was quantized."
        "</p></section>\n");
  }
  const double most =
      std::max(outcome.allowance.value_or(1),
               relative_error(std::ranges::max(outcome.outputs, {}, relative_error)));
  Html rows;
  for (const OutputOutcome& output : outcome.outputs) {
    const char* colour = misses_bound(output, outcome) ? "bad"
                         : outcome.allowance           ? "good"
                                                       : "other";
    rows += html("<tr><td class='name'>{}</td><td class='figure wide'>{}{}</td><td>{}</td></tr>\n",
                 name_of(output.name), describe_error(output, outcome.allowance),
                 bar(relative_error(output), most, colour), describe_further_figures(output));
  }
  return html(
      "<section><h2>Outputs</h2><p>The converted model against the source model, on {}.</p>"
      "<table id='outputs'><thead><tr><th>Output</th><th>Error</th><th>Other figures</th></tr>"
      "</thead><tbody>\n{}</tbody></table></section>\n",
      outcome.samples, rows);
}

/// The steps that multiply, by operator and precision.
Html work_table(const Model& model) {
  struct Total {
    size_t steps = 0;
    uint64_t multiply_adds = 0;
  };
  std::map<std::pair<std::string_view, std::string_view>, Total> totals;
  uint64_t most = 0;
  for (size_t i = 0; i < model.operator_count(); ++i) {
    const OperatorInfo info = model.operator_info(i);
    if (info.multiply_adds == 0) continue;
    Total& total = totals[{info.type, info.precision}];
    ++total.steps;
    total.multiply_adds += info.multiply_adds;
    most = std::max(most, total.multiply_adds);
  }
  if (totals.empty()) return {};
  Html rows;
  for (const auto& [kind, total] : totals) {
    const auto& [type, precision] = kind;
    const char* colour = precision == "int8" ? "static" : "float";
    rows += html("<tr><td>{}</td><td class='figure wide'>{}{}</td><td>{}</td><td>{}</td></tr>\n",
                 type, in_thousands(total.multiply_adds),
                 bar(static_cast<double>(total.multiply_adds), static_cast<double>(most), colour),
                 key(colour, precision), total.steps);
  }
  const std::string attention = fmt::format(
      " Attention grows with the text, and is counted here with all {} tokens in the cache.",
      model.context());
  return html(
      "<section><h2>Work</h2><p>Of one run with every dimension at its maximum.{}</p>"
      "<table id='work'><thead><tr><th>Operator</th><th>Multiply-adds</th><th>Precision</th>"
      "<th>Steps</th></tr></thead><tbody>\n{}</tbody></table></section>\n",
      model.context() != 0 ? attention : "", rows);
}

}  // namespace

std::string page(std::string_view title, const Conversion& conversion, const Model& model) {
  const Outcome& outcome = conversion.outcome;
  return html(R"(<!DOCTYPE html>
<html lang='en'><head><meta charset='utf-8'>
<meta http-equiv='Content-Security-Policy' content="default-src 'none'; style-src 'unsafe-inline'">
<meta name='viewport' content='width=device-width, initial-scale=1'>
<title>{0}: conversion report</title>
<style>{1}</style></head>
<body><header><p>librt conversion report</p><h1>{0}</h1></header>
{2}{3}{4}{5}{6}{7}</body></html>
)",
              name_of(title), Html{kStyle}, headline(model, outcome), output_table(outcome),
              layer_charts(outcome.layers), work_table(model), arena_map(*conversion.graph),
              layer_table(outcome.layers))
      .markup;
}

}  // namespace rt::converter::report
