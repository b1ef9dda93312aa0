#include "launch/limits/limit_options.h"

#include "base/units.h"

namespace gpuvane {
namespace {

Result<> read_host_limits(const Arguments& arguments, HostLimits& limits) {
  if (arguments.flag("polite")) limits.host = {kPoliteCpuPercent, kPoliteRamPercent};
  std::optional<double> shares;
  OptionReader options(arguments);
  options.read("max-cpu", limits.host.cpu_percent, parse_percent);
  options.read("max-ram", limits.host.ram_percent, parse_percent);
  options.read("cpu-window", limits.cpu_window, parse_cpu_window);
  options.read("share", shares, parse_shares);
  options.read("user", limits.uid, parse_user);
  if (!options.result()) return options.result();
  if (limits.uid && !shares) return bad_input("--user names whose share to limit; add --share N");
  if (shares) limits.user = share_of(limits.host, *shares);
  return {};
}

}  // namespace

std::vector<Option> with_limit_options(std::vector<Option> own) {
  own.insert(own.end(),
             {{"mem", "SIZE",
               "The GPU memory that the job needs, as in 20G; in a sweep, auto too (default: a whole idle GPU)", 'm'},
              {"num-gpus", "N", "Take this many GPUs, all or none (default: 1)", 'n'},
              {"gpus", "LIST", "The GPUs to choose from, in order of preference (default: all)", 'g'},
              {"vendor", "nvidia|amd|intel|huawei", "Whose GPUs to use (default: the first with discrete GPUs)"},
              {"policy", "spread|pack|first|round-robin", "Which of the GPUs that fit to take (default: spread)"},
              {"max-util", "PCT", "Skip a GPU this busy (default: 90, or 10 without --mem; 100: never)"},
              {"max-jobs-per-gpu", "N", "Skip a GPU that has this many jobs"},
              {"max-gpus", "N", "Hold no more than this many GPUs, counting your other jobs"},
              {"leave-free", "N", "Leave this many GPUs idle for others"},
              {"max-cpu", "PCT", "Wait while the host's CPU is this busy"},
              {"max-ram", "PCT", "Wait while the host's memory is this full"},
              {"polite", "", "The same as --max-cpu 77 --max-ram 80"},
              {"cpu-window", "TIME", "Over which CPU use is averaged (default: 200ms)"},
              {"share", "N", "Wait while you use an Nth of those limits"},
              {"user", "USER", "Whose share that is (default: yours)"},
              {"timeout", "TIME", "Give up after waiting this long, and exit 4"},
              {"dry-run", "", "Explain the decision, and start nothing"}});
  return own;
}

Result<LaunchSettings> read_launch_settings(const Arguments& arguments, bool may_learn_memory) {
  LaunchSettings settings{.request = {.gpus = arguments.text("gpus").value_or(""),
                                      .vendor = lower_case(arguments.text("vendor").value_or("")),
                                      .masks = !arguments.flag(kNoMaskOption.name)},
                          .is_dry_run = arguments.flag("dry-run"),
                          .learns_memory = may_learn_memory && arguments.text("mem") == "auto"};
  Request& request = settings.request;
  if (arguments.text("gpus") == "") return bad_input("--gpus names no GPU");
  if (request.vendor == "ascend") request.vendor = "huawei";
  OptionReader options(arguments);
  if (!settings.learns_memory) options.read("mem", request.need.mib, parse_claim);
  options.read("num-gpus", request.need.count, parse_positive);
  options.read("policy", request.need.policy, parse_policy);
  options.read("max-util", request.need.max_utilization, parse_utilization_limit);
  options.read("max-jobs-per-gpu", request.need.max_jobs, parse_positive);
  options.read("max-gpus", request.manners.max_gpus, parse_positive);
  options.read("leave-free", request.manners.leave_free, parse_natural);
  options.read("timeout", settings.timeout, parse_duration);
  return options.result().and_then([&] { return read_host_limits(arguments, request.host); }).map([&] {
    return settings;
  });
}

}  // namespace gpuvane
