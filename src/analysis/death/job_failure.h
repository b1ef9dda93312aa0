#pragma once

// What every cause of death starts from: how the job failed, and the finding that is made of it.

#include <csignal>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/death/error_line.h"
#include "analysis/death/probe_evidence.h"
#include "analysis/death/signals.h"
#include "analysis/summary.h"

namespace gpuvane {

// What is known of a command that failed, or of a run from within that an exception ended.
struct JobFailure {
  const Summary& summary;
  std::optional<int> status;  // empty for such a run, since its process may go on
  Duration time{};
  std::string_view error;                        // its last, or empty
  const ProbeEvidence::Error* raised = nullptr;  // that error, if a probe saw it
  std::optional<ReportedSignal> signal;          // that ended the command, or else another of its processes
  bool is_signal_from_error = false;

  const FatalSignal* fatal_signal() const { return signal ? find_fatal_signal(signal->number) : nullptr; }

  // A process that aborts does so for a reason of its own, which the rest of the evidence may give.
  bool has_telling_signal() const { return fatal_signal() != nullptr && signal->number != SIGABRT; }

  // An error such as a KeyError outweighs whatever the card did meanwhile.
  bool may_be_of_gpu() const { return error.empty() || concerns_gpu(error) || find_reported_signal(error); }
};

// The cards on which the job was seen. If it was seen on none, as in a container, those on which it may have hidden.
std::vector<const GpuSummary*> gpus_of_job(const Summary& summary);

// A critical `died`, with no evidence or advice yet.
Finding death_by(DeathCause cause, std::string message);

void blame_process(const ProbeEvidence::Origin& origin, Finding& finding);

}  // namespace gpuvane
