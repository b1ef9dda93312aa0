#include <algorithm>

#include "analysis/usage/usage_tally.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/fleet_access.h"
#include "cli/history_access.h"
#include "cli/host_options.h"
#include "cli/output.h"
#include "cli/read_options.h"
#include "importers/json/usage_reader.h"
#include "report/usage/usage_report.h"
#include "ssh/ask.h"

namespace gpuvane {
namespace {

// The tally cuts to the window itself, because it needs the samples on both sides of each edge.
RunSource whole_files(std::vector<std::string> paths, ReadOptions reading) {
  reading.selection.from.reset();
  reading.selection.to.reset();
  return separate_recordings(std::move(paths), std::move(reading));
}

Result<UsageReport> usage_in_files(const std::vector<std::string>& paths, const ReadOptions& reading, WallTime now) {
  UsageQuestion question{.now = now};
  if (reading.selection.from || reading.selection.to) {
    const auto window = window_before(now, reading.selection);
    if (!window) return propagate(window);
    if (reading.selection.from) question.from = window->from;
    if (reading.selection.to) question.to = window->to;
  }
  return tally_usage(whole_files(paths, reading), question);
}

Result<UsageReport> usage_in_history(TimeWindow window, ReadOptions reading, WallTime now) {
  auto paths = find_history_files(window);
  if (!paths) return propagate(paths);
  reading.expects_unfinished = true;
  RunSource source = whole_files(std::move(*paths), std::move(reading));
  source.name = "the history";
  return tally_usage(source, {now, window.from, window.to});
}

// A step of a minute for a week. Every scrape would take the server far longer, and hardly change the hours.
Duration usage_step_for(TimeWindow window) {
  const Duration length = window.to - window.from;
  return std::chrono::ceil<std::chrono::milliseconds>(std::max(length / 10'080, std::min<Duration>(length / 100, 15s)));
}

Result<UsageReport> usage_in_prometheus(const FleetAccess& fleet, TimeWindow window, const ReadOptions& reading,
                                        WallTime now) {
  constexpr FieldSet kFields{Field::utilization_percent, Field::memory_used_mib, Field::power_w, Field::energy_j};
  const Duration step = reading.import.interval.value_or(usage_step_for(window));
  return prometheus::open_past_run(fleet.server, {fleet.match, reading.selection.gpus, kFields, /*users=*/true},
                                   {window.from, window.to, step})
      .and_then([&](const RunSource& source) { return tally_usage(source, {now, window.from, window.to, step}); });
}

// Each host adds up its own history, so only the sums travel.
UsageReport usage_on_hosts(const HostOptions& chosen, TimeWindow window, const Arguments& arguments,
                           OutputFormat format) {
  std::vector<std::string> question{"usage", "--format", "json", "--from", format_utc(window.from)};
  // Without --to each host goes up to its own present, so that a clock that is ahead does not hide who is idle now.
  if (arguments.text("to")) question.insert(question.end(), {"--to", format_utc(window.to)});
  if (const auto gpus = arguments.text("gpus")) question.push_back("--gpus=" + *gpus);
  if (format == OutputFormat::html || arguments.flag("timeline")) question.emplace_back("--timeline");
  const ssh::Replies replies = ssh::run_gpuvane_on(chosen.hosts, question, chosen.timeout);

  UsageReport report{.window = window};
  for (std::size_t i = 0; i < replies.size(); ++i) {
    const std::string name = printable(chosen.hosts[i]);
    const auto cards = replies[i].and_then([&](const std::string& json) { return read_usage_of_host(json, name); });
    report.asked.push_back({name, cards ? "" : cards.error().message});
    if (cards) report.cards.insert(report.cards.end(), cards->begin(), cards->end());
  }
  return report;
}

Result<UsageReport> find_usage(const Arguments& arguments, const ReadOptions& reading, OutputFormat format) {
  const WallTime now = system_clock().wall();
  const auto hosts = read_host_options(arguments);
  if (!hosts) return propagate(hosts);
  // `--hosts none` asks about this machine, whatever server the configuration names.
  const bool skips_server = *hosts || (arguments.was_given("hosts") && !arguments.was_given("prometheus"));
  const auto fleet = skips_server ? std::nullopt : open_fleet(arguments);
  if (!fleet) return propagate(fleet);
  if (!arguments.operands.empty()) return usage_in_files(arguments.operands, reading, now);
  const auto window = window_before(now, reading.selection);
  if (!window) return propagate(window);
  if (*hosts) return usage_on_hosts(**hosts, *window, arguments, format);
  return *fleet ? usage_in_prometheus(**fleet, *window, reading, now) : usage_in_history(*window, reading, now);
}

std::string lay_out_usage(const UsageReport& report, OutputFormat format, const Arguments& arguments) {
  if (format == OutputFormat::json) return usage_json(report, arguments.flag("timeline"));
  if (format == OutputFormat::html) return usage_html(report);
  return format == OutputFormat::csv ? usage_csv(report) : usage_text(report, output_width());
}

Result<int> usage_main(const Arguments& arguments) {
  const auto format = choose_format(arguments, kUsageFormats);
  if (!format) return propagate(format);
  OptionReader options(arguments);
  const ReadOptions reading = read_options(options);
  if (!options.result()) return propagate(options.result());
  auto output = Output::open(arguments.text("output"), Privacy::personal, arguments.operands);
  if (!output) return propagate(output);
  const auto report = find_usage(arguments, reading, *format);
  if (!report) return propagate(report);
  if (const auto written = output->write(lay_out_usage(*report, *format, arguments)); !written)
    return propagate(written);
  for (const auto& [name, error] : report->asked) {
    if (*format == OutputFormat::csv && !error.empty()) warn(fmt::format("{} is left out: {}", name, error));
  }
  if (report->cards.empty() && !report->asked.empty()) return failure("no host gave its usage");
  return kSuccess;
}

}  // namespace

Command usage_command() {
  std::vector<Option> options = with_read_options(
      {format_option<kUsageFormats>(), kOutputOption, {"timeline", "", "In JSON, add who held each card when"}});
  std::ranges::find(options, "from", &Option::name)->help =
      "Start at this time: 30d (ago), 03:00 or '2026-03-01 10:03' (default: 7d, or all of each FILE)";
  std::ranges::find(options, "interval", &Option::name)->help = "With --prometheus, the time between samples";
  return {.name = "usage",
          .summary = "Add up each user's and card's GPU-hours, idle hours, memory and energy",
          .examples =
              "  gpuvane usage\n"
              "  gpuvane usage --from 30d -o usage.html\n"
              "  gpuvane usage --hosts gpu1,gpu2\n"
              "  gpuvane usage run1.gpv run2.gpv --format csv\n"
              "  gpuvane usage --prometheus http://prometheus:9090\n",
          .options = with_host_options(with_fleet_options(std::move(options))),
          .operands = {"FILE", "Recordings or logs to read in place of the history; - is stdin", 0, kAnyNumber},
          .shared_section = kLabSection,
          .run = usage_main};
}

}  // namespace gpuvane
