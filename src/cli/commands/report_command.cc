#include <algorithm>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "analysis/fleet/side_by_side.h"
#include "analysis/summarizer.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/checks.h"
#include "cli/console.h"
#include "cli/fleet_access.h"
#include "cli/history_access.h"
#include "cli/output.h"
#include "cli/read_options.h"
#include "monitor/own_recording.h"
#include "report/run_report.h"

namespace gpuvane {
namespace {

Result<RunSource> open_files_to_report(const std::vector<std::string>& paths, const ReadOptions& reading) {
  if (paths.size() < 2 || !std::ranges::all_of(paths, is_recording_file)) return joined_files(paths, reading);
  // --gpus, --from and --to are left out here, because one host's files may satisfy them only when they are joined.
  const auto are_nodes = ran_side_by_side(separate_recordings(paths, {.on_file = reading.on_file}));
  if (!are_nodes) return propagate(are_nodes);
  return *are_nodes ? separate_recordings(paths, reading) : joined_files(paths, reading);
}

Result<RunSource> open_range_to_report(const FleetAccess& fleet, const ReadOptions& reading) {
  const auto range = prometheus::TimeRange::of(reading.selection, system_clock().wall(), reading.import.interval);
  if (!range) return propagate(range);
  return prometheus::open_past_run(fleet.server, {fleet.match, reading.selection.gpus, kSummaryFields}, *range);
}

int check_each_node(const std::vector<Check>& checks, const FleetSummary& fleet) {
  int status = kSuccess;
  for (const NamedRun& node : fleet.nodes) {
    const std::string prefix = fleet.nodes.size() > 1 ? node.name + ": " : "";
    status = std::max(status, announce(evaluate_checks(checks, node.summary), prefix));
  }
  return status;
}

bool looks_like_job_or_sweep(const std::string& word) {
  std::error_code ignored;
  return (word.starts_with('j') && parse_integer<unsigned>(word.substr(1))) ||
         std::filesystem::exists(word + "/journal", ignored);
}

// A detached monitor is named as for `stop`: by --name, by an operand that is no file, or by nothing.
Result<std::vector<std::string>> find_files_to_report(const Arguments& arguments) {
  std::vector<std::string> paths = arguments.operands;
  const auto name = arguments.text("name");
  if (name && !paths.empty()) return bad_input("give either a FILE or --name, not both");
  if (paths.empty()) {
    const auto monitor = find_monitor(name);
    if (!name && !monitor && monitor.error().kind != Error::Kind::bad_input)
      return bad_input(
          "`report` needs a FILE, a detached monitor, --history or --prometheus. See `gpuvane report --help`");
    return find_recording_of_monitor(name).map([](const std::string& path) { return std::vector{path}; });
  }
  for (std::string& path : paths) {
    std::error_code ignored;
    const bool is_file = std::filesystem::exists(path, ignored) && !std::filesystem::is_directory(path, ignored);
    if (path == "-" || is_file) continue;
    if (!find_monitor(path)) {
      if (!looks_like_job_or_sweep(path)) continue;
      return bad_input("{0} is no file. For a submitted job or a sweep, use `gpuvane jobs report {0}`",
                       printable(path));
    }
    const auto recording = find_recording_of_monitor(path);
    if (!recording) return propagate(recording);
    path = *recording;
  }
  return paths;
}

RunSource open_history_to_report(const HistoryReading& history) {
  if (history.has_thinned_days) {
    warn(
        "days over a week old have been thinned, so means and percentiles are only rough there; "
        "`gpuvane usage` has the exact hours and energy");
  }
  RunSource source = joined_files(history.paths, history.options);
  source.name = "History";
  return source;
}

Result<int> report_main(const Arguments& arguments) {
  const auto format = choose_report_format(arguments);
  if (!format) return propagate(format);
  std::vector<Check> checks;
  OptionReader options(arguments);
  read_checks(options, checks);
  ReadOptions reading = read_options(options);
  reading.warns_of_dropped_failures = true;
  if (!options.result()) return propagate(options.result());
  const bool names_monitor = arguments.text("name").has_value();
  if (names_monitor && arguments.was_given("prometheus"))
    return bad_input("give either --name or --prometheus, not both");
  const auto history = open_history(arguments, reading);
  if (!history) return propagate(history);
  const auto fleet = names_monitor || *history ? std::nullopt : open_fleet(arguments);
  if (!fleet) return propagate(fleet);
  const auto paths = *fleet || *history ? std::vector<std::string>() : find_files_to_report(arguments);
  if (!paths) return propagate(paths);
  auto output = Output::open(arguments.text("output"), Privacy::personal, *paths);
  if (!output) return propagate(output);

  const auto source = *history ? open_history_to_report(**history)
                      : *fleet ? open_range_to_report(**fleet, reading)
                               : open_files_to_report(*paths, reading);
  if (!source) return propagate(source);
  const auto summary = write_report(*source, {.format = *format,
                                              .write = [&](std::string_view text) { return output->write(text); },
                                              .on_warning = warn,
                                              .needs_summary = !checks.empty(),
                                              .replaces_file = output->replaces_file(),
                                              .is_brief = arguments.flag(kBriefOption.name),
                                              .is_being_recorded = std::ranges::any_of(*paths, is_being_recorded)});
  if (!summary) return propagate(summary);
  return *summary ? check_each_node(checks, **summary) : kSuccess;
}

}  // namespace

Command report_command() {
  return {
      .name = "report",
      .summary = "Summarize a recording, the history, or another tool's logs",
      .examples =
          "  gpuvane report run.gpv --gpus 0 --from 5m\n"
          "  gpuvane report run.gpv -o run.html\n"
          "  gpuvane report run.gpv --brief\n"
          "  gpuvane monitor --detach --name bench; gpuvane report bench\n"
          "  gpuvane report --history --from 02:30 --to 03:30\n"
          "  gpuvane report gpu.csv --fail-on memory_leak\n"
          "  zcat gpu.log.gz | gpuvane report - --format json\n"
          "  gpuvane report --prometheus http://prometheus:9090 --from 12h --match 'hpc_job=\"123\"'\n",
      .options = with_fleet_options(
          with_read_options({format_option<kReportFormats>(),
                             kOutputOption,
                             kFailOnOption,
                             kHistoryOption,
                             kBriefOption,
                             {"name", "NAME", "Report on this detached monitor, which goes on running"}})),
      .operands =
          {"FILE",
           "Recordings or logs of one or more hosts, each host's in order, or a detached monitor's name; - is stdin", 0,
           kAnyNumber},
      .run = report_main};
}

}  // namespace gpuvane
