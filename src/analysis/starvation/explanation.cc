#include "analysis/starvation/explanation.h"

#include <algorithm>
#include <string>

#include <fmt/format.h>

#include "base/text.h"
#include "base/units.h"

namespace gpuvane {
namespace {

// With this much of its time in the queue, a process is worth telling that it lacked a core.
constexpr double kNotablyQueued = 0.25;

struct Wording {
  std::string brief;
  std::string cause;  // without its full stop, as the line may follow
  std::string advice;
};

Wording word_python(const HostEvidence& evidence) {
  if (evidence.looks_running_in_dataset > evidence.feeders.running.count / 2) {
    return {"the main process loads the data", "The main process makes the batches itself while the GPU waits",
            "Give the DataLoader some workers (num_workers), so that batches are made while the GPU works."};
  }
  return {"Python cannot keep up", "The main process is busy in Python while the GPU waits",
          "Move that work out of the training loop or into the loader's workers, or do it on the GPU. If it only "
          "launches small kernels, use larger batches, torch.compile or CUDA graphs."};
}

Wording word_too_few_cores(const HostEvidence& evidence, const Diagnosis& diagnosis) {
  if (!diagnosis.is_crowded_by_itself) {
    return {"other processes take the cores", "Other processes take the cores that the job needs",
            "Run the job on cores of its own, or when the machine is less busy."};
  }
  return {"too few cores",
          fmt::format("The job needs more than the {} that it may use", describe_cores(*evidence.allowed_cores)),
          "Give the job more cores (--cpus-per-task under Slurm, or see taskset), or do less work for each sample. "
          "More workers will not help."};
}

Wording word_unknown(const HostEvidence& evidence, const Diagnosis& diagnosis) {
  if (evidence.seconds == 0) {
    return {.advice =
                "If the card serves requests, this may be as intended. Otherwise run the job as `gpuvane monitor "
                "-- COMMAND`, which looks for the cause on the host."};
  }
  const bool is_waiting = diagnosis.looks == &evidence.feeders.waiting;
  const bool is_running = diagnosis.looks == &evidence.feeders.running;
  return {.cause = is_waiting   ? "The main process sleeps or waits while the GPU is idle"
                   : is_running ? "The main process is busy while the GPU is idle"
                                : "",
          .advice = diagnosis.looks != nullptr ? "If that is not as intended, do it in the background or less often."
                                               : "If the job waits for requests or for other ranks, this may be as "
                                                 "intended. Otherwise a profiler can tell more."};
}

Wording word(const HostEvidence& evidence, const Diagnosis& diagnosis) {
  switch (diagnosis.cause) {
    case StarvationCause::loader_cpu:
      return {"the data loader needs more CPU",
              fmt::format("The data loader's {} cannot compute batches fast enough",
                          count_of(evidence.most_workers, "worker")),
              diagnosis.queued_share >= kNotablyQueued
                  ? "Make that work cheaper: do it in advance, or on the GPU. More workers will help only if they get "
                    "free cores."
                  : "Use more workers (num_workers), or make that work cheaper: do it in advance, or on the GPU."};
    case StarvationCause::loader_wait:
      return {"the data loader waits", "The data loader uses little CPU: it sleeps, or waits for a server or a lock",
              "Use more workers (num_workers), which need no cores for waiting, or keep a local copy of the data."};
    case StarvationCause::disk:
      return {
          "storage is too slow",
          fmt::format("{} for storage", diagnosis.is_in_workers ? "The data loader waits" : "The main process waits"),
          diagnosis.is_in_workers
              ? "Copy the data to a faster local disk, pack small files into shards, or use more workers."
              : "Read through a DataLoader with workers, write checkpoints in the background, or use a faster "
                "disk."};
    case StarvationCause::python:
      return word_python(evidence);
    case StarvationCause::too_few_cores:
      return word_too_few_cores(evidence, diagnosis);
    case StarvationCause::cpu_quota:
      return {"held back by its CPU quota",
              fmt::format("The job's cgroup holds it to a CPU quota of {}", describe_cores(*evidence.quota_cores)),
              "Raise the limit on CPUs (docker --cpus, or limits.cpu in Kubernetes), or do less work for each sample. "
              "More workers will not help."};
    case StarvationCause::unknown:
      break;
  }
  return word_unknown(evidence, diagnosis);
}

std::string describe_host(const HostEvidence& evidence, const Diagnosis& diagnosis) {
  if (evidence.feeder_looks == 0) return "";
  std::string text = fmt::format(" The main thread was busy {} of the time", describe_share(feeder_demand(evidence)));
  if (evidence.most_workers > 0) {
    text += fmt::format(", and waited for its {} for {}", count_of(evidence.most_workers, "worker"),
                        describe_share(std::min(evidence.looks_waiting_for_workers / evidence.feeder_looks,
                                                1 - feeder_demand(evidence))));
  }
  text += '.';
  const Activities& workers = evidence.workers;
  const double looks = workers.running.count + workers.disk.count + workers.waiting.count;
  if (diagnosis.is_in_workers || (diagnosis.looks == nullptr && looks > 0)) {
    text += fmt::format(" Meanwhile the workers spent {} computing, {} on storage and {} in other waits.",
                        describe_share(workers.running.count / looks), describe_share(workers.disk.count / looks),
                        describe_share(workers.waiting.count / looks));
  }
  if (diagnosis.cause == StarvationCause::disk) {
    text += fmt::format(" The job read {} MiB/s from local storage.",
                        format_number(evidence.job.disk_read_mib / evidence.seconds, 1));
  } else if (diagnosis.cause == StarvationCause::cpu_quota) {
    text += fmt::format(" The quota held its cgroup back for {} s, summed over the cores.",
                        format_number(evidence.throttled_s, 1));
  } else if (diagnosis.queued_share >= kNotablyQueued && diagnosis.cause != StarvationCause::loader_wait) {
    text += fmt::format(" For {} of the time in which {} ready to run, no core was free.",
                        describe_share(diagnosis.queued_share), diagnosis.is_in_workers ? "they were" : "it was");
  }
  return text;
}

}  // namespace

void explain_starvation(const HostEvidence& evidence, const Diagnosis& diagnosis, double busy_share, Finding& finding) {
  Wording wording = word(evidence, diagnosis);
  HotLines hot = find_hot_lines(evidence, diagnosis, busy_share);
  finding.severity = diagnosis.cause == StarvationCause::unknown ? Severity::info : Severity::warning;
  finding.text_figures.push_back({"cause", std::string(cause_name(diagnosis.cause))});
  if (!wording.brief.empty()) finding.brief += ": " + wording.brief;
  const bool is_outside_job =
      diagnosis.cause == StarvationCause::too_few_cores || diagnosis.cause == StarvationCause::cpu_quota;
  if (hot.hottest && !wording.cause.empty())
    wording.cause += (is_outside_job ? ". It computes mostly at " : ", mostly at ") + describe_frame(*hot.hottest);
  if (!wording.cause.empty()) finding.cause = wording.cause + '.';
  finding.advice = std::move(wording.advice);
  finding.evidence += describe_host(evidence, diagnosis);
  if (diagnosis.looks != nullptr) finding.process = diagnosis.looks->process;
  finding.where = std::move(hot.hottest);
  finding.lines = std::move(hot.lines);
}

}  // namespace gpuvane
