#include "importers/prometheus/fleet_reader.h"

#include <algorithm>
#include <iterator>

#include "base/duration_text.h"
#include "base/text.h"
#include "importers/prometheus/fleet_builder.h"

namespace gpuvane::prometheus {
namespace {

// Any setup has one of these for each GPU.
constexpr FieldSet kTelltales{Field::memory_used_mib, Field::temperature_c, Field::utilization_percent};

// A reply of this many takes about 30 MB while it is parsed.
constexpr long kPointsPerPage = 200'000;
constexpr long kSeriesPerGpu = 24;

constexpr Duration kUsualScrapeInterval = 30s;

std::string select_dcgm(const FieldSet& fields, const std::string& match) {
  return fmt::format("{{__name__=~\"{}\"{}{}}}", dcgm_names_for(fields), match.empty() ? "" : ",", match);
}

// gpuvane's own metrics lack labels such as hpc_job, so they are taken for the GPUs whose other metrics match.
std::vector<std::string> expressions_for(const Selection& selection) {
  const FieldSet capacity{Field::memory_total_mib, Field::memory_free_mib, Field::memory_reserved_mib};
  return {select_dcgm(selection.fields | kTelltales | capacity, selection.match),
          fmt::format("{{__name__=~\"{}\"}} and on(instance, gpu, UUID, uuid) {}", own_names(),
                      select_dcgm(kTelltales, selection.match))};
}

using Ask = std::function<Result<std::vector<Series>>(const std::string& expression)>;

Result<> load_selection(FleetBuilder& builder, const Selection& selection, const Ask& ask) {
  std::vector<Series> all;
  for (const std::string& expression : expressions_for(selection)) {
    auto some = ask(expression);
    if (!some) return propagate(some);
    std::ranges::move(*some, std::back_inserter(all));
  }
  builder.load(std::move(all));
  return {};
}

Fleet narrowed(Fleet fleet, const GpuSelection& gpus) {
  std::erase_if(fleet.gpus, [&](const FleetGpu& gpu) { return !gpus.selects(*gpu.sample.device); });
  return fleet;
}

Fleet roster_of(std::vector<Series> series) {
  FleetBuilder builder;
  builder.load(std::move(series));
  return builder.roster();
}

tl::unexpected<Error> nothing_found(const Server& server, const Selection& selection, std::string_view when) {
  const bool is_narrowed = !selection.match.empty() || !selection.gpus.selects_all();
  return failure("{} has no GPU metrics{}{}{}{}", server.name,
                 selection.match.empty() ? "" : " that match " + printable(selection.match),
                 selection.gpus.selects_all() ? "" : " for these --gpus", when,
                 is_narrowed ? "" : ". Does it scrape `gpuvane export` or dcgm-exporter?");
}

// The middle one of the gaps between the raw samples of one series.
Result<Duration> find_scrape_interval(const Server& server, const Series& series, const Stretch& stretch) {
  const auto raw = query(
      server, fmt::format("{}[{}]", selector_of(series), duration_literal(stretch.to - stretch.from)), stretch.to);
  if (!raw) return propagate(raw);
  if (raw->empty() || raw->front().points.size() < 2) return std::min(kUsualScrapeInterval, stretch.to - stretch.from);
  const std::vector<Point>& points = raw->front().points;
  std::vector<Duration> gaps;
  for (std::size_t i = 1; i < points.size(); ++i) gaps.push_back(points[i].time - points[i - 1].time);
  const auto middle = gaps.begin() + (std::ssize(gaps) - 1) / 2;
  std::nth_element(gaps.begin(), middle, gaps.end());
  return *middle;
}

// Deals fleets out as a frame for each host.
class FrameDealer {
 public:
  FrameDealer(std::span<const std::string> hosts, std::span<FrameSink* const> sinks) {
    for (std::size_t i = 0; i < hosts.size(); ++i) {
      if (sinks[i] != nullptr) seats_[hosts[i]].sink = sinks[i];
    }
  }

  void deal(const Fleet& fleet) {
    for (const FleetGpu& gpu : fleet.gpus) {
      const auto seat = seats_.find(gpu.host);
      if (seat == seats_.end()) continue;
      // A card and its replacement can overlap for a scrape.
      auto& gpus = seat->second.frame.gpus;
      if (gpus.empty() || gpus.back().index() != gpu.sample.index()) gpus.push_back(gpu.sample);
    }
    for (auto& [host, seat] : seats_) {
      if (seat.frame.gpus.empty()) continue;
      if (!seat.first) seat.first = fleet.time;
      seat.frame.time = fleet.time;
      seat.frame.elapsed = fleet.time - *seat.first;
      seat.sink->add(seat.frame);
      seat.frame.gpus.clear();
      has_dealt_any_ = true;
    }
  }

  bool has_dealt_any() const { return has_dealt_any_; }

 private:
  struct Seat {
    FrameSink* sink = nullptr;
    Frame frame;
    std::optional<WallTime> first;
  };

  std::map<std::string, Seat> seats_;
  bool has_dealt_any_ = false;
};

std::string describe_stretch(const Stretch& stretch) {
  return fmt::format(" from {} to {}", format_local(stretch.from), format_local(stretch.to));
}

}  // namespace

Result<Fleet> read_fleet(const Server& server, const Selection& selection) {
  // The server's clock decides what is now, and all queries are about that one moment.
  std::optional<WallTime> now;
  const Ask ask = [&](const std::string& expression) {
    auto series = query(server, expression, now);
    if (series && !series->empty()) now = series->front().points.front().time;
    return series;
  };
  FleetBuilder builder;
  if (const auto loaded = load_selection(builder, selection, ask); !loaded) return propagate(loaded);
  auto down = ask(
      fmt::format("last_over_time({}[1h]) and on(job, instance) up == 0", select_dcgm(kTelltales, selection.match)));
  if (!down) return propagate(down);

  std::map<FleetGpu::Key, FleetGpu> gpus;
  for (FleetGpu& gpu : roster_of(std::move(*down)).gpus) {
    mark_silent(gpu, "Prometheus cannot reach its exporter");
    gpus[gpu.key()] = gpu;
  }
  Fleet fleet = builder.at(now.value_or(WallTime()));
  for (const FleetGpu& gpu : std::exchange(fleet.gpus, {})) gpus[gpu.key()] = gpu;
  for (auto& [key, gpu] : gpus) {
    if (selection.gpus.selects(*gpu.sample.device)) fleet.gpus.push_back(std::move(gpu));
  }
  if (fleet.gpus.empty()) return nothing_found(server, selection, "");
  return fleet;
}

Result<History> History::open(const Server& server, Selection selection, Stretch stretch) {
  const std::string telltales = select_dcgm(kTelltales, selection.match);
  const auto survey =
      query(server, fmt::format("last_over_time({}[{}])", telltales, duration_literal(stretch.to - stretch.from)),
            stretch.to);
  if (!survey) return propagate(survey);
  const Fleet everything = roster_of(*survey);
  const Fleet chosen = narrowed(everything, selection.gpus);
  if (chosen.gpus.empty()) return nothing_found(server, selection, describe_stretch(stretch));
  const auto step =
      stretch.step ? *stretch.step : find_scrape_interval(server, *std::ranges::find_if(*survey, names_a_gpu), stretch);
  if (!step) return propagate(step);

  // The server counts in milliseconds.
  stretch.step = std::max(std::chrono::floor<std::chrono::milliseconds>(*step), 1ms);
  stretch.from = std::chrono::floor<std::chrono::milliseconds>(stretch.from);
  History history(server, std::move(selection), stretch);
  history.steps_per_page_ =
      std::clamp<long>(kPointsPerPage / (kSeriesPerGpu * std::ssize(everything.gpus)), 1, kMostSteps);
  for (const FleetGpu& gpu : chosen.gpus) {
    if (history.hosts_.empty() || history.hosts_.back() != gpu.host) history.hosts_.push_back(gpu.host);
  }
  return history;
}

Result<> History::play(std::span<FrameSink* const> sinks, const std::function<bool()>& should_stop) const {
  const Duration step = *stretch_.step;
  FleetBuilder builder;
  FrameDealer dealer(hosts_, sinks);
  std::optional<WallTime> dealt;
  for (WallTime start = stretch_.from; start <= stretch_.to;) {
    if (should_stop && should_stop()) return failure("stopped");
    const WallTime end = start + std::min<long>(steps_per_page_ - 1, (stretch_.to - start) / step) * step;
    const Ask ask = [&](const std::string& expression) { return query_range(server_, expression, start, end, step); };
    if (const auto loaded = load_selection(builder, selection_, ask); !loaded) return loaded;
    // The caches of Thanos and VictoriaMetrics move the steps to multiples of their length, so pages may even overlap.
    for (const WallTime time : builder.times()) {
      if (time <= dealt) continue;
      dealer.deal(narrowed(builder.at(time), selection_.gpus));
      dealt = time;
    }
    start = end + step;
  }
  if (dealer.has_dealt_any()) return {};
  return bad_input("no step of {}{} meets a sample; try a shorter --interval", format_duration(step),
                   describe_stretch(stretch_));
}

}  // namespace gpuvane::prometheus
