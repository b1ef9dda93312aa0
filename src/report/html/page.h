#pragma once

// The parts that all pages have. Parameters are printable text unless their names say that they are HTML.

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "report/charts/chart.h"

namespace gpuvane::html {

// <name class="kind">text</name>
std::string element(std::string_view name, std::string_view text, std::string_view kind = "");

// These return nothing if their content is empty.
std::string section(std::string_view title, const std::string& body_html);
std::string bullets(const std::vector<std::string>& items);

// An item of a figure's <ul class="legend">. `color` is a class in chart.css or page.css.
std::string legend_item(std::string_view color, std::string_view text);

// A row of large figures, each a title and a value.
std::string figures(const std::vector<std::pair<std::string_view, std::string>>& items);

struct PageContent {
  std::string_view kind;  // "GPU report"
  std::string title;
  std::string subtitle;
  std::string above_charts_html;
  std::string below_charts_html;
};

// A page that needs no other file. Its charts are already drawn, and its script only adds hovering and zooming.
std::string render(const PageContent& page, const charts::ChartSet& set);

}  // namespace gpuvane::html
