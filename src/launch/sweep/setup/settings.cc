
#include "launch/sweep/setup/settings.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/units.h"
#include "host/host.h"
#include "options/metric_option.h"

namespace gpuvane {
namespace {

// These say how this one call behaves. The others are kept in the journal, for a resumed sweep to start from.
constexpr std::array<std::string_view, 7> kOptionsOfOneCall{"param",   "file",   "dir", "detach",
                                                            "dry-run", "format", "sort"};

slurm::ArrayRequest read_array_request(const Arguments& arguments, const SweepOptions& options,
                                       const std::function<void(std::string_view)>& warn) {
  std::vector<std::string> ignored;
  for (const Option& limit : with_limit_options({kNoMaskOption})) {
    const bool applies = limit.name == "num-gpus" || limit.name == "dry-run";
    if (!applies && arguments.was_given(limit.name)) ignored.push_back(fmt::format("--{}", limit.name));
  }
  if (!ignored.empty())
    warn(fmt::format("ignoring {}: Slurm chooses the cards and the time", fmt::join(ignored, ", ")));
  return {.gpus = options.need.count,
          .max_parallel = options.max_parallel,
          .user_arguments = arguments.values(kSbatchOption.name),
          .command = {own_path()}};
}

// Where a switch was turned on. A later source overrides an earlier one.
enum class SwitchSource { none, configuration, suggestion, flag };

SwitchSource source_of_switch(const Arguments& arguments, const std::string& name) {
  if (!arguments.flag(name)) return SwitchSource::none;
  if (!arguments.was_given(name)) return SwitchSource::configuration;
  return arguments.settings.at(name).is_suggested ? SwitchSource::suggestion : SwitchSource::flag;
}

// A flag overrides the opposite one from a file or from the last launch.
Result<> read_recording_choice(const Arguments& arguments, SweepSettings& settings) {
  const SwitchSource on = source_of_switch(arguments, "record");
  const SwitchSource off = source_of_switch(arguments, "no-record");
  if (on == off && on > SwitchSource::configuration) return bad_input("give either --record or --no-record");
  const bool is_off = off != SwitchSource::none && off >= on;
  settings.options.records = arguments.flag("record") && !is_off;
  settings.options.records_from_samples = !is_off;
  settings.record.options.erase(is_off ? "record" : "no-record");
  return {};
}

}  // namespace

std::vector<Option> with_job_options(std::vector<Option> own) {
  own.insert(own.end(), {kMetricOption,
                         {"job-timeout", "TIME", "End a job that runs for longer than this"},
                         {"record", "", "Give each job a monitor of its own, which takes marks and leaves a summary"},
                         {"no-record", "", "Keep no recording for `gpuvane jobs report`"},
                         {"slurm", "", "Submit to Slurm instead of running on this host"},
                         kSbatchOption,
                         kNoMaskOption});
  return with_limit_options(with_diagnosis_options(std::move(own)));
}

Result<SweepSettings> read_sweep_settings(const Arguments& arguments, const std::function<void(std::string_view)>& warn,
                                          const LaunchContext& context) {
  const auto launch = read_launch_settings(arguments, /*may_learn_memory=*/true);
  if (!launch) return propagate(launch);
  std::error_code error;
  SweepSettings settings{.launch = *launch,
                         .options = {.need = launch->request.need,
                                     .learns_memory = launch->learns_memory,
                                     .timeout = launch->timeout,
                                     .fails_fast = arguments.flag("fail-fast")},
                         .record = {context.wall(), host_name(), std::filesystem::current_path(error).string()}};
  for (const auto& [name, setting] : arguments.settings) {
    if (std::ranges::count(kOptionsOfOneCall, name) > 0) continue;
    const bool is_list = name == kSbatchOption.name || name == kMetricOption.name;
    settings.record.options[name] = is_list ? fmt::to_string(fmt::join(setting.values, "\n")) : setting.value;
  }
  if (const auto read = read_recording_choice(arguments, settings); !read) return propagate(read);
  OptionReader options(arguments);
  options.read("retries", settings.record.retries, parse_natural);
  options.read("max-parallel", settings.options.max_parallel, parse_positive);
  options.read("job-timeout", settings.options.job_timeout, parse_interval);
  settings.record.job_timeout = settings.options.job_timeout;
  if (!options.result()) return propagate(options.result());
  const auto diagnosis = read_diagnosis_options(arguments);
  if (!diagnosis) return propagate(diagnosis);
  settings.record.diagnosis = *diagnosis;
  const auto metrics = read_metric_options(arguments);
  if (!metrics) return propagate(metrics);
  for (const OutputMetric& metric : *metrics) {
    if (metric.text.find('\n') != std::string::npos)
      return bad_input("--metric {}: a match lies within one line, so it cannot hold a line break", metric.name);
    settings.record.metrics.push_back(metric.text);
  }
  settings.sort = arguments.text("sort").value_or("");

  if (arguments.flag("slurm")) {
    settings.slurm = read_array_request(arguments, settings.options, warn);
    // squeue would look for the tasks on the wrong cluster.
    const auto names_cluster = [](const std::string& word) {
      return word.starts_with("-M") || word.starts_with("--cluster=") || word.starts_with("--clusters");
    };
    if (std::ranges::any_of(settings.slurm->user_arguments, names_cluster)) {
      return bad_input("--sbatch-arg: to use another cluster, set SLURM_CLUSTERS, which all of Slurm's commands obey");
    }
  } else if (arguments.was_given(kSbatchOption.name)) {
    return bad_input("--sbatch-arg needs --slurm");
  }
  return settings;
}

}  // namespace gpuvane
