#include "launch/submit/waiter.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file_creation.h"
#include "process/child.h"
#include "process/detach.h"
#include "process/process_control.h"

namespace gpuvane {
namespace {

// The name differs from ours, so that `pkill gpuvane` spares it.
constexpr const char* kWaiterName = "job-waiter";

// Keeps the job's note up to date, and tells the queue when that has changed or the job has started.
class NoteKeeper : public SweepObserver {
 public:
  NoteKeeper(const SweepFolder& folder, const Admission& admission, const Fd& wake_pipe,
             const std::function<void(std::string_view)>& warn)
      : folder_(folder), admission_(admission), wake_pipe_(wake_pipe), warn_(warn) {}

  void on_progress(const SweepProgress& progress) override {
    if (progress.running > 0) return publish({.waiter = getpid()});
    if (admission_.is_undecided()) return;
    const Decision& decision = admission_.decision();
    publish({getpid(), decision.summarize_wait(), Room::left_by(decision)});
  }

  void on_job_end(JobNumber /*number*/, const SweepJob& /*job*/, bool /*runs_again*/,
                  const SweepProgress& /*progress*/) override {}
  void on_message(const std::string& /*message*/) override {}
  void on_warning(const std::string& message) override { warn_(message); }

 private:
  void publish(JobNote note) {
    if (note == published_) return;
    write_note(folder_.directory(), note);
    published_ = std::move(note);
    std::ignore = write_all(wake_pipe_.get(), "n");
  }

  const SweepFolder& folder_;
  const Admission& admission_;
  const Fd& wake_pipe_;
  const std::function<void(std::string_view)>& warn_;
  std::optional<JobNote> published_;
};

int become_waiter(const SubmittedJob& job, const Surroundings& surroundings, const Fd& wake_pipe,
                  std::optional<Duration> timeout) {
  const auto log = create_file(job.directory + "/launcher.log", Privacy::internal, O_WRONLY | O_APPEND);
  leave_the_terminal(log ? log->fd.get() : -1);
  const auto give_up = [&](const std::string& reason) {
    // A keeper that is alive will record the job's end itself.
    if (job.has_processes) return 1;
    const JobEnd end{job.state == SubmittedState::running ? Ending::lost : Ending::exited, kCannotRun};
    return end_unstarted(job.directory, end_record(kOnlyJob, end), reason) ? 0 : 1;
  };
  if (const auto entered = surroundings.enter(); !entered) return give_up(entered.error().message);
  fcntl(wake_pipe.get(), F_SETFD, 0);
  constexpr std::size_t kShownWidth = 1000;
  return give_up(
      become_command(
          {.arguments = {kWaiterName, std::string(kWaitJobCommand), job.directory, std::to_string(wake_pipe.get()),
                         timeout ? std::to_string(timeout->count()) : "", "--", ellipsize(job.command, kShownWidth)},
           .program = kOwnProgram})
          .message);
}

}  // namespace

Result<int> spawn_waiter(const SubmittedJob& job, const Surroundings& surroundings, const Fd& wake_pipe,
                         std::optional<Duration> timeout) {
  return fork_child([&] { return become_waiter(job, surroundings, wake_pipe, timeout); });
}

bool is_waiter_of(int pid, const std::string& directory, const LaunchContext& context) {
  return context.has_arguments(pid, fmt::format("{1}{0}{2}{0}{3}{0}", '\0', kWaiterName, kWaitJobCommand, directory));
}

Result<WaiterOrder> WaiterOrder::receive(std::span<const std::string> operands) {
  const auto wake_pipe = operands.size() == 3 ? parse_integer<int>(operands[1]) : std::nullopt;
  if (!wake_pipe) return bad_input("`{}` is for `gpuvane submit` to call", kWaitJobCommand);
  rename_process(kWaiterName);
  fcntl(*wake_pipe, F_SETFD, FD_CLOEXEC);
  WaiterOrder order{operands[0], Fd(*wake_pipe)};
  if (const auto microseconds = parse_integer<long>(operands[2])) order.timeout = Duration(*microseconds);
  return order;
}

Result<SweepResult> wait_and_run(SweepFolder& folder, Admission& admission, const SweepOptions& options,
                                 const Fd& wake_pipe, const std::function<void(std::string_view)>& warn) {
  NoteKeeper observer(folder, admission, wake_pipe, warn);
  return run_sweep(folder, admission, options, observer);
}

}  // namespace gpuvane
