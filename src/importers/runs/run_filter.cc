#include "importers/runs/run_filter.h"

#include <algorithm>

#include "base/duration_text.h"
#include "base/text.h"
#include "base/units.h"
#include "importers/runs/probe_joining.h"
#include "importers/text/timestamp.h"

namespace gpuvane {
namespace {

Duration local_to_utc(Duration local) { return local - zone_offset_at(local - zone_offset_at(local)); }

// Finds the date for a time of day: the first occurrence that is no earlier than an hour before the run's start.
Duration next_time_of_day(Duration time_of_day, WallTime start) {
  const Duration earliest = start.time_since_epoch() + zone_offset_at(start.time_since_epoch()) - 1h;
  const Duration same_day = earliest - earliest % 24h + time_of_day;
  return local_to_utc(same_day < earliest ? same_day + 24h : same_day);
}

// Adds the seconds to "10:03", and midnight to "2026-03-01".
std::string with_whole_time_of_day(std::string_view text) {
  const auto colons = std::ranges::count(text, ':');
  const bool is_date_alone = colons == 0 && std::ranges::count(text, '-') == 2;
  return std::string(text) + (is_date_alone ? " 00:00:00" : colons == 1 ? ":00" : "");
}

template <typename Item>
void keep_latest(std::vector<Item>& kept, const std::vector<Item>& more) {
  constexpr std::ptrdiff_t kMostKept = 64;
  kept.insert(kept.end(), more.begin(), more.end());
  if (std::ssize(kept) > kMostKept) kept.erase(kept.begin(), kept.end() - kMostKept);
}

}  // namespace

Result<TimeBound> TimeBound::parse(std::string_view text) {
  using importers::TimeStyle;
  using Origin = importers::Timestamp::Origin;
  for (const std::string& spelling : {std::string(text), with_whole_time_of_day(text)}) {
    if (const auto date = parse_timestamp(spelling, TimeStyle::instant)) {
      return TimeBound{Kind::date, date->origin == Origin::local_epoch ? local_to_utc(date->offset) : date->offset};
    }
    if (const auto time = parse_timestamp(spelling, TimeStyle::time_of_day))
      return TimeBound{Kind::time_of_day, time->offset};
  }
  if (const auto duration = parse_duration(text)) return TimeBound{Kind::since_start, *duration};
  return bad_input("'{}' is not a time; write a duration such as 5m, or 10:03:00, or '2026-03-01 10:03:00'",
                   printable(text));
}

WallTime TimeBound::before(WallTime end) const {
  if (kind == Kind::date) return WallTime(offset);
  return kind == Kind::since_start ? end - offset : WallTime(next_time_of_day(offset, end - 23h));
}

void RunFilter::add(const Frame& frame) {
  if (!selection_.from && !selection_.to && selection_.gpus.selects_all()) return sink_.add(frame);
  if (!first_time_) first_time_ = frame.time;
  length_ = frame.elapsed.value_or(0s);
  for (const DeviceSample& gpu : frame.gpus) last_seen_[gpu.index()] = gpu.device;

  const auto after_from = selection_.from ? since(*selection_.from, frame) : 0s;
  const auto after_to = selection_.to ? since(*selection_.to, frame) : 0s;
  lacks_times_ |= !after_from || !after_to;
  cut_the_end_ = after_to > 0s;
  if (!frame.marks.empty() && !has_passed_any_) phase_ = frame.marks.back().name;
  if (frame.probe && after_from < 0s && !has_passed_any_) {
    keep_latest(told_before_.problems, frame.probe->problems);
    keep_latest(told_before_.errors, frame.probe->errors);
  }
  if (lacks_times_ || after_from < 0s || after_to > 0s) return;

  selected_ = frame;
  std::erase_if(selected_.gpus, [&](const DeviceSample& gpu) { return !selection_.gpus.selects(*gpu.device); });
  if (selected_.gpus.empty()) return;
  selected_.probe = select(frame.probe);
  if (!has_passed_any_) selected_.energy_readings.clear();  // they are from before the excerpt
  if (!std::exchange(has_passed_any_, true) && phase_) selected_.marks = {{*phase_, length_}};
  sink_.add(selected_);
}

Result<> RunFilter::finish(RunStart& start, RunEnd& end) const {
  if (!selection_.gpus.selects_all()) {
    std::vector<Device> devices;
    for (const auto& device : last_seen_) {
      if (device) devices.push_back(*device);
    }
    if (const auto found = selection_.gpus.resolve(devices); !found) return propagate(found);
    start.expected_gpus.clear();
    end.job.probe = select(end.job.probe);
  }
  if (!selection_.from && !selection_.to) return {};
  if (lacks_times_)
    return bad_input("the log has no such times as --from and --to need; try --interval, and a time since the start");
  if (!has_passed_any_) {
    return bad_input("no sample lies between --from and --to; the run lasts {}{}", format_duration(length_),
                     first_time_ ? " from " + format_local(*first_time_) : "");
  }
  end.is_excerpt = true;
  end.missed_ticks = 0;
  if (cut_the_end_) end = {.is_excerpt = true};
  return {};
}

std::shared_ptr<const ProbeReports> RunFilter::select(const std::shared_ptr<const ProbeReports>& reports) const {
  if (!reports) return nullptr;
  auto selected = std::make_shared<ProbeReports>(has_passed_any_ ? ProbeReports() : told_before_);
  append_reports(*selected, *reports);
  const auto is_left_out = [&](const AllocatorReading& reading) {
    return reading.gpu && last_seen_[*reading.gpu] && !selection_.gpus.selects(*last_seen_[*reading.gpu]);
  };
  std::erase_if(selected->allocators, is_left_out);
  std::erase_if(selected->failures, [&](const FailedAllocation& failure) { return is_left_out(failure.allocator); });
  return selected;
}

std::optional<Duration> RunFilter::since(const TimeBound& bound, const Frame& frame) const {
  // A sample is taken a little after it is due, and `--to 2` is meant to include the one that was due at 2 s. Dates are
  // compared to the millisecond, which is how they are shown.
  constexpr Duration kTickLateness = 5ms;
  if (bound.kind == TimeBound::Kind::since_start) {
    if (!frame.elapsed) return std::nullopt;
    const Duration after = *frame.elapsed - bound.offset;
    return after > 0s && after < kTickLateness ? 0s : after;
  }
  if (!frame.time) return std::nullopt;
  const Duration date =
      bound.kind == TimeBound::Kind::date ? bound.offset : next_time_of_day(bound.offset, *first_time_);
  return std::chrono::floor<std::chrono::milliseconds>(frame.time->time_since_epoch()) - date;
}

}  // namespace gpuvane
