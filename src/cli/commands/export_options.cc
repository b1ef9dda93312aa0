#include "cli/commands/export_options.h"

#include <unistd.h>

#include <array>

#include "base/text_decoder.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/gpu_access.h"
#include "host/host.h"

namespace gpuvane {
namespace {

struct DcgmOption {
  Option option;
  const char* variable;
  std::string_view refusal;   // if set, the option is hidden from the help and refused for this reason
  std::string_view harmless;  // the one value that is accepted anyway, because it changes nothing
};

constexpr std::string_view kNoKubernetes = "gpuvane does not connect to Kubernetes";
constexpr std::string_view kOnlyGpus = "gpuvane reads only GPUs";
constexpr std::string_view kNoDcgm = "gpuvane reads this machine's drivers itself, without DCGM";
constexpr std::string_view kNoDebugging = "gpuvane has no debug log; `gpuvane doctor` explains missing values";

// clang-format off
constexpr auto kDcgmOptions = std::to_array<DcgmOption>({
  {{"address", "HOST:PORT", "The address to listen on; :9400 is every interface (default: 127.0.0.1:9400)", 'a'}, "DCGM_EXPORTER_LISTEN"},
  {{"collectors", "FILE", "dcgm-exporter's CSV of the metrics to give (default: its own default set)", 'f'}, "DCGM_EXPORTER_COLLECTORS"},
  {{"collect-interval", "TIME", "The time between collections; a bare number is milliseconds (default: 30000)", 'c'}, "DCGM_EXPORTER_INTERVAL"},
  {{"devices", "KIND", "f: MIG instances where there are any (default); g or g:0,1: whole GPUs", 'd'}, "DCGM_EXPORTER_DEVICES_STR"},
  {{"no-hostname", "", "Leave out the host's label", 'n'}, "DCGM_EXPORTER_NO_HOSTNAME"},
  {{"use-old-namespace", "", "Spell the label UUID as uuid", 'o'}, "DCGM_EXPORTER_USE_OLD_NAMESPACE"},
  {{"replace-blanks-in-model-name", "", "Replace the spaces in modelName with hyphens"}, "DCGM_EXPORTER_REPLACE_BLANKS_IN_MODEL_NAME"},
  {{"hpc-job-mapping-dir", "DIR", "Label each GPU with the job ids in DIR/<index>, as hpc_job"}, "DCGM_HPC_JOB_MAPPING_DIR"},

  {{"kubernetes", "", "", 'k'}, "DCGM_EXPORTER_KUBERNETES", kNoKubernetes},
  {{"kubernetes-enable-pod-labels"}, "DCGM_EXPORTER_KUBERNETES_ENABLE_POD_LABELS", kNoKubernetes},
  {{"kubernetes-enable-pod-uid"}, "DCGM_EXPORTER_KUBERNETES_ENABLE_POD_UID", kNoKubernetes},
  {{"kubernetes-gpu-id-type", "TYPE"}, "DCGM_EXPORTER_KUBERNETES_GPU_ID_TYPE", kNoKubernetes, "uid"},
  {{"kubernetes-virtual-gpus"}, "KUBERNETES_VIRTUAL_GPUS", kNoKubernetes},
  {{"kubernetes-enable-dra"}, "KUBERNETES_ENABLE_DRA", kNoKubernetes},
  {{"configmap-data", "NAME", "", 'm'}, "DCGM_EXPORTER_CONFIGMAP_DATA", kNoKubernetes, "none"},
  {{"remote-hostengine-info", "HOST:PORT", "", 'r'}, "DCGM_REMOTE_HOSTENGINE_INFO", kNoDcgm},
  {{"fake-gpus"}, "DCGM_EXPORTER_USE_FAKE_GPUS", kNoDcgm},
  {{"enable-dcgm-log"}, "DCGM_EXPORTER_ENABLE_DCGM_LOG", kNoDcgm},
  {{"switch-devices", "KIND", "", 's'}, "DCGM_EXPORTER_OTHER_DEVICES_STR", kOnlyGpus, "f"},
  {{"cpu-devices", "KIND", "", 'p'}, "DCGM_EXPORTER_CPU_DEVICES_STR", kOnlyGpus, "f"},
  {{"web-config-file", "FILE"}, "DCGM_EXPORTER_WEB_CONFIG_FILE", "gpuvane has no TLS or passwords; put a proxy in front, or use --textfile"},
  {{"web-systemd-socket"}, "DCGM_EXPORTER_SYSTEMD_SOCKET", "gpuvane opens its own socket; use --address"},
  {{"xid-count-window-size", "MS", "", 'x'}, "DCGM_EXPORTER_XID_COUNT_WINDOW_SIZE", "use increase() on gpuvane_xid_errors_total"},
  {{"clock-events-count-window-size", "MS"}, "DCGM_EXPORTER_CLOCK_EVENTS_COUNT_WINDOW_SIZE", "use gpuvane_throttle_reasons"},
  {{"debug"}, "DCGM_EXPORTER_DEBUG", kNoDebugging},
  {{"log-format", "FORMAT"}, "DCGM_EXPORTER_LOG_FORMAT", "gpuvane's few messages are plain text", "text"},
});
// clang-format on

Result<> take_dcgm_options(Arguments& arguments) {
  for (const auto& [option, variable, refusal, harmless] : kDcgmOptions) {
    if (const auto value = environment(variable)) arguments.suggest(std::string(option.name), {*value, variable});
    const auto given = arguments.settings.find(option.name);
    if (given == arguments.settings.end() || refusal.empty()) continue;
    const std::string& value = given->second.value;
    if (option.value.empty() ? parse_switch(value).value_or(true) : value != harmless)
      return bad_input("{} cannot be honoured: {}", given->second.origin, refusal);
  }
  return {};
}

Result<Duration> parse_collect_interval(const std::string& text) {
  return parse_integer<long>(text) ? parse_interval_ms(text) : parse_interval(text);
}

Result<std::vector<exporter::Counter>> read_counters(const std::string& path) {
  const auto text = read_text_file(path);
  if (!text) return propagate(text);
  auto counters = exporter::parse_counters(*text);
  if (!counters) return bad_input("{}: {}", printable(path), counters.error().message);
  for (const std::string& warning : counters->warnings) warn(fmt::format("{}: {}", printable(path), warning));
  return std::move(counters->list);
}

// Parses --devices, and gives true if MIG instances are exported in place of their card. If the value lists GPUs, they
// are stored in `gpus`.
Result<bool> parse_devices(std::string_view text, GpuSelection& gpus) {
  if (text == "f" || text == "g") return text == "f";
  if (!text.starts_with("g:")) return bad_input("'{}' cannot be honoured; write f, g or g:0,1", printable(text));
  const auto chosen = GpuSelection::parse(text.substr(2));
  if (chosen) gpus = *chosen;
  return chosen.map([](const GpuSelection& /*chosen*/) { return false; });
}

}  // namespace

std::vector<Option> export_options() {
  std::vector<Option> options;
  options.reserve(kDcgmOptions.size());
  for (const DcgmOption& dcgm : kDcgmOptions) options.push_back(dcgm.option);
  options.insert(
      options.end(),
      {kGpusOption,
       {"names", "4.8|4.9|both",
        "Give the default metrics of this dcgm-exporter; 4.9 changed names and units (default: 4.8)"},
       {"host-label", "Hostname|hostname",
        "The name of the host's label (default: hostname with --names 4.9, else Hostname)"},
       {"textfile", "FILE", "Keep FILE up to date for node_exporter, and listen only if given an address"},
       {"once", "", "Collect once, write to stdout or the textfile, and exit"},
       {"per-user", "", "Add each user's memory and load"},
       {"per-job", "", "Add each Slurm job's memory and load"},
       {"peak-interval", "TIME", "How often memory is read between collections, to find its peak (default: 250 ms)"},
       {"peak-window", "TIME",
        "Keep reporting a memory peak for this long, for scrapes that are rarer than collections"},
       kReleaseOption});
  return options;
}

void respell_export_options(std::vector<std::string>& words) {
  for (std::string& word : words) {
    for (const DcgmOption& dcgm : kDcgmOptions) {
      if (word.starts_with(fmt::format("-{}=", dcgm.option.letter)))
        word.replace(1, 1, fmt::format("-{}", dcgm.option.name));
    }
  }
}

Result<ExportPlan> read_export_plan(Arguments arguments) {
  if (const auto taken = take_dcgm_options(arguments); !taken) return propagate(taken);
  ExportPlan plan{.settings = {.job_directory = arguments.text("hpc-job-mapping-dir").value_or(""),
                               .by_user = arguments.flag("per-user"),
                               .by_job = arguments.flag("per-job")},
                  .textfile = arguments.text("textfile"),
                  .once = arguments.flag("once")};
  exporter::ExportSettings& settings = plan.settings;
  using exporter::MetricNames;
  MetricNames names = MetricNames::until_4_8;
  bool lacks_host = false;
  bool is_old_namespace = false;
  OptionReader options(arguments);
  options.choose("names", names,
                 {{"4.8", MetricNames::until_4_8}, {"4.9", MetricNames::since_4_9}, {"both", MetricNames::both}});
  settings.counters = exporter::default_counters(names);
  std::string_view host_label = names == MetricNames::since_4_9 ? "hostname" : "Hostname";
  options.read("address", plan.address, exporter::Address::parse);
  options.read("collectors", settings.counters, read_counters);
  options.read("collect-interval", settings.interval, parse_collect_interval);
  options.read("devices", settings.splits_mig, [&](std::string_view text) { return parse_devices(text, plan.gpus); });
  options.read("gpus", plan.gpus, GpuSelection::parse);
  options.read("no-hostname", lacks_host, parse_switch);
  options.read("use-old-namespace", is_old_namespace, parse_switch);
  options.read("replace-blanks-in-model-name", settings.hyphenates_model, parse_switch);
  options.choose("host-label", host_label, {{"Hostname", "Hostname"}, {"hostname", "hostname"}});
  options.read("peak-interval", settings.peak_interval, parse_interval);
  options.read("release-for", plan.release_time, parse_duration);
  options.read("peak-window", settings.peak_window, parse_duration);
  if (!options.result()) return propagate(options.result());

  if (is_old_namespace) settings.uuid_label = "uuid";
  if (!lacks_host)
    settings.host = settings.host.with(host_label, printable(environment("NODE_NAME").value_or(host_name())));
  // This is only a warning, because the scheduler's prolog may create the directory later.
  if (!settings.job_directory.empty() && access(settings.job_directory.c_str(), X_OK) != 0)
    warn(fmt::format("no job can be read from {} yet: {}", printable(settings.job_directory), errno_text(errno)));
  return plan;
}

}  // namespace gpuvane
