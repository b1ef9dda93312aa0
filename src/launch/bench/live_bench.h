#pragma once

// The Bench of real commands on real cards.

#include <functional>

#include "launch/bench/command_runner.h"
#include "launch/bench/rounds.h"
#include "launch/bench/run_sampler.h"
#include "launch/interrupts.h"

namespace gpuvane {

// Time, peak GPU memory, peak host memory, energy and utilization, and then the metrics.
std::vector<GroupMeasure> bench_measures(std::span<const OutputMetric> metrics);

// The keys of those that the stopping rule waits for: time, GPU memory and the metrics.
std::vector<std::string> awaited_measures(std::span<const GroupMeasure> measures);

// Its arguments must outlive it.
class LiveBench final : public Bench {
 public:
  struct Observer {
    // Called about ten times a second. `line` is being run; without one, the cards are being waited for.
    std::function<void(const BenchProgress&, const BenchLine* line)> on_progress;
    std::function<void(const std::string&)> on_warning;
  };

  LiveBench(const BenchPlan& plan, std::span<const OutputMetric> metrics, CommandRunner& runner, Interrupts& interrupts,
            bool ignores_failure, Observer observer);

  // Runs lines that are not measured, until one fails or the user interrupts.
  Result<> run_hooks(std::span<const std::size_t> lines);

  // Call it before the first run. What the setup has left on the cards is then taken as given.
  void measure_with(RunSampler& sampler) { sampler_ = &sampler; }

  Result<std::optional<BenchRun>> run(std::size_t command, const BenchProgress& progress) override;
  void wait_for_quiet(Duration longest) override;
  void mark_doubtful(RunGroups& rounds) const override;

  // Sentences for the report, each of which has been a warning too.
  const std::vector<std::string>& notes() const { return notes_; }

 private:
  // Gives nothing if the user has interrupted it.
  Result<std::optional<LineOutcome>> run_line(std::size_t position);
  void sleep(Duration longest, const BenchLine* line);
  void note(const std::string& sentence);

  const BenchPlan& plan_;
  std::span<const OutputMetric> metrics_;
  CommandRunner& runner_;
  Interrupts& interrupts_;
  bool ignores_failure_;
  Observer observer_;
  RunSampler* sampler_ = nullptr;
  BenchProgress progress_;
  SteadyTime next_progress_;
  std::vector<std::string> notes_;
};

}  // namespace gpuvane
