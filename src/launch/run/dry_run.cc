#include "launch/run/dry_run.h"

#include <thread>

#include "base/text.h"

namespace gpuvane {

Result<std::string> explain_decision(Engine& engine, const LaunchRequest& request, const LaunchContext& context) {
  auto admission = Admission::open(engine, request, context);
  if (!admission) return propagate(admission);
  const Decision& decision = admission->decision();
  do {
    if (decision.host.measuring_until) std::this_thread::sleep_for(*decision.host.measuring_until - context.steady());
    if (const auto decided = admission->decide(request.need); !decided) return propagate(decided);
  } while (decision.host.measuring_until);

  const std::string details = decision.explain_all(context.processes());
  if (!decision.allows_start()) return fmt::format("would wait for {}{}\n", decision.awaited(), details);
  const Assignment assignment = admission->assignment();
  std::string text =
      fmt::format("would take {} (policy {}){}\n", assignment.name, kPolicyNames.name(request.need.policy), details);
  for (const auto& [name, value] : assignment.environment) {
    if (value) text += fmt::format("  sets {}={}\n", name, printable(*value));
  }
  return text;
}

}  // namespace gpuvane
