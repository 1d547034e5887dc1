#include "converter/report/layers.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <vector>

#include "converter/report/figures.h"
#include "converter/report/plot.h"

namespace rt::converter::report {
namespace {

using Layers = std::span<const LayerOutcome>;
using Figure = std::optional<double> LayerOutcome::*;

struct Measure {
  const char* title;
  const char* meaning;
  Figure now;
  /// What it was at the precision that the layer had first, if that is known.
  Figure first = nullptr;
};

constexpr std::array<Measure, 3> kMeasures = {{
    {"Sensitivity",
     "The error of the model's outputs when this layer alone is quantized, as a share of the "
     "default bound. A pale column is what it was before the layer got more precision.",
     &LayerOutcome::sensitivity, &LayerOutcome::first_sensitivity},
    {"Error so far",
     "The relative error of the layer's result in the converted model, with that of all layers "
     "before it. Look for a step up.",
     &LayerOutcome::error},
    {"Weight error", "The relative error of the layer's weights.", &LayerOutcome::weight_error},
}};

constexpr size_t kWorstLayers = 6;

/// Nothing if no layer has the figure.
std::optional<double> greatest_finite(Layers layers, Figure figure) {
  std::optional<double> most;
  for (const LayerOutcome& layer : layers) {
    if (figure == nullptr || !(layer.*figure)) continue;
    const double value = *(layer.*figure);
    most = std::max(most.value_or(0), std::isfinite(value) ? value : 0);
  }
  return most;
}

Html precision_keys(Layers layers) {
  std::map<std::string, size_t> counts;
  for (const LayerOutcome& layer : layers) ++counts[layer.precision];
  Html keys;
  for (const auto& [precision, count] : counts) {
    keys += key(precision, fmt::format("{}: {}", precision, counted(count, "layer")));
  }
  return html("<p class='keys'>{}</p>", keys);
}

Html columns(Layers layers, const Measure& measure, double most) {
  const Plot plot(720, 220, layers.size(), most);
  Html shapes;
  for (size_t i = 0; i < layers.size(); ++i) {
    const LayerOutcome& layer = layers[i];
    Html boxes;
    const auto add = [&](double value, std::string_view colour, std::string_view when) {
      boxes += plot.box(i, i, 0, value, colour,
                        html("{}\n{}, {}", name_of(layer.name), number(value), when));
    };
    if (measure.first != nullptr && layer.*measure.first && layer.raised) {
      add(*(layer.*measure.first), "pale", "before it got more precision");
    }
    if (const std::optional<double> value = layer.*measure.now) {
      add(*value, std::isfinite(*value) ? layer.precision : "bad", describe_precision(layer));
    }
    if (!boxes.markup.empty()) shapes += html("<a href='#layer{}'>{}</a>", i, boxes);
  }
  return plot.draw(shapes, measure.title, "layer", number);
}

Html worst_layers(Layers layers, Figure figure) {
  std::vector<size_t> order;
  for (size_t i = 0; i < layers.size(); ++i) {
    if ((layers[i].*figure).value_or(0) != 0) order.push_back(i);
  }
  std::ranges::stable_sort(order, std::greater(),
                           [&](size_t i) { return nan_as_worst(*(layers[i].*figure)); });
  order.resize(std::min(order.size(), kWorstLayers));
  const double most = greatest_finite(layers, figure).value_or(0);
  Html items;
  for (const size_t i : order) {
    const double value = *(layers[i].*figure);
    items += html(
        "<li><a class='name' href='#layer{0}' title='{1}'><bdi>{1}</bdi></a><b>{2}</b>{3}</li>\n",
        i, name_of(layers[i].name), number(value), bar(value, most, layers[i].precision));
  }
  return html("<ol class='worst'>{}</ol>", items);
}

/// The values that were seen, with the part that the bytes can stand for drawn over them.
Html range_cells(const std::optional<InputRange>& input) {
  if (!input) return html("<td></td><td></td>");
  const double low = std::min(input->seen_min, input->min);
  const double span = std::max(input->seen_max, input->max) - low;
  Html picture;
  if (std::isfinite(span) && span > 0 && input->min <= input->max) {
    picture = html(
        "<span class='bar cut'><i class='kept' "
        "style='margin-left:{:.1f}%;width:{:.1f}%'></i></span>",
        100 * (input->min - low) / span, 100 * (double{input->max} - input->min) / span);
  }
  const Html seen =
      html("<small>seen {} to {}</small>", number(input->seen_min), number(input->seen_max));
  const bool as_seen = input->min == input->seen_min && input->max == input->seen_max;
  return html("<td class='figure'>{} to {}{}{}</td><td class='figure'>{}</td>", number(input->min),
              number(input->max), picture, as_seen ? Html() : seen,
              input->clipped == 0 ? "0" : percent(input->clipped));
}

Html time_cell(const LayerOutcome& layer, double most) {
  if (!layer.time) return html("<td></td>");
  const Html added =
      html("<small>{} {} for its precision</small>", duration(std::abs(layer.added_time)),
           layer.added_time < 0 ? "less" : "more");
  return html("<td class='figure'>{}{}{}</td>", duration(*layer.time),
              bar(*layer.time, most, layer.precision), layer.raised ? added : Html());
}

}  // namespace

Html layer_charts(Layers layers) {
  Html charts;
  for (const Measure& measure : kMeasures) {
    const double most = std::max(greatest_finite(layers, measure.now).value_or(-1),
                                 greatest_finite(layers, measure.first).value_or(-1));
    if (most < 0) continue;
    charts +=
        html("<h3>{}</h3><p>{}</p><div class='chart'>{}{}</div>\n", measure.title, measure.meaning,
             columns(layers, measure, most), worst_layers(layers, measure.now));
  }
  if (charts.markup.empty()) return {};
  return html("<section><h2>Error by layer</h2>{}{}</section>\n", precision_keys(layers), charts);
}

Html layer_table(Layers layers) {
  if (layers.empty()) return {};
  Html head = html("<th>#</th><th>Layer</th><th>Precision, and why</th><th>Multiply-adds</th>");
  const std::optional<double> most_time = greatest_finite(layers, &LayerOutcome::time);
  if (most_time) head += html("<th>Estimated time</th>");
  std::vector<std::pair<Figure, double>> figures;
  for (const Measure& measure : kMeasures) {
    if (const std::optional<double> most = greatest_finite(layers, measure.now)) {
      figures.emplace_back(measure.now, *most);
      head += html("<th>{}</th>", measure.title);
    }
  }
  const bool ranges = std::ranges::any_of(
      layers, [](const LayerOutcome& layer) { return layer.input.has_value(); });
  if (ranges) head += html("<th>Input range</th><th>Clipped</th>");
  const auto most_work =
      static_cast<double>(std::ranges::max(layers, {}, &LayerOutcome::multiply_adds).multiply_adds);

  Html rows;
  for (size_t i = 0; i < layers.size(); ++i) {
    const LayerOutcome& layer = layers[i];
    Html cells = html("<td class='figure'>{}{}</td>", in_thousands(layer.multiply_adds),
                      bar(static_cast<double>(layer.multiply_adds), most_work, "other"));
    if (most_time) cells += time_cell(layer, *most_time);
    for (const auto& [figure, most] : figures) {
      const std::optional<double> value = layer.*figure;
      cells += value ? html("<td class='figure'>{}{}</td>", number(*value),
                            bar(*value, most, layer.precision))
                     : html("<td></td>");
    }
    if (ranges) cells += range_cells(layer.input);
    rows += html(
        "<tr id='layer{0}'><td class='index'>{0}</td><td><span class='name'>{1}</span>"
        "<small>{2}</small></td><td>{3}<small>{4}</small></td>{5}</tr>\n",
        i, name_of(layer.name), layer.type, key(layer.precision, describe_precision(layer)),
        layer.reason, cells);
  }
  return html(
      "<section><h2>Layers</h2><p>Those that have weights, in the order in which they run. Less "
      "headroom leaves the weights more bits, and takes longer on AVX2. Times come from a cost "
      "model of one core of the target, and leave out activation functions.{}</p>"
      "<table id='layers'><thead><tr>{}</tr></thead><tbody>\n{}</tbody></table></section>\n",
      ranges ? " The red part of a range occurs in the samples, and is clipped." : "", head, rows);
}

}  // namespace rt::converter::report
