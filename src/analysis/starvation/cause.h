#pragma once

// Decides from the evidence on the host why a card waited. It says `unknown` unless one cause clearly accounts for most
// of the waiting.

#include <string_view>

#include "analysis/starvation/host_evidence.h"

namespace gpuvane {

enum class StarvationCause { unknown, loader_cpu, loader_wait, disk, python, too_few_cores, cpu_quota };

std::string_view cause_name(StarvationCause cause);

struct Diagnosis {
  StarvationCause cause = StarvationCause::unknown;
  bool is_in_workers = false;         // rather than in the thread that feeds the card
  const Looks* looks = nullptr;       // those of the process at fault; it points into the evidence, or is null
  double queued_share = 0;            // of the time in which that process wanted a core
  bool is_crowded_by_itself = false;  // the job alone wants more cores than it may use

  bool blames_other_processes() const { return cause == StarvationCause::too_few_cores && !is_crowded_by_itself; }
};

// `busy_share` is the card's utilization over the same time, from 0 to 1.
Diagnosis diagnose(const HostEvidence& evidence, double busy_share);

// The share of the time in which the feeding threads ran or were queued.
double feeder_demand(const HostEvidence& evidence);

// The lines of the process at fault, without one that only waits for the GPU.
struct HotLines {
  std::vector<LineShare> lines;
  std::optional<StackFrame> hottest;  // empty if it cannot be told from such a line
};

HotLines find_hot_lines(const HostEvidence& evidence, const Diagnosis& diagnosis, double busy_share);

}  // namespace gpuvane
