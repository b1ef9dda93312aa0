// Monitors, stored runs, and the reports of both.

#include <fcntl.h>

#include <limits>
#include <mutex>

#include "analysis/checks/check.h"
#include "arguments.h"
#include "engine/threads/fork_guard.h"
#include "frames.h"
#include "importers/runs/stored_run.h"
#include "library/columns.h"
#include "library/monitor.h"
#include "recording/compressed_frames.h"
#include "recording/recording_file.h"
#include "report/html/page.h"
#include "report/summary/finding_text.h"
#include "report/summary/job_tables.h"
#include "report/summary/summary_charts.h"
#include "report/summary/summary_report.h"
#include "report/summary/summary_tables.h"
#include "task.h"

namespace gpuvane::python {
namespace {

struct ReportView {
  std::shared_ptr<const RunReport> report;
};

using MonitorHandle = ProcessLocal<InProcessMonitor>;

std::optional<nvml::DriverProgram> driver_program(const std::vector<nb::bytes>& words) {
  if (words.empty()) return std::nullopt;
  nvml::DriverProgram program{.path = to_string(words.front())};
  for (const nb::bytes& word : words) program.arguments.push_back(to_string(word));
  return program;
}

Task monitor(std::string_view gpus, const std::optional<std::string>& fields, std::string_view interval,
             const nb::bytes& output, bool overwrites, const nb::bytes& command, bool reads_stacks,
             const std::vector<nb::bytes>& driver_command) {
  const MonitorOptions options{.gpus = gpus_argument(gpus),
                               .interval = argument("interval", parse_interval(interval)),
                               .fields = fields ? fields_argument(fields) : FieldSet(),
                               .recording_path = output.size() > 0 ? std::optional(to_string(output)) : std::nullopt,
                               .overwrites = overwrites,
                               .command = to_string(command),
                               .reads_stacks = reads_stacks,
                               .driver_program = driver_program(driver_command)};
  return Task([options](const std::stop_token& stop) -> Result<MonitorHandle> {
    // The monitor would refuse this too, but its message names the command line's option.
    if (const auto& path = options.recording_path; path && !RecordingFile::check_is_free(*path, options.overwrites)) {
      return bad_input("{} exists; choose another name, or pass overwrite=True", printable(*path));
    }
    return InProcessMonitor::start(options, stop).map([](auto started) { return MonitorHandle(std::move(started)); });
  });
}

Task finish_monitor(const MonitorHandle& handle) {
  const auto finish = [running = handle.get()](const std::stop_token& /*stop*/) -> Result<ReportView> {
    if (!running) return failure("this monitor has no summary here: {}", kInheritedMessage);
    return ReportView{running->finish()};
  };
  return Task(finish, Task::IfNoThread::run_here);
}

// A job's processes would take many times the memory of its GPUs as a table, so they stay packed until it is asked for.
struct PackedJob {
  std::mutex mutex;
  CompressedFrameBuffer frames{std::numeric_limits<std::size_t>::max(), Duration::max() / 2};
};

struct JobView {
  std::shared_ptr<PackedJob> packed = std::make_shared<PackedJob>();
};

Task tabulate_job(const JobView& view, bool by_process) {
  return Task([packed = view.packed, by_process](const std::stop_token& /*stop*/) -> Result<Columns> {
    const std::lock_guard lock(packed->mutex);
    Columns columns(by_process ? Columns::Rows::job_processes : Columns::Rows::job);
    packed->frames.play(columns);
    return columns;
  });
}

class Loader final : public FrameSink {
 public:
  void add(const Frame& frame) override {
    reporter.add(frame);
    columns.add(frame);
    if (frame.job || !frame.marks.empty())
      job.packed->frames.add({.time = frame.time, .elapsed = frame.elapsed, .marks = frame.marks, .job = frame.job});
  }

  RunReporter reporter;
  Columns columns;
  JobView job;
};

Result<std::tuple<ReportView, Columns, JobView>> read_file_whole(const Fd& file, const std::string& name,
                                                                 const ImportOptions& options,
                                                                 const std::stop_token& stop) {
  const ByteSource source = [&](std::span<char> buffer) -> Result<std::size_t> {
    if (stop.stop_requested()) return failure("stopped");
    const auto count = read_some(file.get(), buffer);
    if (!count) return bad_input("{}", errno_text(count.error()));
    return *count;
  };
  Loader loader;
  const auto run = read_recording_or_log(source, options, loader);
  if (!run) return tl::unexpected(Error{run.error().kind, fmt::format("{}: {}", name, run.error().message)});
  RunReport report = loader.reporter.finish(run->start, run->end);
  report.source = name.substr(name.rfind('/') + 1);
  for (const std::string& warning : run->warnings) report.warnings.push_back(fmt::format("{}: {}", name, warning));
  return std::tuple(ReportView{std::make_shared<const RunReport>(std::move(report))}, std::move(loader.columns),
                    loader.job);
}

Task load(int fd, const nb::bytes& name, const std::string& columns, const std::optional<std::string>& interval) {
  ImportOptions options{.columns = columns};
  if (interval) options.interval = argument("interval", parse_interval(*interval));
  // The task gets its own descriptor, because it may go on after Python has closed the file.
  const auto file = std::make_shared<Fd>(fcntl(fd, F_DUPFD_CLOEXEC, 0));
  return Task([file, label = printable(to_string(name)), options](const std::stop_token& stop) {
    return read_file_whole(*file, label, options, stop);
  });
}

// The tables of the HTML report, without its page.
std::string tables_html(const ReportView& view) {
  const Summary& summary = view.report->summary;
  std::string findings;
  for (const Finding& finding : summary.findings) {
    findings += html::element("p", describe(finding));
    if (finding.severity != Severity::info) findings += html::bullets(finding_sentences(finding));
  }
  const auto part = [](std::string_view title, const std::string& body) {
    return body.empty() ? "" : html::element("h4", title) + body;
  };
  return part("Findings", findings.empty() ? html::element("p", "None.") : findings) +
         part("Statistics per GPU", statistics_table(summary).html()) +
         part("Activity", activity_table(summary).html()) + part("Phases", phase_table(summary).html()) +
         part("Temperature, power and energy", power_table(summary).html()) +
         part("The job on the host", html::bullets(job_remarks(summary)) + job_process_table(summary).html()) +
         part("Notes", html::bullets(caveats(summary)));
}

auto check(const ReportView& view, std::string_view checks) {
  const CheckOutcome outcome = evaluate_checks(or_raise(parse_checks(checks, false)), view.report->summary);
  return std::tuple(outcome.tripped, outcome.unknown, outcome.doubts);
}

void bind_report(nb::module_& module) {
  const auto chart = [](auto render) {
    return [render](const ReportView& view) {
      return render(view.report->summary, view.report->series, view.report->source);
    };
  };
  nb::class_<ReportView>(module, "Report")
      .def("json", [](const ReportView& view) { return summary_json(view.report->summary); })
      .def("markdown", [](const ReportView& view) { return summary_markdown(view.report->summary); })
      .def("html", chart(summary_html))
      .def("svg", chart(summary_svg))
      .def("tables_html", tables_html)
      .def("check", check)
      .def("warnings", [](const ReportView& view) { return view.report->warnings; });
}

template <typename T>
nb::bytes raw(const std::vector<T>& column) {
  return nb::bytes(column.data(), column.size() * sizeof(T));
}

Columns tabulate(const std::vector<FrameView>& frames) {
  Columns columns;
  for (const FrameView& view : frames) columns.add(*view.frame);
  return columns;
}

void bind_columns(nb::module_& module) {
  nb::class_<Columns>(module, "Columns")
      .def("time_us", [](const Columns& table) { return raw(table.time_us); })
      .def("elapsed_s", [](const Columns& table) { return raw(table.elapsed_s); })
      .def("integers",
           [](const Columns& table) {
             nb::list columns;
             for (const auto& [name, column] : table.integers) columns.append(nb::make_tuple(name, raw(column)));
             return columns;
           })
      .def("labels",
           [](const Columns& table) {
             nb::list columns;
             for (const auto& [name, labels] : table.labels)
               columns.append(nb::make_tuple(name, raw(labels.codes), labels.names));
             return columns;
           })
      .def("numbers", [](const Columns& table) {
        nb::list columns;
        for (const auto& [name, column] : table.numbers) columns.append(nb::make_tuple(name, raw(column)));
        for (const auto& [field, column] : table.metrics) columns.append(nb::make_tuple(info(field).name, raw(column)));
        return columns;
      });
  nb::class_<JobView>(module, "PackedJob").def("tabulate", tabulate_job);
  module.def("tabulate", tabulate);
}

}  // namespace

void bind_runs(nb::module_& module) {
  bind_report(module);
  bind_columns(module);
  nb::class_<MonitorHandle>(module, "Monitor")
      .def("is_inherited", &MonitorHandle::is_inherited)
      .def("mark",
           [](const MonitorHandle& handle, const std::string& name) {
             if (const auto running = handle.get()) running->mark(name);
           })
      .def("finish", finish_monitor);
  module
      .def("monitor", monitor, nb::arg("gpus"), nb::arg("fields").none(), nb::arg("interval"), nb::arg("output"),
           nb::arg("overwrite"), nb::arg("command"), nb::arg("stacks"), nb::arg("driver_command"))
      .def("load", load, nb::arg("fd"), nb::arg("name"), nb::arg("columns"), nb::arg("interval").none());
}

}  // namespace gpuvane::python
