#pragma once

// The process that runs the lines of a benchmark. It is the keeper of the reservation (launch/run/keeper.h), and so the
// parent of every command and of their orphans.
//
// It is forked before any driver is loaded, and does nothing else. That keeps it small, which matters twice: a fork
// takes longer the more memory there is, and the kernel counts a process's peak memory from before its exec.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "launch/bench/bench_plan.h"
#include "launch/ledger/ledger.h"
#include "options/metric_option.h"
#include "process/message.h"

namespace gpuvane {

struct LineOutcome {
  int status = 0;  // as a shell gives it
  Duration time{};
  double largest_process_mib = 0;  // the peak resident memory of the shell, or of a process that it waited for
  bool was_stopped = false;        // as by Ctrl-Z
  bool left_processes = false;     // which were then ended
  std::string output_tail;         // only if it failed; not yet printable
  std::vector<std::optional<double>> metrics;
};

struct RunnerOptions {
  std::span<const BenchLine> lines;
  std::vector<OutputMetric> metrics;
  bool shows_output = false;  // on stderr
};

class CommandRunner {
 public:
  // Call it before any thread has started. The runner releases the reservation when it ends.
  static Result<CommandRunner> start(const RunnerOptions& options, const LedgerHandle& handle);

  int pid() const { return pid_; }

  // It can be read when there is something for poll() to receive.
  int descriptor() const { return channel_.descriptor(); }

  void begin(std::size_t line);

  // Does not wait. Gives the outcome once the line has ended, and fails if the runner has died.
  Result<std::optional<LineOutcome>> poll();

  // The pid of the line's shell, or 0 until poll() has learned it.
  int shell_pid() const { return shell_pid_; }

  // Ends every process that the lines have started, and waits for that for some seconds at most.
  void end();

 private:
  CommandRunner(int pid, MessageChannel channel) : pid_(pid), channel_(std::move(channel)) {}

  int pid_;
  MessageChannel channel_;
  int shell_pid_ = 0;
};

}  // namespace gpuvane
