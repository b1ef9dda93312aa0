#include "cli/history_access.h"

#include "history/store.h"
#include "history/upkeep.h"
#include "importers/prometheus/fleet_reader.h"

namespace gpuvane {

Result<TimeWindow> window_before(WallTime now, RunSelection selection) {
  constexpr Duration kWeek = 7 * 24h;
  if (!selection.from) {
    const WallTime end = selection.to ? selection.to->before(now) : now;
    selection.from = {TimeBound::Kind::date, (end - kWeek).time_since_epoch()};
  }
  return prometheus::TimeRange::of(selection, now, std::nullopt).map([](const prometheus::TimeRange& range) {
    return TimeWindow{range.from, range.to};
  });
}

Result<std::vector<std::string>> find_history_files(TimeWindow window) {
  const auto store = history::Store::of_this_host();
  if (!store) return propagate(store);
  auto paths = store->paths_between(window.from, window.to);
  if (!paths || !paths->empty()) return paths;
  const auto days = store->files();
  if (!days) return propagate(days);
  if (days->empty()) return failure("there is no history on this host yet; `gpuvane history start` begins one");
  return bad_input("the history has no sample from {} to {}; `gpuvane history status` says what it has",
                   format_local(window.from), format_local(window.to));
}

Result<std::optional<HistoryReading>> open_history(const Arguments& arguments, ReadOptions options) {
  if (!arguments.flag("history")) return std::nullopt;
  std::string other = arguments.operands.empty() ? "" : "a FILE";
  for (const std::string name : {"prometheus", "hosts", "name"}) {
    if (arguments.was_given(name)) other = "--" + name;
  }
  if (!other.empty() && arguments.was_given("history"))
    return bad_input("give either {} or --history, not both", other);
  if (!other.empty()) return std::nullopt;

  const WallTime now = system_clock().wall();
  const auto window = window_before(now, options.selection);
  if (!window) return propagate(window);
  auto paths = find_history_files(*window);
  if (!paths) return propagate(paths);
  options.selection.from = {TimeBound::Kind::date, window->from.time_since_epoch()};
  options.selection.to = {TimeBound::Kind::date, window->to.time_since_epoch()};
  options.expects_unfinished = true;
  const auto store = history::Store::of_this_host();
  if (!store) return propagate(store);
  // The first file may end before the window begins.
  const bool has_thinned_days = window->from < now - history::kUnthinnedAge && is_thinned(*store, paths->front());
  return HistoryReading{std::move(*paths), std::move(options), has_thinned_days};
}

}  // namespace gpuvane
