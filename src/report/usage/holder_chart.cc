#include "report/usage/holder_chart.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "report/html/page.h"
#include "report/usage/usage_tables.h"
#include "text/escape.h"

namespace gpuvane {
namespace {

constexpr int kHolderLaneHeight = 24;
constexpr int kHolderLanePitch = 30;
constexpr int kHolderAxisHeight = 20;
constexpr int kHolderLaneUnits = 10'000;  // a lane's width in its own coordinates
constexpr std::size_t kLongestUserInLegend = 32;

// The rectangles of one colour in a lane. One that only carries on the one before it is merged with that.
class LanePath {
 public:
  struct Box {
    long left, right, top, bottom;
  };

  void add(const Box& box) {
    if (box.top == box.bottom || box.left == box.right) return;
    Box* const last = boxes_.empty() ? nullptr : &boxes_.back();
    if (last != nullptr && last->right == box.left && last->top == box.top && last->bottom == box.bottom) {
      last->right = box.right;
    } else {
      boxes_.push_back(box);
    }
  }

  const std::vector<Box>& boxes() const { return boxes_; }

  std::string svg(std::string_view classes, std::string_view title) const {
    std::string path;
    for (const Box& box : boxes_)
      path += fmt::format("M{} {}H{}V{}H{}z", box.left, box.top, box.right, box.bottom, box.left);
    return path.empty()
               ? ""
               : fmt::format(R"(<path class="{}" d="{}">{}</path>)", classes, path, html::element("title", title));
  }

 private:
  std::vector<Box> boxes_;
};

struct DateTick {
  WallTime time;
  std::string label;
};

// At round times of the local day: "03-01" at midnight, and otherwise "06:00".
std::vector<DateTick> date_ticks(TimeWindow window) {
  constexpr int kMostTicks = 10;
  constexpr auto kSteps =
      std::to_array<Duration>({1s, 5s, 15s, 1min, 5min, 15min, 30min, 1h, 3h, 6h, 12h, 24h, 48h, 96h, 168h});
  const Duration least = (window.to - window.from) / kMostTicks;
  const auto enough = std::ranges::lower_bound(kSteps, least);
  const Duration step = enough != kSteps.end() ? *enough : (least / 168h + 1) * 168h;

  std::vector<DateTick> ticks;
  const Duration first = window.from.time_since_epoch() + local_zone(window.from).offset;
  for (Duration local = first / step * step;; local += step) {
    const WallTime time(local - zone_offset_at(local - zone_offset_at(local)));
    if (time > window.to) return ticks;
    const LocalTimeStyle time_of_day = step < 1min ? LocalTimeStyle::second : LocalTimeStyle::minute;
    if (time >= window.from)
      ticks.push_back({time, format_local(time, local % 24h == 0s ? LocalTimeStyle::day : time_of_day)});
  }
}

class HolderChart {
 public:
  explicit HolderChart(const UsageReport& report) : report_(report), users_(report.users()) {}

  std::string figure(const std::string& host) const {
    std::string lanes;
    int top = 0;
    for (const CardUsage& card : report_.cards) {
      if (card.host != host) continue;
      lanes += fmt::format(R"svg(<g transform="translate(0 {})"><text class="label" x="-8" y="16">GPU {}</text>{})svg"
                           R"(<text class="readout" x="100%" dx="12" y="16">{}</text></g>)"
                           "\n",
                           top, card.index, lane(card),
                           card.observed_hours > 0 ? escape_markup(hours_cell(card.totals.gpu_hours)) + " h held" : "");
      top += kHolderLanePitch;
    }
    return fmt::format(R"(<figure><figcaption>{}<ul class="legend">{}</ul></figcaption>
<div class="frame"><svg class="chart holders" width="100%" height="{}" role="img" aria-label="Who held which card">
{}{}</svg></div></figure>
)",
                       html::element("h3", host), legend(host), top + kHolderAxisHeight, lanes, axis(top));
  }

 private:
  // One user's part of a lane.
  struct Layer {
    std::string user;
    std::string color;
    LanePath working;
    LanePath idle;
  };

  bool has_held(const CardUsage& card, std::size_t user) const {
    return std::ranges::count(card.users, users_[user].user, &UserUsage::user) > 0;
  }

  double share_of_window(WallTime time) const {
    const auto [from, to] = report_.window;
    return std::clamp(to_seconds(time - from) / to_seconds(to - from), 0.0, 1.0);
  }

  // Users are numbered by their hours, and have the same colour on every host.
  std::string color_of(std::size_t user) const {
    return user < charts::kPaletteSize && !users_[user].user.empty() ? charts::palette_color(user) : "minor";
  }

  std::string legend(const std::string& host) const {
    std::string items;
    for (std::size_t user = 0; user < users_.size(); ++user) {
      const bool held_here = std::ranges::any_of(
          report_.cards, [&](const CardUsage& card) { return card.host == host && has_held(card, user); });
      if (held_here)
        items += html::legend_item(color_of(user), ellipsize(user_label(users_[user].user), kLongestUserInLegend));
    }
    return items + html::legend_item("free", "Free") + html::legend_item("unobserved", "Not observed");
  }

  // Each slice is a stack, from the bottom: each user's work and idle time, free time, and time that was not observed.
  std::string lane(const CardUsage& card) const {
    std::vector<Layer> layers;
    for (std::size_t user = 0; user < users_.size(); ++user) {
      if (has_held(card, user)) layers.push_back({users_[user].user, color_of(user)});
    }
    LanePath unheld;
    LanePath unobserved;
    long reached = 0;
    for (const UsageSlice& slice : card.slices) {
      const long left = std::max(std::lround(kHolderLaneUnits * share_of_window(slice.from)), reached);
      const long right = std::lround(kHolderLaneUnits * share_of_window(slice.to));
      if (right <= left) continue;
      unobserved.add({std::exchange(reached, right), left, 0, kHolderLaneHeight});
      double stacked_hours = 0;
      long bottom = kHolderLaneHeight;
      const auto stack = [&](LanePath& path, double hours) {
        const double share = std::clamp((stacked_hours += hours) / to_hours(slice.to - slice.from), 0.0, 1.0);
        const long top = std::min(std::lround(kHolderLaneHeight * (1 - share)), bottom);
        path.add({left, right, top, std::exchange(bottom, top)});
      };
      for (Layer& layer : layers) {
        const auto held = std::ranges::find(slice.users, layer.user, &UserUsage::user);
        if (held == slice.users.end()) continue;
        const double idle_hours = held->totals.idle_gpu_hours.value_or(0);
        stack(layer.working, held->totals.gpu_hours - idle_hours);
        stack(layer.idle, idle_hours);
      }
      stack(unheld, slice.observed_hours - stacked_hours);
      unobserved.add({left, right, 0, bottom});
    }
    unobserved.add({reached, kHolderLaneUnits, 0, kHolderLaneHeight});

    std::string paths = unheld.svg("free", "Free");
    for (const auto& [user, color, working, idle] : layers) {
      paths += working.svg(color, user_label(user)) + idle.svg(color + " idle", user_label(user) + ", idle");
    }
    return fmt::format(
        R"(<svg width="100%" height="{0}" viewBox="0 0 {1} {0}" preserveAspectRatio="none">{2}</svg>{3})",
        kHolderLaneHeight, kHolderLaneUnits, paths, hatching(unobserved));
  }

  // These lie outside the lane's own coordinates, which would stretch the pattern.
  static std::string hatching(const LanePath& unobserved) {
    constexpr double kPercent = 100.0 / kHolderLaneUnits;
    std::string boxes;
    for (const auto& [left, right, top, bottom] : unobserved.boxes()) {
      boxes +=
          fmt::format(R"(<rect x="{:.2f}%" width="{:.2f}%" y="{}" height="{}"/>)", kPercent * static_cast<double>(left),
                      kPercent * static_cast<double>(right - left), top, bottom - top);
    }
    return fmt::format(R"svg(<g fill="url(#hatching)"><title>Not observed</title>{}</g>)svg", boxes);
  }

  std::string axis(int top) const {
    std::string ticks;
    for (const auto& [time, label] : date_ticks(report_.window)) {
      ticks += fmt::format(R"(<g><line x1="{0:.2f}%" x2="{0:.2f}%" y1="{1}" y2="{2}"/>)"
                           R"(<text x="{0:.2f}%" y="{2}" dy="12">{3}</text></g>)",
                           100 * share_of_window(time), top - 5, top, label);
    }
    return fmt::format(R"(<g class="ticks">{}</g>)", ticks);
  }

  const UsageReport& report_;
  std::vector<UserUsage> users_;
};

}  // namespace

std::string holder_charts(const UsageReport& report) {
  if (report.window.to <= report.window.from) return "";
  std::string page =
      html::element("p", "A faint colour is a card that its holder left idle. Hover for the name.", "note");
  page +=
      R"svg(<svg class="chart" height="0" aria-hidden="true">)svg"
      R"svg(<pattern id="hatching" width="5" height="5" patternUnits="userSpaceOnUse" patternTransform="rotate(45)">)svg"
      R"svg(<line x1="2" x2="2" y2="5"/></pattern></svg>)svg"
      "\n";
  const HolderChart chart(report);
  for (const std::string& host : hosts_in(report)) page += chart.figure(host);
  return page;
}

}  // namespace gpuvane
