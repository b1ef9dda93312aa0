#include "tui/draw/gpu_lines.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "analysis/findings/throttle_reasons.h"
#include "analysis/thresholds.h"
#include "base/duration_text.h"
#include "base/units.h"
#include "model/vendor.h"
#include "tui/draw/words.h"
#include "tui/terminal/glyphs.h"

namespace gpuvane::tui {
namespace {

constexpr int kPowerWithLimit = 9;  // "642/700W"

// How many of the steps a share fills. Any share above zero fills at least one, so that it can be seen.
int steps_of(double part, double whole, int steps) {
  if (part <= 0 || whole <= 0) return 0;
  return std::max(static_cast<int>(std::lround(std::min(part / whole, 1.0) * steps)), std::min(steps, 1));
}

void draw_sparkline(const Pane& pane, const Trend& percent, int zoom) {
  for (int age = 0; age < pane.width(); ++age) {
    const auto value = percent.at(zoom, age);
    if (!value) continue;
    const int level = steps_of(*value, 100, kSparks.size() - 1);
    pane.put(pane.width() - 1 - age, 0, kSparks.at(level), {level == 0 ? Ink::faint : Ink::load});
  }
}

// The memory that is reserved for jobs and that they have not allocated yet.
double reserved_mib(std::span<const Reservation> reservations, int gpu, double total_mib) {
  double mib = 0;
  for (const Reservation& reservation : reservations) {
    const bool is_whole_card = !reservation.reserved_mib && reservation.instance.empty();
    if (reservation.gpu == gpu) mib += is_whole_card ? total_mib : reservation.unallocated_mib;
  }
  return mib;
}

void draw_memory_bar(const Pane& pane, std::span<const Reservation> reservations, const DeviceSample& gpu) {
  const auto used = gpu.metrics.number(Field::memory_used_mib);
  const auto total = capacity_mib(gpu.metrics);
  if (!used || !total) return;
  const double reserved = reserved_mib(reservations, gpu.index(), *total);
  const int filled = steps_of(*used, *total, pane.width());
  const int taken = std::max(steps_of(*used + reserved, *total, pane.width()), filled + (reserved > 0 ? 1 : 0));
  pane.fill(0, 0, filled, "■", {Ink::memory});
  pane.fill(filled, 0, taken - filled, "□", {Ink::reserved});
  pane.fill(taken, 0, pane.width() - taken, "·", kFaint);
}

// Draws a value such as "642/700W" at the right edge, with the whole fainter than the part.
void draw_share(const Pane& pane, const Text& part, std::string_view whole) {
  pane.write_before(pane.write_before(pane.width(), 0, whole, kFaint), 0, part.words, part.style);
}

void draw_memory(const Pane& pane, const Metrics& metrics) {
  const Value used = metrics[Field::memory_used_mib];
  const auto total = capacity_mib(metrics);
  if (!used.number()) return draw_share(pane, reading(used), "");
  draw_share(pane, {mark_of(used.status()) + gib(*used.number())},
             total ? '/' + format_number(*total / 1024, *total < 4096 ? 1 : 0) : "");
}

void draw_power(const Pane& pane, const Metrics& metrics) {
  const Value power = metrics[Field::power_w];
  const auto limit = metrics.number(Field::power_limit_w);
  if (!power.number() || !limit || pane.width() < kPowerWithLimit) return draw_share(pane, reading(power, "W"), "");
  draw_share(pane, reading(power), fmt::format("/{}W", format_number(*limit, 0)));
}

// Writes "node2:3". Where that does not fit, the host's name is shortened and the index stays.
void draw_host_and_index(const Pane& pane, const GpuRow& row) {
  const std::string index = fmt::format(":{}", row.gpu->index());
  pane.write(0, 0, ellipsize(row.host->name, std::max(pane.width() - width_of(index), 1)).append(index), kBold);
}

std::optional<Text> outage_of(const Scene& scene, const GpuRow& row) {
  const DeviceSample& gpu = *row.gpu;
  constexpr Style kAlarm{Ink::trouble, Face::bold};
  if (gpu.state == DeviceState::lost) return Text{"LOST", kAlarm};
  if (gpu.state == DeviceState::unresponsive || scene.overdue) {
    const auto silence = Span{*row.model->track_of(gpu).last_answer, row.model->now()}.duration();
    if (!silence) return Text{"STALE", kAlarm};
    const Duration age = std::chrono::round<std::chrono::seconds>(*silence + scene.overdue.value_or(0s));
    return Text{
        age < 1s ? "STALE" : "STALE " + format_duration(age < 1min ? age : age / 1min * 1min, DurationStyle::narrow),
        kAlarm};
  }
  if (gpu.state == DeviceState::asleep) return Text{"ASLEEP", {Ink::faint, Face::bold}};
  return std::nullopt;
}

std::string in_capitals(std::string_view words) {
  std::string capitals;
  for (const char c : words) capitals += c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return capitals;
}

std::string word_for(const Finding& finding) {
  if (finding.kind == FindingKind::xid) return fmt::format("XID {}", finding.subject);
  if (finding.kind == FindingKind::memory_leak) return "LEAK";
  if (finding.kind == FindingKind::unhealthy) return "UNHEALTHY";
  return finding.kind == FindingKind::near_oom ? "FULL" : "";
}

// The remarks on a GPU, the most serious first. Bold ones report trouble or a free card, or explain why there are no
// numbers.
std::vector<Text> remarks_on(const Scene& scene, const GpuRow& row) {
  const DeviceSample& gpu = *row.gpu;
  std::vector<Text> remarks;
  const auto add = [&](std::string words, Style style) {
    if (!words.empty() && std::ranges::count(remarks, words, &Text::words) == 0)
      remarks.push_back({std::move(words), style});
  };
  if (auto outage = outage_of(scene, row)) remarks.push_back(std::move(*outage));
  for (const Finding& finding : scene.findings_on(row.host)) {
    if (finding.gpu == gpu.index()) add(word_for(finding), {ink_of(finding.severity), Face::bold});
  }
  const ThrottleReason* const throttling = worst_throttling(gpu.metrics);
  const bool is_harmful = throttling != nullptr && throttling->severity != Severity::info;
  if (is_harmful) add(in_capitals(throttling->name), {ink_of(throttling->severity), Face::bold});
  for (const Reservation& reservation : scene.reservations_on(row.host)) {
    if (reservation.gpu == gpu.index()) add("□ " + reservation.holder.user, {Ink::reserved});
  }
  if (row.host != nullptr && !scene.overdue) {
    const GpuUse& use = row.host->uses.at(gpu.index());
    const bool has_named_holder = use.kind == GpuUse::Kind::reserved && !row.host->ledger_view.reservations.empty();
    if (!has_named_holder) add(use.text, use.kind == GpuUse::Kind::free ? kFree : Style{Ink::reserved});
  }
  if (throttling != nullptr && !is_harmful) add(std::string(throttling->name), kFaint);
  if (!gpu.instances.empty()) add(fmt::format("{} ×{}", vendor_of(*gpu.device).instance, gpu.instances.size()), kFaint);
  if (gpu.metrics[Field::memory_used_mib].status() == Status::shared) add("shared RAM", kFaint);
  return remarks;
}

int widest_name(std::span<const GpuRow> rows, int most) {
  int width = width_of("NAME");
  for (const GpuRow& row : rows) {
    if (row.gpu != nullptr) width = std::max(width, width_of(short_name(*row.gpu->device, most)));
  }
  return width;
}

}  // namespace

GpuLines::GpuLines(const Scene& scene, int width, int zoom) : scene_(scene), rows_(scene.gpu_rows()), zoom_(zoom) {
  // The wider the line, the more columns it has. The sparkline and the memory bar share what the others leave.
  const bool is_full = width >= 66;
  const bool is_wide = width >= 110;
  const int gap = is_wide ? 2 : 1;
  index_.width = is_full || (!rows_.empty() && rows_.back().index() >= 100) ? 3 : 2;
  load_.width = 4;
  if (scene.fleet != nullptr && width >= 24) {
    for (const GpuRow& row : rows_) host_.width = std::max(host_.width, width_of(row.label()));
    host_.width = std::clamp(host_.width, 4, width / 4);
    index_.width = 0;  // the host's column has it
  }
  if (width >= 34) power_.width = is_wide ? kPowerWithLimit : 5;
  if (width >= 34) heat_.width = 5;
  if (width >= 48) memory_.width = 8;
  if (is_full) {
    remarks_.width = std::clamp(width / 7, 11, 24);
    name_.width = widest_name(rows_, std::min(width / 7, 28));
  }

  const std::array columns{&index_, &host_, &name_, &load_, &spark_, &bar_, &memory_, &power_, &heat_, &remarks_};
  int spare = width;
  for (const ColumnSpan* column : columns) spare -= column->width > 0 ? column->width + gap : 0;
  bar_.width = spare < 14 ? spare : std::min(spare * 9 / 20, 40);
  spark_.width = std::max(spare - bar_.width - gap, 0);
  int x = 0;
  for (ColumnSpan* column : columns) {
    column->x = x;
    x += column->width > 0 ? column->width + gap : 0;
  }
}

void GpuLines::draw_titles(const Pane& line) const {
  const auto title = [&](const ColumnSpan& column, std::string_view words) {
    column.in(line).write_before(column.width, 0, words, kHeading);
  };
  title(index_, index_.width < 3 ? "#" : "GPU");
  host_.in(line).write(0, 0, "HOST", kHeading);
  name_.in(line).write(0, 0, "NAME", kHeading);
  title(load_, "UTIL");
  if (spark_.width >= 10 && scene_.model.now().elapsed) {
    spark_.in(line).write(
        0, 0, "last " + format_duration(spark_.width * scene_.model.time().slot_width(zoom_), DurationStyle::narrow),
        kFaint);
  }
  bar_.in(line).write(0, 0, bar_.width < 6 ? "MEM" : "MEMORY", kHeading);
  title(memory_, "GiB");
  title(power_, "POWER");
  title(heat_, "TEMP");
  remarks_.in(line).write(0, 0, "STATE", kHeading);
}

void GpuLines::draw(const Pane& line, const GpuRow& row, bool is_chosen) const {
  if (row.gpu != nullptr) {
    draw_readings(line, row);
  } else {
    draw_silent_host(line, *row.host);
  }
  if (is_chosen) line.within({0, 0, load_.x + load_.width, 1}).restyle(kChosen);
}

void GpuLines::draw(const Pane& line, const DeviceSample& gpu) const {
  const auto row = std::ranges::find(rows_, &gpu, &GpuRow::gpu);
  if (row != rows_.end()) draw_readings(line, *row);
}

void GpuLines::draw_silent_host(const Pane& line, const HostScene& host) const {
  const int width = host_.width > 0 ? host_.width : line.width() / 2;
  line.write(0, 0, ellipsize(host.name, width), kBold);
  line.write(std::max(name_.x, width + 1), 0, host.error, {Ink::caution});
}

void GpuLines::draw_readings(const Pane& line, const GpuRow& row) const {
  const DeviceSample& gpu = *row.gpu;
  const Metrics& metrics = gpu.metrics;
  if (index_.width > 0) index_.in(line).write_before(index_.width, 0, std::to_string(gpu.index()), kBold);
  if (host_.width > 0) draw_host_and_index(host_.in(line), row);
  if (name_.width > 0) name_.in(line).write(0, 0, short_name(*gpu.device, name_.width));
  draw_share(load_.in(line), reading(metrics[Field::utilization_percent], "%"), "");
  draw_sparkline(spark_.in(line), row.model->track_of(gpu).utilization.trend, zoom_);
  draw_memory_bar(bar_.in(line), scene_.reservations_on(row.host), gpu);
  if (memory_.width > 0) draw_memory(memory_.in(line), metrics);
  if (power_.width > 0) draw_power(power_.in(line), metrics);
  if (heat_.width > 0) draw_share(heat_.in(line), reading(metrics[Field::temperature_c], "°C"), "");
  if (scene_.overdue) line.restyle(kFaint);
  draw_remarks(line, row);
}

void GpuLines::draw_remarks(const Pane& line, const GpuRow& row) const {
  const DeviceSample& gpu = *row.gpu;
  const std::vector<Text> remarks = remarks_on(scene_, row);
  if (remarks.empty()) return;
  if (remarks_.width > 0) {
    Pen pen(remarks_.in(line));
    pen.add(remarks.front());
    for (const Text& remark : std::span(remarks).subspan(1)) pen.add_whole(remark.words, remark.style);
  } else if (remarks.front().style.face == Face::bold) {
    // A narrow line has no column for remarks. Trouble is then written over the sparkline and, if need be, the memory
    // bar. For a GPU that gives no numbers it is written over the rest of the line.
    const int from = gpu.state == DeviceState::ok ? spark_.x : load_.x;
    const bool spares_bar = spark_.x + spark_.width - from >= width_of(remarks.front().words);
    const int end_of_pictures = spares_bar ? bar_.x - 1 : bar_.x + bar_.width;
    const int to = gpu.state == DeviceState::ok ? end_of_pictures : line.width();
    const Pane area = line.within({from, 0, to - from, 1});
    area.fill(0, 0, area.width(), " ");
    Pen(area).add(remarks.front());
  }
}

}  // namespace gpuvane::tui
