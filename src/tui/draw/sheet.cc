#include "tui/draw/sheet.h"

#include <algorithm>

#include "text/paragraph.h"

namespace gpuvane::tui {
namespace {

constexpr int kSectionGap = 3;
constexpr int kPlotsStep = 8;
constexpr int kTallestPlots = 20 * kPlotsStep;

void draw_section(const Pane& pane, const Section& section, Align values) {
  const int title_end = pane.write(0, 0, section.title, kHeading) + 1;
  pane.fill(title_end, 0, pane.width() - title_end, "─", kFaint);
  int names_width = 0;
  for (const auto& [name, value] : section.entries) names_width = std::max(names_width, width_of(name.words));
  int y = 0;
  for (const auto& [name, value] : section.entries) {
    const Pane line = pane.line(++y);
    if (values == Align::left) {
      Pen(line).add(name);
      Pen(line, names_width + 2).add(value);
    } else {
      Pen(line.within({0, 0, line.write_before(line.width(), 0, value.words, value.style) - 1, 1})).add(name);
    }
  }
}

}  // namespace

Pane Sheet::take(int lines) {
  return window_.within({0, std::exchange(height_, height_ + lines) - scroll_, width(), lines});
}

void Sheet::heading(std::string_view title) {
  skip();
  draw_section(take(), {title}, Align::left);
}

void Sheet::paragraph(std::string_view text, Style style, int indent) {
  for (const std::string& line : wrap_words(text, width() - indent, LongWords::split))
    take().write(indent, 0, line, style);
}

void Sheet::grid(std::span<const GridColumn> columns, std::span<const GridRow> rows) {
  draw_grid(take(static_cast<int>(rows.size() + 1)), columns, rows);
}

void Sheet::sections(std::span<const Section> all, int least_width, Align values) {
  std::vector<int> ends(std::max((width() + kSectionGap) / (least_width + kSectionGap), 1), height_);
  const int pitch = (width() + kSectionGap) / static_cast<int>(ends.size());
  for (const Section& section : all) {
    if (section.entries.empty()) continue;
    const auto shortest = std::ranges::min_element(ends);
    const Rect area{static_cast<int>(shortest - ends.begin()) * pitch, *shortest + (*shortest > 0 ? 1 : 0) - scroll_,
                    pitch - kSectionGap, static_cast<int>(section.entries.size() + 1)};
    draw_section(window_.within(area), section, values);
    *shortest = area.bottom() + scroll_;
  }
  height_ = std::ranges::max(ends);
}

void Sheet::plots(std::span<const Subject> subjects, const Model& model, int zoom) {
  if (subjects.empty()) return;
  skip();
  int lines = std::max(window_.height() - height_, kPlotsStep);
  while (!plots_fit({width(), lines}, subjects.size()) && lines < kTallestPlots) lines += kPlotsStep;
  if (plots_fit({width(), lines}, subjects.size())) draw_plots(take(lines), subjects, model, zoom);
}

}  // namespace gpuvane::tui
