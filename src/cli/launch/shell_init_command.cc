// `update_device_idx`, for scripts that were written around the shell function of that name.

#include <array>
#include <cmath>
#include <cstdlib>

#include "base/units.h"
#include "cli/console.h"
#include "cli/launch/commands.h"
#include "cli/launch/pick.h"
#include "process/shell_quote.h"

namespace gpuvane {
namespace {

constexpr std::string_view kShellHelper = "update-device-idx";
constexpr std::array kShellScalars{
    "current_device_idx", "total_gpu_memory", "max_gpu_memory_gap", "max_gpu_utilization", "constrain_total",
    "cpu_mean_max",       "memory_rate_max",  "constrain_mine",     "constrain_rate",      "username_mine"};
constexpr std::string_view kUsualDevices = "0 1 2 3 4";
constexpr double kUsualGapMib = 5000;
constexpr double kUsualShares = 2;

Result<int> shell_init_main(const Arguments& arguments) {
  if (arguments.operands.front() != "bash") {
    return bad_input("there is no function for '{}', only for bash", printable(arguments.operands.front()));
  }
  // Such scripts export each chosen card in turn, so the mask that counts is the one from before they began.
  const char* const mask = std::getenv("CUDA_VISIBLE_DEVICES");
  const std::string restore_mask =
      mask == nullptr ? "unset CUDA_VISIBLE_DEVICES" : "export CUDA_VISIBLE_DEVICES=" + quote_command({mask});
  std::string variables = R"("available_devices=${available_devices[*]-}")";
  for (const char* name : kShellScalars) variables += fmt::format(" \\\n      \"{0}=${{{0}-}}\"", name);
  return print(fmt::format(R"(update_device_idx() {{
  local gpuvane_answer
  gpuvane_answer=$({}; IFS=' '
    {} {} {}) || {{
    gpuvane_answer=$?
    unset device
    return "$gpuvane_answer"
  }}
  device=${{gpuvane_answer% *}}
  current_device_idx=${{gpuvane_answer#* }}
  echo "current device: $device"
}}
)",
                           restore_mask, quote_command({own_path()}), kShellHelper, variables));
}

Result<int> parse_position(std::string_view text) {
  if (const auto position = parse_integer<int>(trim(text))) return *position;
  return bad_input("'{}' is not a position in available_devices", printable(text));
}

// Scripts turn a limit off by setting it above 100.
Result<double> parse_open_percent(std::string_view text) {
  const auto quantity = parse_quantity(trim(text));
  return quantity && quantity->unit.empty() && quantity->number > 100 ? kAnyUtilization : parse_percent(text);
}

Result<std::vector<int>> parse_device_list(std::string_view text) {
  std::vector<int> devices;
  for (const std::string_view word : split(text, ' ')) {
    const auto index = parse_natural(word);
    if (!index) return propagate(index);
    devices.push_back(*index);
  }
  return devices;
}

Result<> read_shell_limits(const Arguments& variables, LaunchRequest& request) {
  double utilization = kBusyUtilization;
  LoadLimits host{kPoliteCpuPercent, kPoliteRamPercent};
  bool limits_host = true;
  bool limits_user = false;
  double shares = kUsualShares;
  request.need = {.mib = kUsualGapMib, .policy = Policy::first};
  OptionReader options(variables);
  options.read("total_gpu_memory", request.shell_rule->total_mib, parse_size_mib);
  options.read("max_gpu_memory_gap", request.need.mib, parse_size_mib);
  options.read("max_gpu_utilization", utilization, parse_open_percent);
  options.choose("constrain_total", limits_host, {{"true", true}, {"false", false}});
  options.choose("constrain_mine", limits_user, {{"true", true}, {"false", false}});
  options.read("cpu_mean_max", host.cpu_percent, parse_open_percent);
  options.read("memory_rate_max", host.ram_percent, parse_open_percent);
  if (limits_user) {
    options.read("constrain_rate", shares, parse_shares);
    options.read("username_mine", request.host.uid, parse_user);
    request.host.user = share_of(host, shares);
  }
  if (limits_host) request.host.host = host;
  request.need.max_utilization = static_cast<int>(std::ceil(utilization));
  return options.result();
}

// Takes the script's variables as "name=value", and prints the device and its position.
Result<int> shell_helper_main(const Arguments& arguments) {
  Arguments variables;
  for (const std::string& operand : arguments.operands) {
    const std::string name = operand.substr(0, operand.find('='));
    if (operand.size() > name.size() + 1) variables.settings[name] = {operand.substr(name.size() + 1), name};
  }
  LaunchSettings settings{
      .request = {.masks = false,
                  .shell_rule = ShellRule{.ignores_absent_gpus = !variables.text("available_devices")}}};
  std::vector<int> devices = *parse_device_list(kUsualDevices);
  int position = -1;
  OptionReader options(variables);
  options.read("available_devices", devices, parse_device_list);
  options.read("current_device_idx", position, parse_position);
  if (!options.result()) return propagate(options.result());
  if (const auto read = read_shell_limits(variables, settings.request); !read) return propagate(read);

  const auto count = std::ssize(devices);
  // The search starts after the current position, which a script may have set to any integer.
  const auto start = (position % count + 1 + count) % count;
  std::ranges::rotate(devices, devices.begin() + start);
  settings.request.gpus = join_numbers(devices);
  return pick_and_reserve(settings, kUsualHold, [&](const Assignment& assignment) {
    if (assignment.devices != assignment.gpus) {
      warn(fmt::format("under the inherited mask, a job knows GPU {} as device {}; export CUDA_VISIBLE_DEVICES=$device",
                       assignment.gpus.front(), assignment.devices.front()));
    }
    const auto offset = std::ranges::find(devices, assignment.gpus.front()) - devices.begin();
    return fmt::format("{} {}\n", assignment.gpus.front(), (start + offset) % count);
  });
}

}  // namespace

Command shell_init_command() {
  return {.name = "shell-init",
          .summary = "Print a drop-in for the shell function update_device_idx",
          .examples =
              "  eval \"$(gpuvane shell-init bash)\"\n"
              "  available_devices=(0 1 2 3); update_device_idx; python train.py --device $device &\n",
          .operands = {"SHELL", "bash", 1, 1},
          .run = shell_init_main};
}

Command shell_helper_command() {
  return {.name = kShellHelper, .operands = {"VARIABLE", "name=value", 0, kAnyNumber}, .run = shell_helper_main};
}

}  // namespace gpuvane
