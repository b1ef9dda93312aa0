#include "launch/bench/live_bench.h"

#include <poll.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>

#include "analysis/checks/run_flaws.h"
#include "analysis/death/last_error.h"
#include "analysis/death/signals.h"
#include "base/duration_text.h"
#include "base/exit_status.h"

namespace gpuvane {
namespace {

constexpr std::string_view kGpuMemoryMeasure = "max_memory";
constexpr Duration kBenchProgressPeriod = 100ms;
constexpr std::size_t kShownOutputLines = 25;
constexpr std::size_t kLongestCommandInNote = 60;

// The squares of larger numbers would overflow in the statistics.
constexpr double kLargestMetric = 1e100;

Duration shortest_bench_run_for(const GroupMeasure& measure) {
  if (measure.is_metric()) return 0s;
  // The samples may miss the peak of a run that spans only a few.
  return measure.name == kGpuMemoryMeasure ? 3 * kRunSamplePeriod : shortest_run_for(*find_measure(measure.name));
}

std::string quoted_line(const BenchLine& line) {
  return fmt::format("`{}`", ellipsize(line.shown, kLongestCommandInNote));
}

std::string line_status_text(int status) {
  const FatalSignal* const signal = find_fatal_signal(signal_of_status(status).value_or(0));
  return signal == nullptr ? std::to_string(status) : fmt::format("{} ({})", status, signal->name);
}

// The option that gave the line, and a space; nothing for a measured one.
std::string_view hook_option_of(const BenchPlan& plan, std::size_t position) {
  if (plan.lines[position].is_measured) return "";
  if (std::ranges::count(plan.setups, position) > 0) return "--setup ";
  return std::ranges::count(plan.cleanups, position) > 0 ? "--cleanup " : "--prepare ";
}

// As in `gpuvane bench python train.py`, which is how `run` takes its command.
bool seems_unquoted(const BenchPlan& plan, const BenchLine& line, int status) {
  return line.is_measured && plan.variants.size() > 1 && line.shown.find(' ') == std::string::npos &&
         (status == kNotFound || status == kCannotRun);
}

tl::unexpected<Error> line_failure(const BenchPlan& plan, std::size_t position, const LineOutcome& outcome) {
  const BenchLine& line = plan.lines[position];
  std::vector<std::string> shown;
  for (const std::string_view text : split(outcome.output_tail, '\n')) {
    // Of a progress bar, only its last state.
    const std::string_view whole = text.substr(0, text.find_last_not_of('\r') + 1);
    if (!trim(whole).empty()) shown.push_back("  " + printable(without_colours(whole.substr(whole.rfind('\r') + 1))));
  }
  return failure("{}`{}` failed with status {}{}{}{}", hook_option_of(plan, position), line.shown,
                 line_status_text(outcome.status),
                 shown.empty() ? ", and printed nothing" : ". Its output ended with:\n",
                 fmt::join(std::span(shown).last(std::min(shown.size(), kShownOutputLines)), "\n"),
                 seems_unquoted(plan, line, outcome.status)
                     ? "\nEach argument is a command of its own, so put one of several words in quotes."
                     : "");
}

}  // namespace

std::vector<GroupMeasure> bench_measures(std::span<const OutputMetric> metrics) {
  std::vector<GroupMeasure> measures = usual_group_measures();
  for (const OutputMetric& metric : metrics) measures.push_back(group_measure_of_metric(metric.name));
  return measures;
}

std::vector<std::string> awaited_measures(std::span<const GroupMeasure> measures) {
  std::vector<std::string> keys;
  for (const GroupMeasure& measure : measures) {
    if (measure.is_metric() || measure.key == kTimeKey || measure.name == kGpuMemoryMeasure)
      keys.push_back(measure.key);
  }
  return keys;
}

LiveBench::LiveBench(const BenchPlan& plan, std::span<const OutputMetric> metrics, CommandRunner& runner,
                     Interrupts& interrupts, bool ignores_failure, Observer observer)
    : plan_(plan),
      metrics_(metrics),
      runner_(runner),
      interrupts_(interrupts),
      ignores_failure_(ignores_failure),
      observer_(std::move(observer)) {}

Result<> LiveBench::run_hooks(std::span<const std::size_t> lines) {
  progress_ = {};
  for (const std::size_t line : lines) {
    if (const auto outcome = run_line(line); !outcome) return propagate(outcome);
  }
  return {};
}

Result<std::optional<BenchRun>> LiveBench::run(std::size_t command, const BenchProgress& progress) {
  progress_ = progress;
  const BenchPlan::Variant& variant = plan_.variants[command];
  if (variant.prepare) {
    if (const auto prepared = run_line(*variant.prepare); !prepared) return propagate(prepared);
  }
  sampler_->begin();
  const auto ended = run_line(variant.measured);
  if (!ended) {
    // It may have run out of memory for a neighbour.
    const std::string spoilt_by = sampler_->end(0s).value_or(RunUse()).spoilt_by;
    return failure("{}{}{}", ended.error().message, spoilt_by.empty() ? "" : "\nWhile it ran, ", spoilt_by);
  }
  if (!*ended) return std::nullopt;
  const LineOutcome& outcome = **ended;
  const auto use = sampler_->end(outcome.time);
  if (!use) return propagate(use);

  BenchRun run{.values = {to_seconds(outcome.time), use->peak_mib, std::max(outcome.largest_process_mib, use->host_mib),
                          use->energy_j, use->utilization_percent},
               .spoilt_by = outcome.was_stopped ? "the command was suspended" : use->spoilt_by,
               .has_failed = outcome.status != 0};
  const std::string name = quoted_line(plan_.lines[variant.measured]);
  for (std::size_t i = 0; i < metrics_.size(); ++i) {
    const auto value = i < outcome.metrics.size() ? outcome.metrics[i] : std::nullopt;
    run.values.push_back(value && std::abs(*value) <= kLargestMetric ? value : std::nullopt);
    if (!run.values.back())
      note(fmt::format("A run of {} printed no number for the metric {}.", name, metrics_[i].name));
  }
  if (outcome.status != 0)
    note(fmt::format("A run of {} exited with status {}, and still counts.", name, line_status_text(outcome.status)));
  if (outcome.left_processes) note(fmt::format("A run of {} left processes behind, which were ended.", name));
  return run;
}

void LiveBench::wait_for_quiet(Duration longest) {
  const SteadyTime deadline = system_clock().steady() + longest;
  while (interrupts_.urgency() == 0 && system_clock().steady() < deadline && !sampler_->is_quiet())
    sleep(kBenchProgressPeriod, nullptr);
}

void LiveBench::mark_doubtful(RunGroups& rounds) const {
  // The group that decides is the one with the shortest median.
  const auto is_shorter_than = [&](Duration limit) {
    return std::ranges::any_of(rounds.groups, [&](const RunGroup& group) {
      const auto is_short = [&](const GroupRun& run) { return run.values.front() < to_seconds(limit); };
      return 2 * std::ranges::count_if(group.runs, is_short) > std::ssize(group.runs);
    });
  };
  for (GroupMeasure& measure : rounds.measures) {
    const Duration shortest = shortest_bench_run_for(measure);
    measure.why_no_verdict = is_shorter_than(shortest) ? fmt::format("a run of under {} is too short to measure it",
                                                                     format_duration(shortest))
                                                       : "";
  }
}

Result<std::optional<LineOutcome>> LiveBench::run_line(std::size_t position) {
  const BenchLine& line = plan_.lines[position];
  if (interrupts_.urgency() == 0) runner_.begin(position);
  while (interrupts_.urgency() == 0) {
    sleep(kBenchProgressPeriod, &line);
    auto outcome = runner_.poll();
    if (!outcome) return outcome;
    if (line.is_measured) sampler_->follow(runner_.shell_pid());
    if (!*outcome) continue;
    // Ctrl-C reaches the command too, which may die of it before we have had our own copy.
    if ((*outcome)->status == status_of_signal(SIGINT)) sleep(kBenchProgressPeriod, &line);
    interrupts_.receive();
    if (interrupts_.urgency() > 0) break;
    if ((*outcome)->status != 0 && !(line.is_measured && ignores_failure_))
      return line_failure(plan_, position, **outcome);
    return outcome;
  }
  return std::nullopt;
}

// It wakes early for a signal and, while a line runs, for a message of the runner.
void LiveBench::sleep(Duration longest, const BenchLine* line) {
  if (const SteadyTime now = system_clock().steady(); now >= next_progress_) {
    next_progress_ = now + kBenchProgressPeriod;
    observer_.on_progress(progress_, line);
  }
  std::array<pollfd, 2> watched{
      {{interrupts_.descriptor(), POLLIN, 0}, {line != nullptr ? runner_.descriptor() : -1, POLLIN, 0}}};
  poll(watched.data(), watched.size(), static_cast<int>(longest / 1ms));
  interrupts_.receive();
}

void LiveBench::note(const std::string& sentence) {
  if (std::ranges::count(notes_, sentence) > 0) return;
  notes_.push_back(sentence);
  observer_.on_warning(sentence);
}

}  // namespace gpuvane
