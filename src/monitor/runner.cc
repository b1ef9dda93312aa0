#include "monitor/runner.h"

#include <poll.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

#include "monitor/command_gpus.h"
#include "monitor/job_ender.h"
#include "monitor/job_output.h"
#include "monitor/session.h"
#include "monitor/slurm_step.h"
#include "text/stack_text.h"

namespace gpuvane {
namespace {

// One bad answer from a driver should not end a week's monitoring.
constexpr int kLostSamplesToGiveUp = 2;

// A command that ends at once should still get a summary, so the driver has at least this long to start.
constexpr Duration kLeastStartUpWait = 1s;

// A hung job has this long between SIGTERM and SIGKILL. Once its command has ended the rest have less, because the
// supervisor waits only briefly for us.
constexpr Duration kHungJobGrace = 10s;
constexpr Duration kLeftoverGrace = 1s;

class MonitorRunner {
 public:
  MonitorRunner(const MonitorSettings& settings, MonitorContext context, MonitorCallbacks callbacks)
      : settings_(settings),
        context_(std::move(context)),
        callbacks_(std::move(callbacks)),
        session_(session_options()) {}

  Result<MonitorOutcome> run() {
    if (context_.command) output_.note_own_streams();
    const auto started = open_recording().and_then([&] { return start_sampling(); });
    if (!started) return propagate(started);
    if (!engine_ && context_.command) return MonitorOutcome();

    Mailbox& mailbox = context_.mailbox;
    // Even a command that ends at once gets one sample.
    const auto may_stop = [&] { return mailbox.stop_requested() && (has_sampled_ || !context_.command); };
    while (!has_ended_ && !is_hung_ && !may_stop()) mailbox.receive(/*wait=*/true);
    const bool ends_with_command = !has_ended_ && mailbox.command_exit();
    const Result<> sampled = session_.stop_sampling();

    if (has_no_command_) return MonitorOutcome();

    // Sampling has stopped, so the recording has the stacks, and the summary shows the job as it hung.
    mailbox.receive(/*wait=*/false);
    JobOutcome job{.was_ended_as_hung = is_hung_ && !mailbox.stop_requested() && end_hung_job()};

    // --duration and --count end only the sampling. The summary needs the command's exit status and run time.
    while (context_.command && !mailbox.stop_requested()) mailbox.receive(/*wait=*/true);
    const std::optional<CommandExit>& exit = mailbox.command_exit();
    if (exit && exit->status != 0 && !job.was_ended_as_hung) {
      if (ends_with_command) session_.look_for_fault();
      job.last_error = output_.find_error();
    }
    callbacks_.on_summary(session_.finish(exit, ends_with_command, job));
    const bool is_whole = session_.close_recording();
    if (!sampled) return propagate(sampled);
    if (!gpus_left_) return propagate(gpus_left_);
    return MonitorOutcome{.is_recording_incomplete = !is_whole};
  }

 private:
  SessionOptions session_options() {
    const auto on_end = [this] {
      has_ended_ = true;
      context_.mailbox.post(kWakeMessage);
    };
    return {.host = node_name(),
            .command = context_.command ? context_.command->line : "",
            .interval = settings_.interval,
            .duration = settings_.duration,
            .fields = FieldSet(settings_.fields),
            .most_recorded_bytes = settings_.most_recorded_bytes,
            .marks = context_.mailbox.marks(),
            .job = job_options(),
            .probe = context_.command ? context_.command->probe : nullptr,
            .warn = callbacks_.warn,
            .on_alert = [this](const Finding& finding, Alert alert) { tell(finding, alert); },
            .before_first_frame = [this] { return wait_for_command(); },
            .on_frame = [this](const Frame& frame) { return take(frame); },
            .on_end = on_end};
  }

  std::optional<JobOptions> job_options() const {
    if (!context_.command) return std::nullopt;
    return JobOptions{.tree = context_.command->tree,
                      .open_memory = settings_.diagnosis.reads_stacks ? context_.command->open_memory : MemoryOpener(),
                      .hang_after = settings_.diagnosis.hang_after};
  }

  void tell(const Finding& finding, Alert alert) {
    // A late finding is in the summary that follows.
    if (alert != Alert::late) callbacks_.warn(describe_alert(finding));
    if (alert != Alert::reminder) callbacks_.on_critical(finding);
    if (alert == Alert::late || finding.kind != FindingKind::hung) return;
    if (!settings_.diagnosis.ends_hung || !context_.command) return;
    if (!finding.stacks.empty())
      callbacks_.say("its stacks, innermost frame first:\n" + std::string(trim(format_folded_stacks(finding.stacks))));
    is_hung_ = true;
    context_.mailbox.post(kWakeMessage);
  }

  bool end_hung_job() {
    JobEnder ender(context_.command->tree);
    if (!ender.has_survivors()) {
      callbacks_.warn("the job is not ended, because its processes cannot be found");
      return false;
    }
    callbacks_.say("ending the job, as --end-hung asks");
    context_.command->tell_ending_hung();
    callbacks_.on_ending_hung();
    Mailbox& mailbox = context_.mailbox;
    ender.terminate_all();
    SteadyTime deadline = system_clock().steady() + kHungJobGrace;
    while (ender.has_survivors() && system_clock().steady() < deadline) {
      pollfd incoming{mailbox.incoming().get(), POLLIN, 0};
      poll(&incoming, 1, /*timeout in ms*/ 50);
      mailbox.receive(/*wait=*/false);
      if (mailbox.stop_requested()) deadline = std::min(deadline, system_clock().steady() + kLeftoverGrace);
    }
    ender.kill_all();
    return true;
  }

  bool wait_for_command() {
    has_no_command_ = context_.command && !context_.command->wait_for_start();
    return !has_no_command_;
  }

  Result<> open_recording() {
    if (!settings_.recording_path) return {};
    auto opened = session_.open_recording(*settings_.recording_path, settings_.overwrites);
    if (opened || !context_.command) return opened;
    // The command is better monitored without a recording than not at all.
    callbacks_.warn(opened.error().message + "; there will be no recording");
    return {};
  }

  Result<> start_sampling() {
    const auto tree = context_.command ? std::optional(context_.command->tree) : std::nullopt;
    auto engine = start_machine_engine(
        callbacks_.say,
        {.backends = settings_.driver_program ? all_backends(*settings_.driver_program) : all_backends(),
         .needed = settings_.gpus.value_or(GpuSelection()),
         .command = tree},
        [&] { return should_stop_waiting(); });
    // Ctrl-C during the driver's start-up is no error. It gives a summary of no samples, or nothing if a command was
    // still waiting to start.
    if (!engine && should_stop_waiting() && !context_.mailbox.command_exit()) return {};
    if (!engine) return propagate(engine);
    engine_ = std::move(*engine);

    const auto selected = select_permitted_gpus(*engine_, settings_.gpus.value_or(GpuSelection()), callbacks_.say);
    if (!selected) return propagate(selected);
    auto gpus = context_.command && !settings_.gpus ? gpus_of_command(*engine_, *selected)
                                                    : Result<WatchedGpus>(WatchedGpus{.indices = *selected});
    if (!gpus) return propagate(gpus);
    return session_.start_sampling(*engine_, std::move(*gpus));
  }

  // Returns whether to give up on a driver that is slow to start.
  bool should_stop_waiting() {
    context_.mailbox.receive(/*wait=*/false);
    return context_.mailbox.stop_requested() &&
           (!context_.command || system_clock().steady() > began_ + kLeastStartUpWait);
  }

  // Runs on the sampling thread, and returns whether to go on.
  bool take(const Frame& frame) {
    if (!callbacks_.on_frame(frame)) return false;
    output_.note_streams_in(frame);

    gpus_left_ = check_some_gpu_is_left(frame);
    if (++samples_ == 1) {
      if (!gpus_left_) return false;
      if (context_.on_first_sample) context_.on_first_sample();
      has_sampled_ = true;
      context_.mailbox.post(kWakeMessage);
    }
    lost_samples_ = gpus_left_ ? 0 : lost_samples_ + 1;
    // While a command runs, its GPUs may come back, as after a reload of the driver.
    return (context_.command || lost_samples_ < kLostSamplesToGiveUp) && samples_ != settings_.count;
  }

  const MonitorSettings& settings_;
  MonitorContext context_;
  MonitorCallbacks callbacks_;
  const SteadyTime began_ = system_clock().steady();
  std::atomic<bool> has_sampled_ = false;
  std::atomic<bool> has_ended_ = false;
  std::atomic<bool> is_hung_ = false;  // and is to be ended

  // Only the sampling thread uses these until sampling has stopped.
  std::uint64_t samples_ = 0;
  int lost_samples_ = 0;
  bool has_no_command_ = false;  // it could not be started
  Result<> gpus_left_;
  JobOutput output_;

  std::unique_ptr<Engine> engine_;
  MonitorSession session_;  // last, so that its thread ends before anything that it uses is destroyed
};

}  // namespace

Result<MonitorOutcome> run_monitor(const MonitorSettings& settings, MonitorContext context,
                                   MonitorCallbacks callbacks) {
  return MonitorRunner(settings, std::move(context), std::move(callbacks)).run();
}

}  // namespace gpuvane
