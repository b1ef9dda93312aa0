#include "tui/draw/plots.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/duration_text.h"
#include "base/units.h"
#include "tui/draw/words.h"
#include "tui/terminal/glyphs.h"

namespace gpuvane::tui {
namespace {

constexpr int kGutter = 5;  // the columns for the vertical axis and its labels
constexpr int kPlotGap = 1;
constexpr Size kLeastSharedPlot{29, kLeastPlotsHeight - 1};
constexpr Size kLeastOwnPlot{38, kLeastPlotsHeight - 1};
constexpr Size kAmpleOwnPlot{38, 7};
constexpr int kLeastSpacedRow = 8;
constexpr int kLeastTickGap = 9;

constexpr auto kTickSteps =
    std::to_array<Duration>({20ms, 50ms,  100ms, 200ms, 500ms, 1s, 2s,  5s,  10s, 20s,  30s,  1min, 2min,
                             5min, 10min, 30min, 1h,    2h,    6h, 12h, 24h, 48h, 168h, 720h, 8760h});

struct Look {
  std::string_view name;
  std::string_view brief_name;
  std::string_view suffix;
  Ink ink;
};

Look look_of(Field field) {
  if (field == Field::memory_used_mib) return {"memory", "mem", "G", Ink::memory};
  if (field == Field::power_w) return {"power", "power", "W", Ink::power};
  if (field == Field::temperature_c) return {"temperature", "temp", "°C", Ink::heat};
  return {"utilization", "util", "%", Ink::load};
}

std::string amount_of(const Curve& curve, std::optional<double> value) {
  if (!value) return std::string(kUnknown);
  return (curve.field == Field::memory_used_mib ? gib(*value) : format_number(*value, 0))
      .append(look_of(curve.field).suffix);
}

std::string scale_top(const Curve& curve) {
  const double top = curve.gauge->ceiling();
  if (curve.field == Field::memory_used_mib) return format_number(top / 1024, top < 9.9 * 1024 ? 1 : 0) + 'G';
  const std::string number = format_number(top, 0);
  return curve.field == Field::temperature_c ? number + "°" : number.size() > 3 ? number : amount_of(curve, top);
}

// The height of a value in dots. Zero gets one dot, which tells it from a time of which nothing is known.
int dots_at(const Gauge& gauge, int zoom, int age, int most) {
  const auto value = gauge.trend.at(zoom, age);
  if (!value) return 0;
  if (*value <= 0 || gauge.ceiling() <= 0) return 1;
  return 1 + static_cast<int>(std::lround(std::min(*value / gauge.ceiling(), 1.0) * (most - 1)));
}

void draw_area(const Pane& pane, const Curve& curve, int zoom) {
  const Style style{look_of(curve.field).ink};
  const int most = pane.height() * Dots::kRows;
  for (int cell = 0; cell < pane.width(); ++cell) {
    const int right = dots_at(*curve.gauge, zoom, 2 * cell, most);
    const int left = dots_at(*curve.gauge, zoom, 2 * cell + 1, most);
    for (int row = 0; row * Dots::kRows < std::max(left, right); ++row) {
      const auto glyph = Dots::stacks(left - row * Dots::kRows, right - row * Dots::kRows).utf8();
      pane.put(pane.width() - 1 - cell, pane.height() - 1 - row, {glyph.data(), glyph.size()}, style);
    }
  }
}

struct Plot {
  const Subject* subject;
  std::span<const Curve> curves;  // one, or one above another
};

void draw_caption(const Pane& line, const Plot& plot) {
  Pen pen(line, plot.curves.size() == 1 || line.width() > 34 ? kGutter - 1 : 1);
  pen.add(plot.subject->name, plot.subject->is_chosen ? kChosen : kBold);
  if (plot.curves.size() == 1) {
    const Curve& curve = plot.curves.front();
    const Look look = look_of(curve.field);
    pen.add_whole(fmt::format("{} {}", look.name, amount_of(curve, curve.gauge->latest)), {look.ink});
    if (curve.gauge->peak) pen.add_whole("peak " + amount_of(curve, curve.gauge->peak), kFaint);
    return;
  }
  for (const Curve& curve : plot.curves) {
    const Look look = look_of(curve.field);
    pen.add_whole(fmt::format("{} {}", look.brief_name, amount_of(curve, curve.gauge->latest)), {look.ink});
  }
}

void draw_strip(const Pane& pane, const Curve& curve, int zoom) {
  if (curve.gauge->peak) pane.write_before(kGutter - 1, 0, scale_top(curve), kFaint);
  for (int y = 0; y < pane.height(); ++y) pane.put(kGutter - 1, y, y == 0 ? "┐" : "│", kFaint);
  draw_area(pane.within({kGutter, 0, pane.width() - kGutter, pane.height()}), curve, zoom);
}

void draw_plot(const Pane& pane, const Plot& plot, int zoom) {
  draw_caption(pane.line(0), plot);
  const int lower = plot.curves.size() > 1 ? (pane.height() - 1) / 2 : 0;
  draw_strip(pane.within({0, 1, pane.width(), pane.height() - 1 - lower}), plot.curves.front(), zoom);
  if (lower > 0) draw_strip(pane.within({0, pane.height() - lower, pane.width(), lower}), plot.curves[1], zoom);
}

// In a log without times, the axis counts samples.
void draw_time_axis(const Pane& line, const Model& model, int zoom) {
  line.put(kGutter - 1, 0, "└", kFaint);
  line.fill(kGutter, 0, line.width() - kGutter, "─", kFaint);
  line.write_before(line.width(), 0, " now", kFaint);
  const Duration cell = Dots::kColumns * model.time().slot_width(zoom);
  const Duration step = *std::lower_bound(kTickSteps.begin(), kTickSteps.end() - 1, kLeastTickGap * cell);
  for (Duration ago = step;; ago += step) {
    const std::string label = fmt::format(
        " -{} ", model.now().elapsed ? format_duration(ago, DurationStyle::narrow) : std::to_string(ago / 1s));
    const int x = line.width() - 1 - static_cast<int>(ago / cell) - width_of(label) / 2;
    if (x < kGutter) return;
    line.write(x, 0, label, kFaint);
  }
}

struct Tiling {
  int columns;
  int rows;
  int pitch;  // from one row to the next
  Size tile;
};

// Chooses the tiling whose charts are the least cramped in either direction, and prefers one without empty tiles. Gives
// nothing if no tiling makes the charts large enough.
std::optional<Tiling> tile_plots(Size room, std::size_t plots, Size least) {
  constexpr int kColumnsPerLine = 5;  // in a chart of a pleasing shape
  const auto count = static_cast<int>(plots);
  std::optional<Tiling> best;
  int best_score = 0;
  for (int columns = 1; columns <= count; ++columns) {
    const int rows = (count + columns - 1) / columns;
    const int gap = room.height / rows >= kLeastSpacedRow ? 1 : 0;
    const int pitch = (room.height - 1 + gap) / rows;
    const Size tile{(room.width + kPlotGap) / columns - kPlotGap, pitch - gap};
    if (tile.width < least.width || tile.height < least.height) continue;
    const int score = std::min(tile.width, kColumnsPerLine * tile.height) * (columns * rows == count ? 3 : 2);
    if (score > best_score) best = {columns, rows, pitch, tile};
    best_score = std::max(best_score, score);
  }
  return best;
}

// A chart for each of a subject's first `most` curves that has ever had a value.
std::vector<Plot> own_plots(std::span<const Subject> subjects, std::size_t most) {
  std::vector<Plot> plots;
  for (const Subject& subject : subjects) {
    for (const Curve& curve : std::span(subject.curves).first(std::min(most, subject.curves.size()))) {
      if (curve.gauge->peak) plots.push_back({&subject, {&curve, 1}});
    }
  }
  return plots;
}

}  // namespace

Subject subject_of(std::string name, const GpuTrack& track, const View& view) {
  Subject subject{.name = std::move(name),
                  .curves = {{&track.utilization, Field::utilization_percent},
                             {&track.memory_mib, Field::memory_used_mib},
                             {&track.power_w, Field::power_w},
                             {&track.temperature_c, Field::temperature_c}}};
  if (view.charts_power) std::ranges::rotate(subject.curves, subject.curves.begin() + 2);
  return subject;
}

bool plots_fit(Size room, std::size_t subjects) { return tile_plots(room, subjects, kLeastSharedPlot).has_value(); }

void draw_plots(const Pane& pane, std::span<const Subject> subjects, const Model& model, int zoom) {
  const Size room{pane.width(), pane.height()};
  std::vector<Plot> plots;
  std::optional<Tiling> tiling;
  // With more than two subjects, one chart for each subject is easier to compare than one for each curve.
  for (std::size_t most = 4; most >= 2 && !tiling && subjects.size() <= 2; most -= 2) {
    plots = own_plots(subjects, most);
    tiling = tile_plots(room, plots.size(), plots.size() > 2 ? kAmpleOwnPlot : kLeastOwnPlot);
  }
  if (!tiling) {
    plots.clear();
    for (const Subject& subject : subjects) plots.push_back({&subject, std::span(subject.curves).first(2)});
    tiling = tile_plots(room, plots.size(), kLeastSharedPlot);
  }
  if (!tiling) return;

  const auto [columns, rows, pitch, tile] = *tiling;
  for (int i = 0; i < std::ssize(plots); ++i) {
    const int x = i % columns * (tile.width + kPlotGap);
    draw_plot(pane.within({x, i / columns * pitch, tile.width, tile.height}), plots[i], zoom);
    if (i < columns) draw_time_axis(pane.within({x, (rows - 1) * pitch + tile.height, tile.width, 1}), model, zoom);
  }
}

}  // namespace gpuvane::tui
