#include "cli/launch/job_report.h"

#include <unistd.h>

#include <cerrno>
#include <memory>

#include "cli/checks.h"
#include "cli/console.h"
#include "cli/output.h"
#include "cli/read_options.h"
#include "launch/sweep/measuring/job_recorder.h"
#include "report/run_report.h"

namespace gpuvane {
namespace {

// Gives a recording that lacks its end the one from the journal. A job that outlived its launcher has such a recording.
class EndFromJournal final : public HostSink {
 public:
  EndFromJournal(HostSink& sink, const JobEnd& end) : sink_(sink), end_(run_end_of(end)) {}

  void add(const Frame& frame) override { sink_.add(frame); }

  void finish(const RunStart& start, const RunEnd& recorded) override {
    RunEnd end = recorded;
    if (!end.exit) {
      end.exit = end_.exit;
      end.job = end_.job;
    }
    sink_.finish(start, end);
  }

 private:
  HostSink& sink_;
  RunEnd end_;
};

RunSource with_end(RunSource source, const JobEnd& end) {
  source.read = [read = std::move(source.read), end](const SinkForHost& sink_for, const StopRequest& should_stop) {
    std::vector<std::unique_ptr<EndFromJournal>> sinks;
    const SinkForHost wrapped = [&](const std::string& name) {
      return sink_for(name).map([&](HostSink* sink) -> HostSink* {
        return sinks.emplace_back(std::make_unique<EndFromJournal>(*sink, end)).get();
      });
    };
    return read(wrapped, should_stop);
  };
  return source;
}

Result<JobNumber> job_to_report(const JobSelection& selection) {
  if (selection.jobs.size() == 1) return selection.jobs.front();
  if (selection.jobs.empty() && selection.folder.state().size() == 1) return 1;
  return bad_input("`jobs report` takes one job, as in `gpuvane jobs report {} 1`", printable(selection.name));
}

}  // namespace

Result<int> report_job(const JobSelection& selection, const Arguments& arguments) {
  const auto format = choose_report_format(arguments);
  if (!format) return propagate(format);
  std::vector<Check> checks;
  OptionReader options(arguments);
  read_checks(options, checks);
  ReadOptions reading = read_options(options);
  if (!options.result()) return propagate(options.result());
  const auto number = job_to_report(selection);
  if (!number) return propagate(number);

  const SweepJob& job = selection.folder.state().job(*number);
  const std::string name =
      printable(selection.submitted ? "job " + selection.name : fmt::format("job {} of {}", *number, selection.name));
  const std::vector paths{job_file_path(selection.folder.directory(), *number, "gpv")};
  if (!job.start) return failure("{} has not started", name);
  const bool is_running = selection.folder.state_of(*number) == JobState::running;
  if (access(paths.front().c_str(), F_OK) != 0 && errno == ENOENT) {
    return failure("{} has no recording{}; `gpuvane jobs logs` shows its output", name,
                   is_running ? " yet, or runs with --no-record" : ", as after --no-record");
  }
  // The reader cannot tell why a recording has no end, but the journal can.
  reading.on_warning = [&](std::string_view message) {
    if (message.find("still being written") == std::string_view::npos) return warn(message);
    if (is_running) return say(name + " is still running, so this is what is known so far");
    warn(fmt::format("the recording of {} stops before the job did, because what recorded it was ended", name));
  };
  // To the recording, these look like any request to stop, which is no finding.
  if (job.end && job.end->ending == Ending::timed_out) say(name + " was ended because its time had run out");
  if (job.end && job.end->ending == Ending::interrupted) say(name + " was cancelled or interrupted");
  auto output = Output::open(arguments.text("output"), Privacy::personal, paths);
  if (!output) return propagate(output);

  RunSource source = joined_files(paths, reading);
  source.name = name;
  if (job.end) source = with_end(std::move(source), *job.end);
  const auto summary = write_report(source, {.format = *format,
                                             .write = [&](std::string_view text) { return output->write(text); },
                                             .on_warning = warn,
                                             .needs_summary = !checks.empty(),
                                             .replaces_file = output->replaces_file(),
                                             .is_brief = arguments.flag(kBriefOption.name),
                                             .is_being_recorded = is_running});
  if (!summary) return propagate(summary);
  if (!*summary || (*summary)->nodes.empty()) return kSuccess;
  return announce(evaluate_checks(checks, (*summary)->nodes.front().summary));
}

}  // namespace gpuvane
