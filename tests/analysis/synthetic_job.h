#pragma once

#include <map>
#include <string>

#include "analysis/synthetic_gpu.h"

namespace gpuvane {

inline StackFrame in_torch(const std::string& file, const std::string& function) {
  return {"/venv/lib/python3.12/site-packages/torch/" + file, 10, function};
}

inline StackFrame in_script(int line) { return {"/home/me/train.py", line, "main"}; }

// A SyntheticRun with a monitored job. What a process is set to do, it does for the whole of each following interval.
class SyntheticJob {
 public:
  explicit SyntheticJob(Duration interval = 1s, int gpus = 1) : run(interval, gpus), seconds_(to_seconds(interval)) {
    run.start.command = "train";
    job.metrics.set(Field::allowed_cores, Value::known(8));
  }

  // The rank's pid is 100 times one more than its number, and it holds the card of that number.
  SyntheticJob& add_rank(int number) {
    const int pid = 100 * (number + 1);
    run.processes({process_of("me", pid, 9000)}, number);
    return add(pid, 1, ProcessRole::rank, number);
  }

  SyntheticJob& add(int pid, int parent, ProcessRole role, std::optional<int> rank = {}) {
    processes[pid] = {
        .pid = pid, .parent = parent, .identity = process_of("me", pid, 0).identity, .role = role, .rank = rank};
    return *this;
  }

  SyntheticJob& does(int pid, Activity activity, const Stack& stack = {}) {
    processes.at(pid).activity = activity;
    processes.at(pid).stack = stack.empty() ? nullptr : std::make_shared<const Stack>(stack);
    return *this;
  }

  static void grow(Metrics& metrics, Field counter, double amount) {
    metrics.set(counter, Value::known(metrics.number(counter).value_or(0) + amount));
  }

  SyntheticJob& sample(int count, const std::function<void(int)>& prepare = {}) {
    run.sample(count, [&](int i) {
      if (prepare) prepare(i);
      job.processes.clear();
      for (auto& [pid, process] : processes) {
        const double ready_s = process.activity == Activity::running ? seconds_ : 0;
        grow(process.metrics, Field::cpu_s, ready_s * (1 - queued_share));
        grow(process.metrics, Field::running_s, ready_s * (1 - queued_share));
        grow(process.metrics, Field::queued_s, ready_s * queued_share);
        job.processes.push_back(process);
      }
      run.frame.job = std::make_shared<const JobSample>(job);
    });
    return *this;
  }

  SyntheticRun run;
  JobSample job;
  std::map<int, JobProcess> processes;
  double queued_share = 0;  // of the time in which a process is ready to run

 private:
  double seconds_;
};

}  // namespace gpuvane
