#include "analysis/death/job_failure.h"

#include <algorithm>
#include <functional>

#include "base/enum_names.h"

namespace gpuvane {

std::vector<const GpuSummary*> gpus_of_job(const Summary& summary) {
  std::vector<const GpuSummary*> gpus = summary.covered_gpus();
  const auto is_used = [](const GpuSummary* gpu) { return gpu->command_use == CommandUse::used; };
  if (std::ranges::any_of(gpus, is_used)) std::erase_if(gpus, std::not_fn(is_used));
  return gpus;
}

Finding death_by(DeathCause cause, std::string message) {
  constexpr EnumNames<DeathCause, 5> kNames{{"unknown", "gpu_oom", "host_oom", "signal", "gpu_fault"}};
  return {.kind = FindingKind::died,
          .severity = Severity::critical,
          .message = std::move(message),
          .text_figures = {{"cause", std::string(kNames.name(cause))}},
          .death_cause = cause};
}

void blame_process(const ProbeEvidence::Origin& origin, Finding& finding) {
  finding.process = origin.process;
  if (origin.rank) finding.suspect_ranks = {*origin.rank};
}

}  // namespace gpuvane
