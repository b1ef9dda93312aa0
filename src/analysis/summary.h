#pragma once

// The figures and findings of one run. The reports lay these out and compute nothing of their own.

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "analysis/findings/finding.h"
#include "analysis/job/probe_totals.h"
#include "analysis/scope.h"
#include "analysis/stats/distribution.h"
#include "analysis/stats/energy.h"
#include "analysis/stats/job_totals.h"
#include "analysis/stats/phases.h"
#include "analysis/stats/process_totals.h"
#include "model/run.h"

namespace gpuvane {

struct FieldSummary {
  Stats stats;  // of the samples in which the field was known; the count may be 0
  // The last caveat on a known value, such as `estimated`. If no value was known, this is the reason why not.
  Status note = Status::ok;
};

using GaugeSummaries = std::map<Field, FieldSummary>;

// Whether the monitored command used a card or an instance. Without a command it is `unknown`.
enum class CommandUse { used, unused, unknown };

enum class LeakVerdict {
  leak,
  none,
  hidden,     // a job took most of the memory in advance, so that a leak within it would not show
  too_short,  // no job ran for long enough to tell
  unknown,    // there were no readings of memory
};

std::string_view verdict_name(LeakVerdict verdict);

// One instance of a divided card, as scope.h defines it.
struct InstanceSummary {
  InstanceRef identity;
  GaugeSummaries gauges;
  CommandUse command_use = CommandUse::unknown;
  LeakVerdict leak_verdict = LeakVerdict::unknown;

  // Whether findings and checks are about it. They are unless a monitored command is known not to have used it.
  bool is_covered() const { return command_use != CommandUse::unused; }

  // Gives nothing if the field was never known.
  std::optional<Stats> stats(Field field) const;
};

struct GpuSummary {
  Device device;
  std::uint64_t samples = 0;
  std::uint64_t unread_samples = 0;  // those in which the card could not be read, through no fault of its own
  std::string unread_because;        // the last reason for that
  FieldSet watched_codes;            // the fields of kind `code`, such as throttle reasons, that could be read
  GaugeSummaries gauges;
  std::map<Field, double> counter_growth;  // how much each counter grew, except that of energy
  std::optional<Energy> energy;
  std::vector<ProcessUse> processes;      // the largest first
  std::uint64_t forgotten_processes = 0;  // small ones that were dropped from `processes` to bound its size
  CommandUse command_use = CommandUse::unknown;
  Usage by_command;
  Usage by_others;
  LeakVerdict leak_verdict = LeakVerdict::unknown;  // with a command, this is about its memory alone
  std::optional<ProcessUse> unlisted;  // the use beside the command that no listed process explains; it has no pid
  std::optional<Span> command_seen;    // from the first sample with a process of the command to the last
  std::vector<InstanceSummary> instances;

  bool could_judge_leaks() const { return leak_verdict == LeakVerdict::leak || leak_verdict == LeakVerdict::none; }

  // The GPU's use during a phase. Its energy is measured by the same method as that of the whole run.
  Usage usage_in(const Phase& phase) const;
  std::optional<double> joules_in(const Phase& phase) const;
  // Whether that energy is only an estimate, because the phase is too short for the counter or for the sampling.
  bool is_energy_estimated(const Phase& phase) const;

  // Gives nothing if the field was never known.
  std::optional<Stats> stats(Field field) const;
};

// The stretches of a run in which nothing was sampled.
struct Gaps {
  static constexpr std::size_t kMostListed = 1000;

  std::uint64_t count = 0;
  Duration total{};
  Span longest;
  std::vector<Span> listed;  // the first ones

  void add(const Span& gap);
};

struct Summary {
  RunStart start;
  RunEnd end;
  std::uint64_t samples = 0;
  std::optional<Duration> duration;  // from the first sample to the last
  Duration longest_step{};           // between two samples
  bool is_still_going = false;       // it was read from a recording that its monitor is still writing
  Gaps gaps;
  std::optional<WallTime> earliest;
  std::optional<WallTime> latest;
  std::vector<GpuSummary> gpus;
  std::vector<Finding> findings;
  std::vector<Phase> phases;
  Usage host;                         // the whole machine's memory and CPU
  std::optional<JobSummary> job;      // if a job was watched
  std::optional<ProbeSummary> probe;  // with --probe

  std::vector<int> gpu_indices() const;

  // For how long the command ran before the first sample, if that is enough to make its figures partial.
  std::optional<Duration> unobserved_time() const;

  // The GPUs that findings and checks are about: all but those that a monitored command is known not to have used.
  std::vector<const GpuSummary*> covered_gpus() const;

  // Whether findings and checks are about that card or instance.
  bool covers(const Scope& scope) const;
};

}  // namespace gpuvane
