#include "tui/draw/gpu_lines.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "analysis/findings/throttle_reasons.h"
#include "analysis/thresholds.h"
#include "base/duration_text.h"
#include "base/units.h"
#include "tui/draw/words.h"
#include "tui/terminal/glyphs.h"

namespace gpuvane::tui {
namespace {

constexpr int kPowerWithLimit = 9;  // "642/700W"

// How many of `steps` a share fills. Anything at all fills one.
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

// What is promised to jobs and not yet allocated.
double reserved_mib(const Scene& scene, int gpu, double total_mib) {
  double mib = 0;
  for (const Reservation& reservation : scene.reservations) {
    const bool is_whole_card = !reservation.reserved_mib && reservation.instance.empty();
    if (reservation.gpu == gpu) mib += is_whole_card ? total_mib : reservation.unallocated_mib;
  }
  return mib;
}

void draw_memory_bar(const Pane& pane, const Scene& scene, const DeviceSample& gpu) {
  const auto used = gpu.metrics.number(Field::memory_used_mib);
  const auto total = capacity_mib(gpu.metrics);
  if (!used || !total) return;
  const double reserved = reserved_mib(scene, gpu.index(), *total);
  const int filled = steps_of(*used, *total, pane.width());
  const int taken = std::max(steps_of(*used + reserved, *total, pane.width()), filled + (reserved > 0 ? 1 : 0));
  pane.fill(0, 0, filled, "■", {Ink::memory});
  pane.fill(filled, 0, taken - filled, "□", {Ink::reserved});
  pane.fill(taken, 0, pane.width() - taken, "·", kFaint);
}

// The part in plain ink, and the whole in faint.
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

// The index outlasts the end of the host's name.
void draw_place(const Pane& pane, std::string_view place) {
  const std::string_view index = place.substr(place.rfind(':'));
  place.remove_suffix(index.size());
  pane.write(0, 0, ellipsize(place, std::max(pane.width() - width_of(index), 1)).append(index));
}

std::optional<Text> outage_of(const Scene& scene, const DeviceSample& gpu) {
  constexpr Style kAlarm{Ink::trouble, Face::bold};
  if (gpu.state == DeviceState::lost) return Text{"LOST", kAlarm};
  if (gpu.state == DeviceState::unresponsive || scene.overdue) {
    const auto silence = Span{*scene.model.track_of(gpu).last_answer, scene.model.now()}.duration();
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
  return finding.kind == FindingKind::near_oom ? "FULL" : "";
}

// The most serious first. Those in bold are trouble, or explain why there are no numbers.
std::vector<Text> remarks_on(const Scene& scene, const DeviceSample& gpu) {
  std::vector<Text> remarks;
  const auto add = [&](std::string words, Style style) {
    if (!words.empty() && std::ranges::count(remarks, words, &Text::words) == 0)
      remarks.push_back({std::move(words), style});
  };
  if (auto outage = outage_of(scene, gpu)) remarks.push_back(std::move(*outage));
  for (const Finding& finding : scene.findings) {
    if (finding.gpu == gpu.index()) add(word_for(finding), {ink_of(finding.severity), Face::bold});
  }
  const ThrottleReason* const throttling = worst_throttling(gpu.metrics);
  const bool is_harmful = throttling != nullptr && throttling->severity != Severity::info;
  if (is_harmful) add(in_capitals(throttling->name), {ink_of(throttling->severity), Face::bold});
  for (const Reservation& reservation : scene.reservations) {
    if (reservation.gpu == gpu.index()) add("□ " + reservation.holder.user, {Ink::reserved});
  }
  if (scene.fleet != nullptr && !scene.overdue) add(scene.fleet->seats.at(gpu.index()).use, {Ink::reserved});
  if (throttling != nullptr && !is_harmful) add(std::string(throttling->name), kFaint);
  if (!gpu.instances.empty()) add(fmt::format("MIG ×{}", gpu.instances.size()), kFaint);
  if (gpu.metrics[Field::memory_used_mib].status() == Status::shared) add("shared RAM", kFaint);
  return remarks;
}

}  // namespace

GpuLines::GpuLines(const Scene& scene, int width, int zoom) : scene_(scene), zoom_(zoom) {
  const auto& gpus = scene.model.frame().gpus;
  const bool is_full = width >= 66;
  const bool is_wide = width >= 110;
  const int gap = is_wide ? 2 : 1;
  index_.width = is_full || (!gpus.empty() && gpus.back().index() >= 100) ? 3 : 2;
  load_.width = 4;
  if (scene.fleet != nullptr && width >= 24) {
    for (const auto& [gpu, seat] : scene.fleet->seats) place_.width = std::max(place_.width, width_of(seat.place));
    place_.width = std::clamp(place_.width, 4, width / 4);
  }
  if (width >= 34) power_.width = is_wide ? kPowerWithLimit : 5;
  if (width >= 34) heat_.width = 5;
  if (width >= 48) memory_.width = 8;
  if (is_full) {
    remarks_.width = std::clamp(width / 7, 11, 24);
    for (const DeviceSample& gpu : gpus)
      name_.width = std::max({name_.width, width_of(short_name(*gpu.device, std::min(width / 7, 28))), 4});
  }

  const std::array slots{&index_, &place_, &name_, &load_, &spark_, &bar_, &memory_, &power_, &heat_, &remarks_};
  int spare = width;
  for (const Slot* slot : slots) spare -= slot->width > 0 ? slot->width + gap : 0;
  bar_.width = spare < 14 ? spare : std::min(spare * 9 / 20, 40);
  spark_.width = std::max(spare - bar_.width - gap, 0);
  int x = 0;
  for (Slot* slot : slots) {
    slot->x = x;
    x += slot->width > 0 ? slot->width + gap : 0;
  }
}

void GpuLines::draw_titles(const Pane& line) const {
  const auto title = [&](const Slot& slot, std::string_view words) {
    slot.in(line).write_before(slot.width, 0, words, kHeading);
  };
  title(index_, index_.width < 3 ? "#" : "GPU");
  place_.in(line).write(0, 0, "HOST", kHeading);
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

void GpuLines::draw(const Pane& line, const DeviceSample& gpu, bool is_chosen) const {
  const Metrics& metrics = gpu.metrics;
  index_.in(line).write_before(index_.width, 0, std::to_string(gpu.index()), kBold);
  if (place_.width > 0) draw_place(place_.in(line), scene_.fleet->seats.at(gpu.index()).place);
  if (name_.width > 0) name_.in(line).write(0, 0, short_name(*gpu.device, name_.width));
  draw_share(load_.in(line), reading(metrics[Field::utilization_percent], "%"), "");
  draw_sparkline(spark_.in(line), scene_.model.track_of(gpu).utilization.trend, zoom_);
  draw_memory_bar(bar_.in(line), scene_, gpu);
  if (memory_.width > 0) draw_memory(memory_.in(line), metrics);
  if (power_.width > 0) draw_power(power_.in(line), metrics);
  if (heat_.width > 0) draw_share(heat_.in(line), reading(metrics[Field::temperature_c], "°C"), "");
  if (scene_.overdue) line.restyle(kFaint);
  draw_remarks(line, gpu);
  if (is_chosen) line.within({0, 0, load_.x + load_.width, 1}).restyle(kChosen);
}

void GpuLines::draw_remarks(const Pane& line, const DeviceSample& gpu) const {
  const std::vector<Text> remarks = remarks_on(scene_, gpu);
  if (remarks.empty()) return;
  if (remarks_.width > 0) {
    Pen pen(remarks_.in(line));
    pen.add(remarks.front());
    for (const Text& remark : std::span(remarks).subspan(1)) pen.add_whole(remark.words, remark.style);
  } else if (remarks.front().style.face == Face::bold) {
    // With no column of its own, trouble takes the place of the pictures, and of all if there are no numbers.
    const int from = gpu.state == DeviceState::ok ? spark_.x : load_.x;
    const bool spares_bar = spark_.x + spark_.width - from >= width_of(remarks.front().words);
    const int to = gpu.state != DeviceState::ok ? line.width() : spares_bar ? bar_.x - 1 : bar_.x + bar_.width;
    const Pane place = line.within({from, 0, to - from, 1});
    place.fill(0, 0, place.width(), " ");
    Pen(place).add(remarks.front());
  }
}

}  // namespace gpuvane::tui
