#include "importers/prometheus/fleet_reader.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <utility>

#include "base/duration_text.h"
#include "base/text.h"
#include "importers/prometheus/fleet_builder.h"
#include "importers/runs/host_router.h"

namespace gpuvane::prometheus {
namespace {

// However an exporter is configured, it gives at least one of these for each GPU, so they serve to list the GPUs.
constexpr FieldSet kAlwaysExported{Field::memory_used_mib, Field::temperature_c, Field::utilization_percent};

// A reply with this many points takes about 30 MB while it is parsed.
constexpr long kPointsPerPage = 200'000;
constexpr long kSeriesPerGpu = 34;

constexpr Duration kUsualScrapeInterval = 30s;

std::string select_dcgm(const FieldSet& fields, const std::string& match) {
  return fmt::format("{{__name__=~\"{}\"{}{}}}", dcgm_names_for(fields), match.empty() ? "" : ",", match);
}

// gpuvane's own metrics lack labels such as hpc_job, so --match cannot select them directly. They are selected by
// joining them to the DCGM metrics that match.
std::vector<std::string> expressions_for(const MetricSelection& selection) {
  const FieldSet capacity{Field::memory_total_mib, Field::memory_free_mib, Field::memory_reserved_mib};
  return {select_dcgm(selection.fields | kAlwaysExported | capacity, selection.match),
          fmt::format("{{__name__=~\"{}\"}} and on(instance, gpu, UUID, uuid) {}", own_names(selection.users),
                      select_dcgm(kAlwaysExported, selection.match))};
}

using Ask = std::function<Result<std::vector<LabelledSeries>>(const std::string& expression)>;

Result<std::vector<LabelledSeries>> ask_for_selection(const MetricSelection& selection, const Ask& ask) {
  std::vector<LabelledSeries> all;
  for (const std::string& expression : expressions_for(selection)) {
    auto some = ask(expression);
    if (!some) return propagate(some);
    std::ranges::move(*some, std::back_inserter(all));
  }
  return all;
}

GpuReadings gpus_named_in(std::vector<LabelledSeries> series, const HostNames& names) {
  FleetBuilder builder(names);
  builder.load(std::move(series));
  return builder.all_gpus();
}

tl::unexpected<Error> nothing_found(const ApiServer& server, const MetricSelection& selection, std::string_view when) {
  const bool is_narrowed = !selection.match.empty() || !selection.gpus.selects_all();
  return failure("{} has no GPU metrics{}{}{}{}", server.name,
                 selection.match.empty() ? "" : " that match " + printable(selection.match),
                 selection.gpus.selects_all() ? "" : " for these --gpus", when,
                 is_narrowed ? "" : ". Does it scrape `gpuvane export` or dcgm-exporter?");
}

// Takes the median of the gaps between the raw samples of one series.
Result<Duration> find_scrape_interval(const ApiServer& server, const LabelledSeries& series, const TimeRange& range) {
  const auto raw =
      query(server, fmt::format("{}[{}]", selector_of(series), duration_literal(range.to - range.from)), range.to);
  if (!raw) return propagate(raw);
  if (raw->empty() || raw->front().points.size() < 2) return std::min(kUsualScrapeInterval, range.to - range.from);
  const std::vector<SeriesPoint>& points = raw->front().points;
  std::vector<Duration> gaps;
  for (std::size_t i = 1; i < points.size(); ++i) gaps.push_back(points[i].time - points[i - 1].time);
  const auto middle = gaps.begin() + (std::ssize(gaps) - 1) / 2;
  std::nth_element(gaps.begin(), middle, gaps.end());
  return std::min(*middle, range.to - range.from);
}

std::string describe_range(const TimeRange& range) {
  return fmt::format(" from {} to {}", format_local(range.from), format_local(range.to));
}

// A listing does not tell when each exporter was up, so that is sampled if it matters.
Result<HostNames> name_past_hosts(const ApiServer& server, const std::string& every_gpu,
                                  std::span<const LabelledSeries> listing, const TimeRange& range) {
  HostNames names;
  names.compare_cards(listing);
  if (!names.merges_exporters()) return names;
  const long steps = std::clamp<long>(kPointsPerPage / std::ssize(listing), 1, 1000);
  const Duration step = std::max<Duration>((range.to - range.from) / steps, 1s);
  const auto sampled = query_range(server, every_gpu, range.from, range.to, step);
  if (!sampled) return propagate(sampled);
  names.compare_times(*sampled);
  return names;
}

// A range of the past, with all that is needed to fetch it.
struct PastRun {
  const ApiServer* server;
  MetricSelection selection;
  TimeRange range;  // with a step
  long steps_per_page;
  std::vector<std::string> hosts;  // sorted
  HostNames names;
};

// Passes each host's frames to the router, with `elapsed` counted from the host's first.
class FleetPlayer {
 public:
  FleetPlayer(const std::vector<std::string>& hosts, HostRouter& router) : router_(router) {
    for (const std::string& host : hosts) {
      first_times_.try_emplace(host);
      router_.declare(host);
    }
  }

  // The caches of Thanos and VictoriaMetrics move the steps to multiples of their length. Pages can therefore overlap,
  // and a time that has been played already is skipped.
  bool has_played(WallTime time) const { return time <= last_time_; }

  void play(Fleet fleet) {
    last_time_ = fleet.time;
    const std::string* previous = nullptr;
    for (FleetHost& host : fleet.hosts) {
      // A card and its replacement can both have a point for one scrape. Only the first of them is played.
      const bool is_repeat = previous != nullptr && *previous == host.name();
      previous = &host.name();
      const auto first = first_times_.find(host.name());
      if (is_repeat || first == first_times_.end()) continue;
      if (!first->second) first->second = fleet.time;
      host.frame.elapsed = fleet.time - *first->second;
      router_.add(host.frame);
    }
  }

  std::vector<std::string> hosts_without_frames() const {
    std::vector<std::string> hosts;
    for (const auto& [host, first] : first_times_) {
      if (!first) hosts.push_back(host);
    }
    return hosts;
  }

 private:
  HostRouter& router_;
  std::map<std::string, std::optional<WallTime>> first_times_;
  std::optional<WallTime> last_time_;
};

Result<> play_pages(const PastRun& run, FleetPlayer& player, const StopRequest& should_stop) {
  const Duration step = *run.range.step;
  FleetBuilder builder(run.names);
  for (WallTime start = run.range.from; start <= run.range.to;) {
    if (should_stop && should_stop()) return failure("stopped");
    const WallTime end = start + std::min<long>(run.steps_per_page - 1, (run.range.to - start) / step) * step;
    const Ask ask = [&](const std::string& expression) {
      return query_range(*run.server, expression, start, end, step);
    };
    auto page = ask_for_selection(run.selection, ask);
    if (!page) return propagate(page);
    builder.load(std::move(*page));
    for (const WallTime time : builder.times()) {
      // A cache moves a point by less than a step. One from much later would make all further pages seem played.
      if (time < start - step || time > end + step) continue;
      if (!player.has_played(time)) player.play(assemble_fleet(time, builder.at(time), run.selection.gpus));
    }
    start = end + step;
  }
  return {};
}

Result<std::vector<std::string>> read_past_run(const PastRun& run, const SinkForHost& sink_for,
                                               const StopRequest& should_stop) {
  std::vector<HostSink*> sinks;
  HostRouter router([&](const std::string& name) -> Result<FrameSink*> {
    const auto sink = sink_for(name);
    if (!sink) return propagate(sink);
    return sinks.emplace_back(*sink);
  });
  FleetPlayer player(run.hosts, router);
  if (!router.status()) return propagate(router.status());
  if (const auto played = play_pages(run, player, should_stop); !played) return propagate(played);

  const std::vector<std::string> missed = player.hosts_without_frames();
  if (missed.size() == run.hosts.size()) {
    return bad_input("no step of {}{} meets a sample; try a shorter --interval", format_duration(*run.range.step),
                     describe_range(run.range));
  }
  if (!missed.empty())
    return bad_input("no step meets a sample of {}; try a shorter --interval, or leave it out with --match", missed[0]);
  for (std::size_t i = 0; i < sinks.size(); ++i) sinks[i]->finish({.host = run.hosts[i]}, {});
  return run.hosts;
}

}  // namespace

Result<Fleet> read_fleet(const ApiServer& server, const MetricSelection& selection) {
  // The server's clock decides what is now, and all queries are about that one moment.
  std::optional<WallTime> now;
  const Ask ask = [&](const std::string& expression) {
    auto series = query(server, expression, now);
    if (series && !series->empty()) now = series->front().points.front().time;
    return series;
  };
  auto present = ask_for_selection(selection, ask);
  if (!present) return propagate(present);
  auto down = ask(fmt::format("last_over_time({}[1h]) and on(job, instance) up == 0",
                              select_dcgm(kAlwaysExported, selection.match)));
  if (!down) return propagate(down);

  HostNames names;
  names.compare_cards(*present);
  names.compare_cards(*down);
  names.compare_times(*present);
  FleetBuilder builder(names);
  builder.load(std::move(*present));
  const WallTime time = now.value_or(WallTime());
  GpuReadings gpus = builder.at(time);
  for (auto& [key, gpu] : gpus_named_in(std::move(*down), names)) {
    mark_silent(gpu, "Prometheus cannot reach its exporter");
    gpus.try_emplace(key, std::move(gpu));
  }
  Fleet fleet = assemble_fleet(time, std::move(gpus), selection.gpus);
  if (fleet.hosts.empty()) return nothing_found(server, selection, "");
  return fleet;
}

Result<TimeRange> TimeRange::of(const RunSelection& chosen, WallTime now, std::optional<Duration> step) {
  if (!chosen.from) return bad_input("--prometheus needs --from: 2h (ago), 10:03 or '2026-03-01 10:03'");
  const WallTime to = chosen.to ? chosen.to->before(now) : now;
  const WallTime from = chosen.from->before(chosen.from->kind == TimeBound::Kind::time_of_day ? to : now);
  if (to - from < 1ms) return bad_input("--from ({}) must be before --to ({})", format_local(from), format_local(to));
  return TimeRange{from, to, step};
}

Result<RunSource> open_past_run(const ApiServer& server, MetricSelection selection, TimeRange range) {
  const std::string every_gpu = select_dcgm(kAlwaysExported, selection.match);
  const auto listing = query(
      server, fmt::format("last_over_time({}[{}])", every_gpu, duration_literal(range.to - range.from)), range.to);
  if (!listing) return propagate(listing);
  auto names = name_past_hosts(server, every_gpu, *listing, range);
  if (!names) return propagate(names);
  const GpuReadings gpus = gpus_named_in(*listing, *names);
  std::vector<std::string> hosts;
  for (const FleetHost& host : assemble_fleet(range.to, gpus, selection.gpus).hosts) {
    if (hosts.empty() || hosts.back() != host.name()) hosts.push_back(host.name());
  }
  if (hosts.empty()) return nothing_found(server, selection, describe_range(range));

  const auto step =
      range.step ? *range.step : find_scrape_interval(server, *std::ranges::find_if(*listing, names_a_gpu), range);
  if (!step) return propagate(step);
  // The server counts in milliseconds.
  range.step = std::max(std::chrono::floor<std::chrono::milliseconds>(*step), 1ms);
  range.from = std::chrono::floor<std::chrono::milliseconds>(range.from);
  // --gpus is applied here and not by the server, so a page holds the series of every GPU that matches.
  const long steps_per_page = std::clamp<long>(kPointsPerPage / (kSeriesPerGpu * std::ssize(gpus)), 1, kMostSteps);

  RunSource source{.name = selection.match.empty() ? "Prometheus" : printable(selection.match),
                   .can_be_read_again = true};
  source.read = std::bind_front(read_past_run, PastRun{&server, std::move(selection), range, steps_per_page,
                                                       std::move(hosts), std::move(*names)});
  return source;
}

}  // namespace gpuvane::prometheus
