#include "cli/launch/waiting.h"

#include "base/duration_text.h"
#include "cli/console.h"
#include "cli/gpu_access.h"
#include "launch/run/dry_run.h"

namespace gpuvane {

Result<std::unique_ptr<Engine>> start_launcher_engine(const WaitLimit& limit, std::vector<Backend> backends) {
  return start_engine({.backends = std::move(backends), .driver_share = kLauncherDriverShare},
                      [&] { return limit.ends_start_up(); });
}

Result<std::optional<Assignment>> wait_for_gpus(const LaunchSettings& settings, LedgerHandle& handle,
                                                const decltype(AdmissionHooks::after_placement)& after_placement) {
  const AdmissionHooks hooks{
      .start_engine = [](const WaitLimit& limit) { return start_launcher_engine(limit, all_backends()); },
      .on_waiting = [](const std::string& reason) { say("waiting for " + reason); },
      .after_placement = after_placement};
  const auto outcome = wait_in_admission_process(settings, handle, hooks, live_context());
  if (!outcome) return propagate(outcome);
  if (const auto* assignment = std::get_if<Assignment>(&*outcome)) return *assignment;
  say(describe_giving_up(settings.timeout.value_or(0s), std::get<WaitTimedOut>(*outcome).awaited));
  return std::nullopt;
}

std::string describe_giving_up(Duration timeout, const std::string& awaited) {
  return fmt::format("gave up after {} of waiting for {}", format_duration(timeout), awaited);
}

Result<std::string> explain_dry_run(const LaunchRequest& request) {
  const auto engine = start_engine();
  if (!engine) return propagate(engine);
  return explain_decision(**engine, request, live_context());
}

}  // namespace gpuvane
