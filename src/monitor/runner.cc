#include "cli/monitor/session.h"

#include <unistd.h>

#include <atomic>
#include <map>

#include "analysis/summarizer.h"
#include "cli/checks.h"
#include "cli/console.h"
#include "cli/gpu_access.h"
#include "cli/monitor/slurm_step.h"
#include "engine/watch.h"
#include "monitor/command_gpus.h"

namespace gpuvane {
namespace {

// One bad answer from a driver should not end a week's monitoring.
constexpr int kLostSamplesToGiveUp = 2;

constexpr Duration kLeakReminder = 15min;

class Session {
 public:
  Session(const MonitorSettings& settings, MonitorContext context)
      : settings_(settings),
        context_(std::move(context)),
        start_{.host = node_name(), .command = context_.command ? context_.command->line : ""},
        outputs_(settings, context_.summary_stream, context_.keep_summary) {}

  Result<int> run() {
    // A command is already running, and is better monitored without a file than not at all.
    const bool has_command = context_.command.has_value();
    auto end = outputs_.open_files(has_command).and_then([&] { return sample(); });
    if (!end) return propagate(end);

    // Sampling may have reached its limit, but the summary is of the command.
    outputs_.flush();
    while (has_command && !context_.mailbox.stop_requested()) context_.mailbox.receive(true);
    end->exit = context_.mailbox.command_exit();

    const Summary summary = summarizer_.finish(start_, *end);
    const Result<> written = outputs_.finish(summary);
    const int verdict = announce(evaluate_checks(settings_.checks, summary));
    const bool lacks_recording = !outputs_.recording_is_whole() && !has_command;
    if (!gpus_left_) return propagate(gpus_left_);
    if (!written) return propagate(written);
    return verdict == kSuccess && lacks_recording ? kFailure : verdict;
  }

 private:
  Result<RunEnd> sample() {
    Mailbox& mailbox = context_.mailbox;
    const auto engine = start_engine(context_.command ? std::optional(context_.command->tree) : std::nullopt,
                                     [&] { return is_called_off(); });
    if (!engine && is_called_off() && !context_.command) return RunEnd();
    if (!engine) return propagate(engine);
    auto gpus = select_gpus(**engine, settings_.gpus.value_or(GpuSelection()));
    if (gpus && context_.command && !settings_.gpus) gpus = gpus_of_command(**engine, *gpus, start_);
    if (!gpus) return propagate(gpus);
    outputs_.begin(start_);

    const auto on_end = [&] {
      has_ended_ = true;
      mailbox.post(kWakeMessage);
    };
    Watch watch(**engine, {.gpus = *gpus,
                           .query = {.fields = kSummaryFields | FieldSet(settings_.fields), .processes = true},
                           .host_load = true,
                           .marks = mailbox.marks(),
                           .period = settings_.interval,
                           .length = settings_.duration,
                           .on_frame = [this](const Frame& frame) { return take(frame); },
                           .on_end = on_end});
    // Even a command that ends at once gets its one sample.
    const auto may_stop = [&] { return mailbox.stop_requested() && (has_sampled_ || !context_.command); };
    while (!has_ended_ && !may_stop()) mailbox.receive(true);
    return watch.stop();
  }

  // During the driver's start-up. A command that has ended leaves it a moment more.
  bool is_called_off() {
    context_.mailbox.receive(false);
    return context_.mailbox.stop_requested() && (!context_.command || system_clock().steady() > began_ + 1s);
  }

  // On the sampling thread. Whether to go on.
  bool take(const Frame& frame) {
    summarizer_.add(frame);
    if (!outputs_.add(frame)) return false;
    warn_of_leaks(*frame.elapsed);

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

  void warn_of_leaks(Duration now) {
    for (const Finding& leak : summarizer_.urgent_leaks(start_)) {
      Duration& due = leak_warning_due_[leak.gpu];
      if (now < due) continue;
      due = now + kLeakReminder;
      warn(leak.message);
    }
  }

  const MonitorSettings& settings_;
  MonitorContext context_;
  const SteadyTime began_ = system_clock().steady();
  RunStart start_;
  std::atomic<bool> has_sampled_ = false;
  std::atomic<bool> has_ended_ = false;

  // The sampling thread's, while the watch runs.
  MonitorOutputs outputs_;
  Summarizer summarizer_;
  std::map<int, Duration> leak_warning_due_;
  std::uint64_t samples_ = 0;
  int lost_samples_ = 0;
  Result<> gpus_left_;
};

}  // namespace

Result<int> run_monitor(const MonitorSettings& settings, MonitorContext context) {
  return Session(settings, std::move(context)).run();
}

Result<int> monitor_in_foreground(const MonitorSettings& settings) {
  auto mailbox = Mailbox::anonymous();
  if (!mailbox) return propagate(mailbox);
  stop_on_usual_signals(*mailbox);
  const int stream = settings.format == SampleFormat::text ? STDOUT_FILENO : STDERR_FILENO;
  return run_monitor(settings, {.mailbox = *mailbox, .summary_stream = stream});
}

}  // namespace gpuvane
