#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "analysis/sample_position.h"
#include "analysis/stats/tally.h"
#include "analysis/stats/unlisted_use.h"

namespace gpuvane {

// Adds what the monitored command's processes use together in one sample.
void add_use_by_command(Usage& usage, const std::vector<Process>& processes);

// One process's use of one GPU over the whole run.
struct ProcessUse {
  int pid = 0;
  std::shared_ptr<const ProcessIdentity> identity;
  Span seen;
  Usage usage;
  std::uint64_t working_samples = 0;  // those with at least kWorkingPercent of utilization
  std::optional<double> first_mib;
};

// Accumulates each process's use of one GPU, in bounded memory.
class ProcessTotals {
 public:
  void add(const SamplePosition& now, const DeviceSample& sample);

  // The processes, largest first. When many have come and gone, the smallest are dropped, and forgotten() counts them.
  std::vector<ProcessUse> processes() const;
  std::uint64_t forgotten() const { return forgotten_; }

  // Sums over the monitored command's processes and over all others, for each sample with a process list.
  const Usage& command() const { return command_; }
  const Usage& others() const { return others_; }

  // The part of the others' use that no listed process explains. It is counted only while the command is on the card.
  const std::optional<ProcessUse>& unlisted() const { return unlisted_; }

  // From the first sample with a process of the command to the last.
  const std::optional<Span>& command_seen() const { return command_seen_; }
  bool saw_command() const { return command_seen_.has_value(); }
  // Whether a job could have come and gone without being in any list.
  bool may_have_missed_job() const;
  // Whether there was a pid that means nothing here, as in a container, or memory that no listed process explains.
  bool saw_unidentified_use() const;

 private:
  void note(const SamplePosition& now, const Process& process);
  void note_unlisted(const SamplePosition& now, const DeviceSample& sample);
  void note_unexplained_memory(const DeviceSample& sample);
  void forget_smallest(const SamplePosition& now);

  std::map<int, ProcessUse> by_pid_;
  std::uint64_t forgotten_ = 0;
  Usage command_;
  Usage others_;
  UnlistedUse unlisted_now_;
  std::optional<ProcessUse> unlisted_;
  std::optional<Span> command_seen_;
  std::uint64_t listed_samples_ = 0;
  std::uint64_t unlisted_samples_ = 0;
  Tally used_when_listed_mib_;
  Tally used_between_lists_mib_;
  std::uint64_t unexplained_samples_ = 0;
  std::optional<double> least_used_mib_;
};

}  // namespace gpuvane
