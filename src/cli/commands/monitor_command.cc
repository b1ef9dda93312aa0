#include "base/units.h"
#include "cli/checks.h"
#include "cli/console.h"
#include "cli/gpu_access.h"
#include "cli/monitor/detached.h"
#include "cli/monitor/session.h"
#include "cli/monitor/slurm_step.h"
#include "cli/monitor/wrapped.h"
#include "recording/recording_file.h"

namespace gpuvane {
namespace {

Result<MonitorSettings> read_settings(const Arguments& arguments) {
  MonitorSettings settings{.prints_samples = !arguments.flag("quiet"),
                           .summary_path = arguments.text("summary"),
                           .recording_path = arguments.text("output"),
                           .overwrites = arguments.flag("force")};
  OptionReader options(arguments);
  options.read("gpus", settings.gpus, GpuSelection::parse);
  options.read("interval", settings.interval, parse_interval);
  options.read("duration", settings.duration, parse_duration);
  options.read("count", settings.count, parse_sample_count);
  options.choose("format", settings.format,
                 {{"text", SampleFormat::text}, {"csv", SampleFormat::csv}, {"jsonl", SampleFormat::jsonl}});
  if (settings.format == SampleFormat::jsonl) {
    settings.fields.assign(kStatusFields.begin(), kStatusFields.end());
    // So that `report` can say of the log what the live summary says.
    settings.fields.insert(settings.fields.end(), {Field::energy_j, Field::throttle_reasons});
  } else {
    settings.fields.assign(kClassicFields.begin(), kClassicFields.end());
  }
  options.read("fields", settings.fields, parse_fields);
  read_checks(options, settings.checks);
  return options.result().map([&] { return settings; });
}

Result<int> monitor_main(const Arguments& arguments) {
  auto settings = read_settings(arguments);
  if (!settings) return propagate(settings);
  const auto is_our_turn = settle_outputs(*settings);
  if (!is_our_turn) return propagate(is_our_turn);
  if (!*is_our_turn) return run_unmonitored(arguments.command);
  if (const auto checked = check_output_paths(*settings); !checked) return propagate(checked);
  if (arguments.flag("detach")) {
    if (!arguments.command.empty()) return bad_input("--detach takes no command; run it yourself, then `gpuvane stop`");
    return monitor_detached(*settings, arguments.text("name"));
  }
  if (arguments.text("name")) return bad_input("--name names a detached monitor; add --detach");
  return arguments.command.empty() ? monitor_in_foreground(*settings)
                                   : monitor_command_run(*settings, arguments.command);
}

}  // namespace

Result<> check_output_paths(const MonitorSettings& settings) {
  if (extension_of(settings.summary_path) == "html") {
    return bad_input(
        "--summary writes Markdown or JSON. For a page, record with -o run.gpv, then `gpuvane report run.gpv -o "
        "run.html`");
  }
  const auto& path = settings.recording_path;
  if (!path) return {};
  const std::string extension = extension_of(path);
  if (path == "-" || extension == "html" || extension == "csv" || extension == "json" || extension == "jsonl") {
    return bad_input("-o writes a binary recording, such as run.gpv, which `gpuvane report` turns into other formats");
  }
  if (path == settings.summary_path) return bad_input("-o and --summary name the same file");
  return RecordingFile::check_is_free(*path, settings.overwrites);
}

Command monitor_command() {
  return {.name = "monitor",
          .summary = "Sample the GPUs, or watch a command (after --), then summarize",
          .examples =
              "  gpuvane monitor --gpus 0,2 --interval 0.5\n"
              "  gpuvane monitor -o run.gpv --fail-on memory_leak -- python train.py\n"
              "  gpuvane monitor --duration 10m --format csv > gpu.csv\n"
              "  gpuvane monitor --detach; ./bench.sh; gpuvane stop\n",
          .options = {kGpusOption,
                      {"interval", "TIME", "Between samples, as in 0.5, 500ms or 2m (default: 1 s)", 'i'},
                      {"duration", "TIME", "Stop sampling after this long", 'd'},
                      {"count", "N", "Stop sampling after this many samples", 'n'},
                      {"fields", "FIELDS", "The metrics to print, or all; see `gpuvane fields`"},
                      {"format", "text|csv|jsonl", "Of the samples (default: text)"},
                      {"summary", "FILE", "Write the summary there instead; JSON if it ends in .json"},
                      {"quiet", "", "Print no samples, only the summary", 'q'},
                      {"output", "FILE", "Record the run, for `report` and `compare`; %h is the host", 'o'},
                      {"force", "", "Overwrite the recording if it exists"},
                      kFailOnOption,
                      {"detach", "", "Go on in the background until `gpuvane stop`"},
                      {"name", "NAME", "The name of the detached monitor"}},
          .wraps_a_command = true,
          .run = monitor_main};
}

}  // namespace gpuvane
