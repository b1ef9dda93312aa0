#include <getopt.h>

#include <algorithm>
#include <array>

#include "backends/visible_devices.h"
#include "base/text.h"
#include "cli/option_words.h"
#include "dropin/intel_gpu_top_devices.h"
#include "dropin/smi_arguments.h"
#include "exporter/http/listener.h"
#include "importers/prometheus/curl.h"
#include "launch/bench/bench_plan.h"
#include "launch/submit/submitted_job.h"
#include "launch/sweep/control/selection.h"
#include "monitor/slurm_step.h"
#include "ssh/host_list.h"
#include "target.h"

namespace gpuvane::fuzz {
namespace {

// The program parses one command line, but here getopt_long() would still point into the one before.
void reset_getopt() {
  std::string name = "fuzz";
  const std::array<char*, 2> argv{name.data(), nullptr};
  optind = 0;
  require(getopt(1, argv.data(), "+:") == -1);
}

// Each line is a word.
void command_line(std::string_view input) {
  static const Command command{.options = {{.name = "id", .value = "LIST", .letter = 'i'},
                                           {.name = "format", .value = "LIST"},
                                           {.name = "loop", .value = "SECONDS", .letter = 'l'},
                                           {.name = "quiet", .letter = 'q'}},
                               .operands = {.most = 2}};
  std::vector<std::string> words;
  for (const std::string_view word : split(input.substr(0, input.find('\0')), '\n')) words.emplace_back(word);
  respell_smi(words);
  reset_getopt();
  const OptionWords sorted = sort_option_words(command, words);
  require(std::ssize(sorted.operands) <= command.operands.most);
  for (const std::string& operand : sorted.operands) require(std::ranges::count(words, operand) > 0);
  for (const auto& [name, values] : sorted.values) require(command.find_option(name) != nullptr && !values.empty());
}

std::vector<Device> three_devices(Vendor vendor) {
  std::vector<Device> devices;
  for (const int index : {0, 1, 2}) {
    devices.push_back({.index = index, .uuid = fmt::format("GPU-8a{}f", index)});
    devices.back().vendor = info(vendor).name;
    devices.back().pci = fmt::format("0000:0{}:00.0", index);
  }
  return devices;
}

void names_and_addresses(std::string_view input) {
  if (const auto hosts = ssh::parse_host_list(input); succeeded(hosts)) {
    // ssh would take such a name for an option.
    for (const std::string& host : *hosts) require(!host.empty() && !host.starts_with('-'));
  }
  succeeded(parse_server_url(std::string(input)));
  succeeded(exporter::Address::parse(input));
  succeeded(parse_smi_format(input));
  names_job_ids(input);
  names_jobs(input);
  MonitorSettings settings{.recording_path = std::string(input)};
  // Otherwise every task would write the same file.
  if (succeeded(resolve_output_paths(settings)) && input != "-" && !input.starts_with("/dev/"))
    require(settings.recording_path != input);

  static const std::vector<Device> devices = three_devices(Vendor::intel);
  if (const auto ids = parse_smi_ids(input, devices); succeeded(ids)) succeeded(ids->resolve(devices));
  std::vector<IntelGpu> gpus;
  gpus.reserve(devices.size());
  const kernel::Path nowhere(Platform{.root = "/nonexistent"});
  for (const Device& device : devices)
    gpus.push_back({device, {nowhere / "card0", nowhere / "device", "i915", device.pci, 0x8086}});
  if (const auto index = choose_intel_gpu(gpus, std::string(input)); succeeded(index))
    require(*index >= 0 && *index < std::ssize(devices));

  if (const auto scan = split(input, ' '); scan.size() == 3) succeeded(scan_values(scan[0], scan[1], scan[2]));
}

// Each line is a variable of the environment, as NAME=VALUE.
void masks(std::string_view input) {
  const Variables variables = [lines = split(input, '\n')](const char* name) -> std::optional<std::string> {
    const std::string start = fmt::format("{}=", name);
    const auto found = std::ranges::find_if(lines, [&](std::string_view line) { return line.starts_with(start); });
    return found == lines.end() ? std::nullopt : std::optional(std::string(found->substr(start.size())));
  };
  for (const Vendor vendor : {Vendor::nvidia, Vendor::amd, Vendor::intel, Vendor::huawei}) {
    std::vector<DeviceSample> gpus;
    for (const Device& device : three_devices(vendor)) gpus.push_back({.device = std::make_shared<Device>(device)});
    const VisibleDevices visible = visible_devices(gpus, variables);
    for (const VisibleDevice& device : visible.devices) require(device.gpu >= 0 && device.gpu < std::ssize(gpus));
    mask_for(info(vendor), visible.devices);
  }
}

}  // namespace

std::span<const Target> argument_targets() {
  static constexpr auto kTargets = std::to_array<Target>({
      {"command_line", command_line},
      {"names", names_and_addresses},
      {"masks", masks},
  });
  return kTargets;
}

}  // namespace gpuvane::fuzz
