#pragma once

// What a run came to. The reports only lay this out.

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "analysis/findings/finding.h"
#include "analysis/stats/distribution.h"
#include "analysis/stats/energy.h"
#include "analysis/stats/phases.h"
#include "analysis/stats/process_totals.h"
#include "model/run.h"

namespace gpuvane {

struct FieldSummary {
  Stats stats;  // of the known samples; the count may be 0
  // The last caveat on a known sample; or, if none was known, why not.
  Status note = Status::ok;
};

// Whether the monitored command used a GPU. Without a command it is `unknown`.
enum class CommandUse { used, unused, unknown };

enum class LeakVerdict {
  leak,
  none,
  too_short,
  unknown,  // there were no readings of memory
};

std::string_view verdict_name(LeakVerdict verdict);

struct GpuSummary {
  Device device;
  std::uint64_t samples = 0;
  FieldSet watched_codes;  // the states and masks that could be read
  std::map<Field, FieldSummary> gauges;
  std::map<Field, double> counter_growth;  // other than energy
  std::optional<Energy> energy;
  std::vector<ProcessUse> processes;
  std::uint64_t forgotten_processes = 0;
  CommandUse command_use = CommandUse::unknown;
  Usage by_command;
  Usage by_others;
  LeakVerdict leak_verdict = LeakVerdict::unknown;  // with a command, on its memory alone

  bool could_judge_leaks() const { return leak_verdict == LeakVerdict::leak || leak_verdict == LeakVerdict::none; }

  // The GPU's part in a phase. Its energy is by the method of the whole run.
  Usage usage_in(const Phase& phase) const;
  std::optional<double> joules_in(const Phase& phase) const;

  // Nothing unless some sample was known.
  std::optional<Stats> stats(Field field) const;
};

struct Summary {
  RunStart start;
  RunEnd end;
  std::uint64_t samples = 0;
  std::optional<Duration> duration;  // from the first sample to the last
  std::optional<WallTime> earliest;
  std::optional<WallTime> latest;
  std::vector<GpuSummary> gpus;
  std::vector<Finding> findings;
  std::vector<Phase> phases;
  Usage host;  // the whole machine's memory and CPU

  std::vector<int> gpu_indices() const;

  // The GPUs that findings and gates are about: all but those that a monitored command is known not to have used.
  std::vector<const GpuSummary*> covered_gpus() const;
};

}  // namespace gpuvane
