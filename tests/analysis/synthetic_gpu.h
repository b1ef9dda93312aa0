#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analysis/summarizer.h"

namespace gpuvane {

// Builds a run on synthetic GPUs of 80,000 MiB, step by step. A value that is set stays until it is set again.
class SyntheticRun {
 public:
  // Without an interval, the frames have no times.
  explicit SyntheticRun(std::optional<Duration> interval = 1s, int gpus = 1) : interval_(interval) {
    for (int index = 0; index < gpus; ++index) {
      frame.gpus.push_back({.device = std::make_shared<Device>(Device{.index = index})});
      set(Field::memory_total_mib, 80'000, index);
    }
  }

  SyntheticRun& set(Field field, std::optional<double> number, int gpu = 0) {
    frame.gpus[gpu].metrics.set(field, number ? Value::known(*number) : Value::unknown(Status::error));
    return *this;
  }
  SyntheticRun& memory(double mib, int gpu = 0) { return set(Field::memory_used_mib, mib, gpu); }
  SyntheticRun& load(double percent, int gpu = 0) { return set(Field::utilization_percent, percent, gpu); }

  // Lists the processes, and sets the card's memory and load to their sums.
  SyntheticRun& processes(const std::vector<Process>& list, int gpu = 0) {
    double mib = 0;
    double percent = 0;
    for (const Process& process : list) {
      mib += process.metrics.number(Field::memory_used_mib).value_or(0);
      percent += process.metrics.number(Field::utilization_percent).value_or(0);
    }
    frame.gpus[gpu].process_status = Status::ok;
    frame.gpus[gpu].processes = list;
    return memory(mib, gpu).load(percent, gpu);
  }

  // Takes samples, calling `prepare` with the number of each before it.
  SyntheticRun& sample(int count, const std::function<void(int)>& prepare = {}) {
    for (int i = 0; i < count; ++i) {
      if (prepare) prepare(i);
      if (interval_) frame.elapsed = elapsed_;
      summarizer.add(frame);
      elapsed_ += interval_.value_or(0s);
    }
    return *this;
  }
  SyntheticRun& grow(int count, double from_mib, double mib_per_sample) {
    return sample(count, [&](int i) { memory(from_mib + mib_per_sample * i); });
  }
  SyntheticRun& skip(Duration time) {
    elapsed_ += time;
    return *this;
  }

  // The leaks that hold now and will fill their card within the hour.
  std::vector<Finding> urgent_leaks() const {
    std::vector<Finding> found = summarizer.present_findings(start);
    std::erase_if(found, [](const Finding& finding) {
      return finding.kind != FindingKind::memory_leak || finding.severity != Severity::critical;
    });
    return found;
  }

  Summary finish(std::optional<int> exit_status = {}) {
    RunEnd end;
    if (exit_status) end.exit = {*exit_status, elapsed_};
    return summarizer.finish(start, end);
  }

  RunStart start;
  Frame frame;
  Summarizer summarizer;

 private:
  std::optional<Duration> interval_;
  Duration elapsed_{};
};

inline Process process_of(const std::string& user, int pid, double mib, double percent = 0) {
  const ProcessIdentity identity{.user = user, .name = "python", .command = "train", .of_command = user == "me"};
  return {pid,
          {{Field::memory_used_mib, Value::known(mib)}, {Field::utilization_percent, Value::known(percent)}},
          "",
          std::make_shared<ProcessIdentity>(identity)};
}

inline std::vector<Finding> findings_of(const Summary& summary, FindingKind kind) {
  std::vector<Finding> findings = summary.findings;
  std::erase_if(findings, [&](const Finding& finding) { return finding.kind != kind; });
  return findings;
}

inline std::vector<std::string> messages(const Summary& summary) {
  std::vector<std::string> lines;
  lines.reserve(summary.findings.size());
  for (const Finding& finding : summary.findings) lines.push_back(finding.message);
  return lines;
}

inline std::optional<double> figure(const Finding& finding, std::string_view key) {
  for (const Figure& each : finding.figures) {
    if (each.key == key) return each.value;
  }
  return std::nullopt;
}

}  // namespace gpuvane
