#include "cli/launch/dry_run.h"

#include <thread>

#include "cli/gpu_access.h"

namespace gpuvane {

Result<std::string> explain_decision(const LaunchRequest& request) {
  const auto engine = start_engine();
  if (!engine) return propagate(engine);
  auto admission = Admission::open(**engine, request);
  if (!admission) return propagate(admission);
  const Decision& decision = admission->decision();
  do {
    if (decision.host.measuring_until) std::this_thread::sleep_until(*decision.host.measuring_until);
    if (const auto decided = admission->decide(request.need); !decided) return propagate(decided);
  } while (decision.host.measuring_until);

  if (!decision.allows_start()) return fmt::format("would wait for {}{}\n", decision.awaited(), decision.explain_all());
  const Assignment assignment = admission->assignment();
  std::string text = fmt::format("would take {} (policy {}){}\n", assignment.name,
                                 kPolicyNames.name(request.need.policy), decision.explain_all());
  for (const auto& [name, value] : assignment.environment) {
    if (value) text += fmt::format("  sets {}={}\n", name, printable(*value));
  }
  return text;
}

}  // namespace gpuvane
