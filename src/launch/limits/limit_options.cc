#include "launch/limits/limit_options.h"

#include "base/units.h"
#include "model/vendor.h"

namespace gpuvane {
namespace {

// "nvidia|amd|intel|huawei"
std::string_view vendor_choices() {
  static const std::string choices = [] {
    std::string text;
    for (const VendorInfo& vendor : kVendorTable) text += fmt::format("{}{}", text.empty() ? "" : "|", vendor.name);
    return text;
  }();
  return choices;
}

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
  own.insert(
      own.end(),
      {{"mem", "SIZE", "Reserve this much GPU memory, as in 20G; a sweep also takes auto (default: a whole idle GPU)",
        'm'},
       {"num-gpus", "N", "Take this many GPUs, all or none (default: 1)", 'n'},
       {"gpus", "LIST", "The GPUs to choose from, in order of preference (default: all)", 'g'},
       {"vendor", vendor_choices(), "Use this vendor's GPUs (default: the first that has discrete ones)"},
       {"policy", "spread|pack|first|round-robin", "How to choose among the GPUs that have room (default: spread)"},
       {"max-util", "PCT", "Skip a GPU that is this busy; 100 skips none (default: 90, or 10 without --mem)"},
       {"max-jobs-per-gpu", "N", "Skip a GPU that has this many jobs"},
       {"allow-unhealthy", "", "Also choose from GPUs that report a hardware fault"},
       {"max-gpus", "N", "Wait rather than use more GPUs than this, counting your other jobs"},
       {"leave-free", "N", "Leave this many GPUs idle for others"},
       {"max-cpu", "PCT", "Wait while the host's CPU is this busy"},
       {"max-ram", "PCT", "Wait while the host's memory is this full"},
       {"polite", "", "The same as --max-cpu 77 --max-ram 80"},
       {"cpu-window", "TIME", "Average CPU use over this long (default: 200 ms)"},
       {"share", "N", "Wait while your own processes use 1/N or more of the CPU or memory limit"},
       {"user", "USER", "Apply --share to this user's processes (default: your own)"},
       {"timeout", "TIME", "Stop waiting after this long, and exit with status 4"},
       {"dry-run", "", "Explain the decision, and start nothing"}});
  return own;
}

Result<LaunchSettings> read_launch_settings(const Arguments& arguments, bool may_learn_memory) {
  LaunchSettings settings{.request = {.gpus = arguments.text("gpus").value_or(""),
                                      .vendor = lower_case(arguments.text("vendor").value_or("")),
                                      .masks = !arguments.flag(kNoMaskOption.name),
                                      .allows_unhealthy = arguments.flag("allow-unhealthy")},
                          .is_dry_run = arguments.flag("dry-run"),
                          .learns_memory = may_learn_memory && arguments.text("mem") == "auto"};
  LaunchRequest& request = settings.request;
  if (arguments.text("gpus") == "") return bad_input("--gpus names no GPU");
  if (const VendorInfo& vendor = find_vendor(request.vendor); vendor.id != Vendor::other) request.vendor = vendor.name;
  OptionReader options(arguments);
  if (!settings.learns_memory) options.read("mem", request.need.mib, parse_reservation_size);
  options.read("num-gpus", request.need.count, parse_positive);
  options.read("policy", request.need.policy, parse_policy);
  options.read("max-util", request.need.max_utilization, parse_utilization_limit);
  options.read("max-jobs-per-gpu", request.need.max_jobs, parse_positive);
  options.read("max-gpus", request.fair_share.max_gpus, parse_positive);
  options.read("leave-free", request.fair_share.leave_free, parse_natural);
  options.read("timeout", settings.timeout, parse_duration);
  return options.result().and_then([&] { return read_host_limits(arguments, request.host); }).map([&] {
    return settings;
  });
}

}  // namespace gpuvane
