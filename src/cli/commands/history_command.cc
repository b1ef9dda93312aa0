#include <tuple>

#include "base/duration_text.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/gpu_access.h"
#include "cli/history_access.h"
#include "cli/output.h"
#include "history/autostart.h"
#include "history/extent.h"
#include "history/recorder.h"
#include "process/command.h"
#include "process/detach.h"
#include "process/shell_quote.h"
#include "text/json_writer.h"

namespace gpuvane {
namespace {

Result<Duration> parse_history_interval(std::string_view text) {
  return parse_interval(text).and_then([](Duration interval) -> Result<Duration> {
    if (interval > 15min) return bad_input("samples must come at least every 15 minutes");
    return interval;
  });
}

Result<std::uint64_t> parse_history_size(std::string_view text) {
  return parse_size_mib(text).and_then([](double mib) -> Result<std::uint64_t> {
    if (mib < 0.25 || mib > 1 << 20) return bad_input("the size must be from 256K to 1T");
    return static_cast<std::uint64_t>(mib * kBytesPerMib);
  });
}

std::vector<std::string> with_recorder_options(std::vector<std::string> words, const Arguments& arguments) {
  for (const std::string name : {"interval", "max-size"}) {
    if (arguments.was_given(name)) words.insert(words.end(), {"--" + name, *arguments.text(name)});
  }
  return words;
}

// The command that starts a recorder with the options that this one was given.
std::vector<std::string> start_command_like(const Arguments& arguments) {
  return with_recorder_options({own_path(), "history", "start"}, arguments);
}

Result<int> run_recorder(const history::Store& store, const history::RecorderSettings& settings, bool is_quiet,
                         std::function<void()> on_first_sample) {
  const auto tell = [is_quiet](std::string_view message) {
    if (!is_quiet) say(message);
  };
  const auto outcome = history::record(store, settings, {own_driver_program(), tell, warn, std::move(on_first_sample)});
  if (outcome == history::RecorderOutcome::was_running_already)
    tell("the history is being recorded already; to change its options, run `gpuvane history stop` first");
  return outcome.map([](history::RecorderOutcome /*outcome*/) { return kSuccess; });
}

Result<int> start_history(const history::Store& store, const history::RecorderSettings& settings,
                          const Arguments& arguments) {
  const bool is_quiet = arguments.flag("quiet");
  const auto announce_start = [&] {
    if (!is_quiet)
      say(fmt::format("recording every {} in {}", format_duration(settings.interval), printable(store.directory())));
  };
  if (arguments.flag("foreground")) return run_recorder(store, settings, is_quiet, announce_start);

  return fork_until_ready([&](const std::function<void()>& ready) {
    close_inherited_descriptors();
    const auto detach = [&] {
      announce_start();
      if (const auto lines = history::cron_lines(start_command_like(arguments)); lines && !is_quiet) {
        // A unit without the same --max-size would delete days that the user meant to keep.
        say(fmt::format("to bring it back after a reboot or a kill, add these with `crontab -e`, or see `{}`:",
                        quote_command(with_recorder_options({"gpuvane", "history", "unit"}, arguments))));
        std::ignore = print(*lines);
      }
      leave_the_terminal();
      ready();
    };
    return conclude([&] { return run_recorder(store, settings, is_quiet, detach); });
  });
}

Result<int> stop_history(const history::Store& store, bool is_quiet) {
  const auto recorder = history::find_recorder(store);
  if (!recorder) return propagate(recorder);
  if (const auto stopped = history::stop_recorder(store); !stopped) return propagate(stopped);
  if (!is_quiet)
    say(*recorder ? "stopped; if cron starts the recorder, remove those lines too" : "no recorder is running");
  return kSuccess;
}

std::string history_status_text(const history::Store& store, const std::optional<history::RunningRecorder>& recorder,
                                const history::Extent& extent, const std::string& warning) {
  std::string text = recorder ? fmt::format("Recorder: running as pid {}, every {}\n", recorder->pid,
                                            format_duration(recorder->interval))
                              : "Recorder: not running; `gpuvane history start` starts it\n";
  text +=
      fmt::format("Files:    {}, {} in {}\n", extent.files,
                  with_unit(static_cast<double>(extent.bytes) / kBytesPerMib, "MiB", 1), printable(store.directory()));
  if (extent.first && extent.last)
    text += fmt::format("Samples:  {} to {}\n", format_local(*extent.first), format_local(*extent.last));
  if (!warning.empty()) text += fmt::format("Warning:  {}\n", warning);
  return text;
}

Result<int> print_history_status(const history::Store& store, OutputFormat format) {
  const auto recorder = history::find_recorder(store);
  if (!recorder) return propagate(recorder);
  const auto extent = history::extent_of(store);
  if (!extent) return propagate(extent);
  const std::string warning = history::last_warning(store);
  if (format == OutputFormat::text) return print(history_status_text(store, *recorder, *extent, warning));
  return print(format_json_document([&](JsonWriter& json) {
    json.boolean("running", recorder->has_value());
    json.number("pid", *recorder && (*recorder)->pid > 0 ? std::optional((*recorder)->pid) : std::nullopt);
    json.seconds("interval_s", *recorder ? std::optional((*recorder)->interval) : std::nullopt);
    json.string("directory", printable(store.directory()));
    json.integer("files", extent->files);
    json.integer("bytes", extent->bytes);
    json.time("first_sample", extent->first);
    json.time("last_sample", extent->last);
    json.string_or_null("warning", warning);
  }));
}

Result<int> history_main(const Arguments& arguments) {
  history::RecorderSettings settings;
  OptionReader options(arguments);
  options.read("interval", settings.interval, parse_history_interval);
  options.read("max-size", settings.most_bytes, parse_history_size);
  if (!options.result()) return propagate(options.result());
  const auto format = choose_format(arguments, kHistoryStatusFormats);
  if (!format) return propagate(format);
  const auto store = history::Store::of_this_host();
  if (!store) return propagate(store);

  const std::string action = arguments.operands.empty() ? "status" : arguments.operands.front();
  if (action == "start") return start_history(*store, settings, arguments);
  if (action == "stop") return stop_history(*store, arguments.flag("quiet"));
  if (action == "status") return print_history_status(*store, *format);
  if (action == "cron") return history::cron_lines(start_command_like(arguments)).and_then(print);
  if (action == "unit") return history::user_unit(start_command_like(arguments)).and_then(print);
  return bad_input("'{}' is not one of start, stop, status, cron, unit", printable(action));
}

}  // namespace

Command history_command() {
  return {.name = "history",
          .summary = "Record the GPUs in the background, for `usage` and --history",
          .examples =
              "  gpuvane history start\n"
              "  gpuvane history status\n"
              "  gpuvane history cron --interval 10s    # the lines that bring it back after a reboot\n"
              "  gpuvane history stop\n",
          .options = {{"interval", "TIME", "The time between samples (default: 60 s)", 'i'},
                      {"max-size", "SIZE", "Delete the oldest days to stay under this size (default: 500M)"},
                      {"foreground", "", "With start, do not detach, as under a service manager"},
                      {"quiet", "", "Print only warnings and errors", 'q'},
                      format_option<kHistoryStatusFormats>()},
          .operands = {"ACTION", "start, stop or status (the default); cron or unit prints what restarts it", 0, 1,
                       "start|stop|status|cron|unit"},
          .run = history_main};
}

}  // namespace gpuvane
