// Stored runs, and reports.

#include "runs.h"

#include <unistd.h>

#include <algorithm>
#include <limits>
#include <mutex>

#include "analysis/checks/check.h"
#include "arguments.h"
#include "frames.h"
#include "importers/runs/stored_run.h"
#include "library/columns.h"
#include "recording/compressed_frames.h"
#include "report/html/page.h"
#include "report/summary/finding_text.h"
#include "report/summary/job_tables.h"
#include "report/summary/summary_charts.h"
#include "report/summary/summary_report.h"
#include "report/summary/summary_tables.h"
#include "task.h"

namespace gpuvane::python {
namespace {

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
  const auto file = std::make_shared<Fd>(duplicate(fd));
  return Task([file, label = printable(to_string(name)), options](const std::stop_token& stop) {
    return read_file_whole(*file, label, options, stop);
  });
}

// Reports on the first `size` bytes of a recording. It leaves the file's offset alone, which other processes share.
Task summarize(int fd, std::size_t size) {
  const auto file = std::make_shared<Fd>(duplicate(fd));
  return Task([file, size](const std::stop_token& stop) -> Result<ReportView> {
    std::size_t done = 0;
    const ByteSource source = [&](std::span<char> buffer) -> Result<std::size_t> {
      if (stop.stop_requested()) return failure("stopped");
      const auto count =
          pread(file->get(), buffer.data(), std::min(buffer.size(), size - done), static_cast<off_t>(done));
      if (count < 0) return failure("{}", errno_text(errno));
      done += static_cast<std::size_t>(count);
      return static_cast<std::size_t>(count);
    };
    RunReporter reporter;
    const auto run = read_recording(source, reporter);
    if (!run) return failure("cannot read the run's temporary file: {}", run.error().message);
    RunReport report = reporter.finish(run->start, run->end);
    report.source = run->start.host;
    report.warnings = run->warnings;
    return ReportView{std::make_shared<const RunReport>(std::move(report))};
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
  module.def("load", load, nb::arg("fd"), nb::arg("name"), nb::arg("columns"), nb::arg("interval").none())
      .def("summarize", summarize);
}

}  // namespace gpuvane::python
