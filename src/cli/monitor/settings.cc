#include "cli/monitor/settings.h"

#include "base/text.h"
#include "base/units.h"
#include "cli/checks.h"
#include "cli/gpu_access.h"
#include "cli/output.h"
#include "launch/under_monitor.h"
#include "recording/recording_file.h"
#include "recording/size_cap.h"

namespace gpuvane {
namespace {

Result<> check_summary_path(const std::string& path) {
  if (format_for_path(path, kSummaryFormats)) return {};
  return bad_input(
      "--summary writes Markdown or JSON. For other formats, record with -o run.gpv, then `gpuvane report run.gpv -o "
      "run{}`",
      printable(lower_case(path.substr(path.rfind('.')))));
}

}  // namespace

Result<MonitorSettings> read_monitor_settings(const Arguments& arguments) {
  const bool is_in_foreground = arguments.command.empty() && !arguments.flag("detach");
  MonitorSettings settings{.prints_samples = is_in_foreground && !arguments.flag("quiet"),
                           .summary_path = arguments.text("summary"),
                           .recording_path = arguments.text("output"),
                           .overwrites = arguments.flag("force")};
  if (arguments.text(kSweepOption)) settings.most_recorded_bytes = kMostJobRecordingBytes;
  OptionReader options(arguments);
  options.read("gpus", settings.gpus, GpuSelection::parse);
  options.read("interval", settings.interval, parse_interval);
  options.read("duration", settings.duration, parse_duration);
  options.read("count", settings.count, parse_sample_count);
  options.read("format", settings.format, [](std::string_view name) { return parse_format(name, kSampleFormats); });
  if (settings.format == OutputFormat::jsonl) {
    settings.fields.assign(kStatusFields.begin(), kStatusFields.end());
    // With these two, `report` gives the same summary of the log as the monitor gave live.
    settings.fields.insert(settings.fields.end(), {Field::energy_j, Field::throttle_reasons});
  } else {
    settings.fields.assign(kClassicFields.begin(), kClassicFields.end());
  }
  options.read("fields", settings.fields, parse_fields);
  Duration release_time = nvml::kDefaultReleaseTime;
  options.read("release-for", release_time, parse_duration);
  if (arguments.flag("detach")) settings.driver_program = own_driver_program(release_time);
  read_checks(options, settings.checks);
  if (!options.result()) return propagate(options.result());

  const auto diagnosis = read_diagnosis_options(arguments);
  if (!diagnosis) return propagate(diagnosis);
  settings.diagnosis = *diagnosis;
  for (const std::string_view name : {"hang-after", "end-hung", "probe"}) {
    if (arguments.command.empty() && arguments.was_given(name))
      return bad_input("--{0} needs a command, as in `gpuvane monitor --{0}{1} -- python train.py`", name,
                       name == "hang-after" ? " 10m" : "");
  }
  return settings;
}

Result<> check_output_paths(const MonitorSettings& settings) {
  if (auto checked = settings.summary_path ? check_summary_path(*settings.summary_path) : Result<>(); !checked)
    return checked;
  const auto& path = settings.recording_path;
  if (!path) return {};
  if (path == "-" || names_a_report(*path)) {
    return bad_input("-o writes a binary recording, such as run.gpv, which `gpuvane report` turns into other formats");
  }
  if (path == settings.summary_path) return bad_input("-o and --summary name the same file");
  return RecordingFile::check_is_free(*path, settings.overwrites);
}

}  // namespace gpuvane
