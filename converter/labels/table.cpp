#include <csv.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <functional>
#include <span>
#include <tuple>

#include "converter/error.h"
#include "converter/labels/formats.h"

namespace rt::converter::labels {
namespace {

using Row = std::vector<std::string>;

constexpr std::string_view kDelimiters = ",;\t|";
/// In lower case, with only their letters. Where a table has several, the first of these counts.
constexpr std::array<std::string_view, 15> kNameHeaders = {
    "displayname", "name",       "classname",  "labelname",   "categoryname",
    "label",       "class",      "category",   "names",       "labels",
    "classes",     "categories", "classnames", "description", "title"};
/// pandas gives its index no header.
constexpr std::array<std::string_view, 14> kIndexHeaders = {
    "index",      "idx", "classindex", "classidx", "labelindex", "classid", "labelid",
    "categoryid", "id",  "label",      "class",    "number",     "no",      ""};

struct Table {
  /// Without the blank ones.
  std::vector<Row> rows = {{}};
  /// Whether its quotes are in order.
  bool valid = false;
};

Table parse(std::string_view text, char delimiter) {
  const auto add_field = [](void* field, size_t size, void* table) {
    static_cast<Table*>(table)->rows.back().emplace_back(
        trimmed({static_cast<const char*>(field), size}));
  };
  const auto end_row = [](int /*terminator*/, void* table) {
    static_cast<Table*>(table)->rows.emplace_back();
  };
  Table table;
  csv_parser parser{};
  csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
  csv_set_delim(&parser, delimiter);
  table.valid =
      csv_parse(&parser, text.data(), text.size(), add_field, end_row, &table) == text.size() &&
      csv_fini(&parser, add_field, end_row, &table) == 0;
  csv_free(&parser);
  for (Row& row : table.rows) {
    while (!row.empty() && row.back().empty()) row.pop_back();
  }
  std::erase(table.rows, Row());
  return table;
}

/// The first column that has one of the `headers`, in their order, and that `suits`.
template <class Predicate>
std::optional<size_t> find_column(Row row, std::span<const std::string_view> headers,
                                  const Predicate& suits) {
  for (std::string& field : row) {
    std::erase_if(field, [](unsigned char c) { return c < 0x80 && std::isalnum(c) == 0; });
    for (char& c : field) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  for (const std::string_view header : headers) {
    const size_t column = std::ranges::find(row, header) - row.begin();
    if (column < row.size() && suits(column)) return column;
  }
  return std::nullopt;
}

bool has_header(const Row& row, std::span<const std::string_view> headers) {
  return find_column(row, headers, [](size_t) { return true; }).has_value();
}

bool holds_integers(std::span<const Row> rows, size_t column) {
  return std::ranges::all_of(
      rows, [&](const Row& row) { return column < row.size() && as_integer(row[column]); });
}

/// The table under the delimiter that gives the most rows several fields.
Table parse_best(std::string_view text) {
  const auto score = [](const Table& table) {
    const auto is_split = [](const Row& row) { return row.size() > 1; };
    const bool headed = std::ranges::any_of(
        table.rows, [&](const Row& row) { return is_split(row) && has_header(row, kNameHeaders); });
    return std::tuple(headed, table.valid, std::ranges::count_if(table.rows, is_split),
                      holds_integers(table.rows, 0));
  };
  std::vector<Table> tables;
  for (const char delimiter : kDelimiters) tables.push_back(parse(text, delimiter));
  return *std::ranges::max_element(tables, {}, score);
}

struct Columns {
  size_t name = 0;
  std::optional<size_t> index;
};

/// Takes the header, and any title above it, off the rows.
Columns find_columns(std::span<const Row>& rows, const std::string& source) {
  const size_t width = std::ranges::max(rows, {}, &Row::size).size();
  const auto first_wide = std::ranges::find_if(
      rows, [&](const Row& row) { return row.size() >= std::min<size_t>(width, 2); });
  const Row& first = *first_wide;
  const std::span<const Row> body(first_wide + 1, rows.end());
  const auto is_numeric = [&](size_t column) { return holds_integers(body, column); };
  const auto is_integer = [](const std::string& field) { return as_integer(field).has_value(); };
  if (std::ranges::none_of(first, is_integer)) {
    std::optional<size_t> name = find_column(first, kNameHeaders, std::not_fn(is_numeric));
    // The names themselves may be numbers, as those of digits are.
    if (!name && (width == 1 || (is_numeric(0) && is_numeric(1)))) {
      name = find_column(first, kNameHeaders, is_numeric);
    }
    if (name) {
      rows = body;
      const auto index = find_column(first, kIndexHeaders, [&](size_t column) {
        return column != name && is_numeric(column);
      });
      const auto unread =
          find_column(first, std::span(kIndexHeaders).first(5), std::not_fn(is_numeric));
      if (unread) {
        fail("the column '{}' of '{}' must have a whole number in each row; correct it",
             first[*unread], source);
      }
      for (const Row& row : rows) {
        if (row.size() <= first.size()) continue;
        fail("the row '{}' of '{}' has more fields than the header; put the name in double quotes",
             fmt::join(row, ","), source);
      }
      return {*name, index};
    }
  }
  if (width == 1) return {};
  if (width == 2 && !body.empty() && (is_numeric(0) || is_numeric(1))) {
    const size_t index = is_numeric(0) ? 0 : 1;
    if (!is_integer(first[index])) rows = body;
    if (holds_integers(rows, index)) return {1 - index, index};
  }
  fail(
      "cannot tell which column of '{}' holds the labels; give it the header 'name', and any "
      "indices the header 'index', or save one label on each line of a .txt file",
      source);
}

}  // namespace

bool looks_like_table(const std::string& text) {
  const Table tabbed = parse(text, '\t');
  if (!tabbed.rows.empty() && std::ranges::all_of(tabbed.rows, [](const Row& row) {
        return row.size() > 1 && !row[0].empty();
      })) {
    return true;
  }
  const std::vector<Row> rows = parse_best(text).rows;
  // A plain list may well start with "label, tag", but its other lines then differ in their commas.
  return rows.size() > 1 && rows[0].size() > 1 && has_header(rows[0], kNameHeaders) &&
         std::ranges::all_of(rows, [](const Row& row) { return row.size() > 1; });
}

std::vector<Label> from_table(const std::string& text, const std::string& source) {
  const Table table = parse_best(text);
  if (!table.valid) {
    fail("'{}' has a stray or unclosed double quote in row {}; correct it, or save the file again",
         source, table.rows.size() + 1);
  }
  std::span<const Row> rows = table.rows;
  if (rows.empty()) return {};
  const Columns columns = find_columns(rows, source);
  std::vector<Label> labels;
  for (const Row& row : rows) {
    labels.push_back({columns.index ? *as_integer(row[*columns.index]) : std::ssize(labels),
                      columns.name < row.size() ? row[columns.name] : ""});
  }
  return labels;
}

}  // namespace rt::converter::labels
