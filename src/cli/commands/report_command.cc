#include "analysis/summarizer.h"
#include "cli/checks.h"
#include "cli/console.h"
#include "cli/fleet_access.h"
#include "cli/node_report.h"
#include "cli/output.h"
#include "cli/read_options.h"
#include "report/report_writer.h"

namespace gpuvane {
namespace {

// Summarizes a run, and writes its report out as it grows.
class Reporter final : public FrameSink {
 public:
  Reporter(ReportFormat format, const std::string& source, Output& output)
      : output_(output), writer_(make_report_writer(format, source, text_)) {}

  void add(const Frame& frame) override {
    constexpr std::size_t kBufferBytes = 1 << 16;
    summarizer_.add(frame);
    if (!is_read()) return;
    writer_->add(frame);
    if (text_.size() >= kBufferBytes) flush();
  }

  Summary finish(const StoredRun& run) {
    Summary summary = summarizer_.finish(run.start, run.end);
    if (!is_read()) return summary;
    writer_->finish(summary);
    flush();
    for (const std::string& warning : writer_->warnings()) warn(warning);
    return summary;
  }

  // Of the last write: false if the reader has gone.
  const Result<bool>& delivery() const { return delivery_; }

 private:
  bool is_read() const { return delivery_.value_or(false); }

  void flush() {
    delivery_ = output_.write(text_);
    text_.clear();
  }

  Output& output_;
  Result<bool> delivery_ = true;
  std::string text_;
  std::unique_ptr<ReportWriter> writer_;
  Summarizer summarizer_;
};

ReportFormat format_for(const std::optional<std::string>& path) {
  const std::string extension = extension_of(path);
  if (extension == "trace" || lower_case(path.value_or("")).ends_with(".trace.json")) return ReportFormat::trace;
  if (extension == "json") return ReportFormat::json;
  if (extension == "html" || extension == "htm") return ReportFormat::html;
  if (extension == "svg") return ReportFormat::svg;
  if (extension == "csv") return ReportFormat::csv;
  return extension == "jsonl" ? ReportFormat::jsonl : ReportFormat::markdown;
}

// Without its directory, which a report that is sent on need not give away.
std::string source_name(const std::vector<std::string>& paths) {
  const std::string name = paths[0] == "-" ? "stdin" : printable(file_name_of(paths[0]));
  return paths.size() == 1 ? name : fmt::format("{} and {}", name, count_of(paths.size() - 1, "more file"));
}

using RunReader = std::function<Result<StoredRun>(const ReadOptions&, FrameSink&)>;

Result<int> report_run(const RunReader& read, const std::string& source, ReadOptions reading, ReportFormat format,
                       const std::vector<Check>& checks, Output& output) {
  Reporter reporter(format, source, output);
  const Result<bool>& delivery = reporter.delivery();
  // Gates need the whole run even when nobody reads the report.
  reading.should_stop = [&] { return !delivery || (!*delivery && checks.empty()); };
  const auto stored = read(reading, reporter);
  if (reading.should_stop()) return delivery.map([](bool /*delivered*/) { return kSuccess; });
  if (!stored) return propagate(stored);
  const Summary summary = reporter.finish(*stored);
  if (!delivery) return propagate(delivery);
  return announce(evaluate_checks(checks, summary));
}

Result<int> report_history(const FleetAccess& fleet, const ReadOptions& reading, ReportFormat format,
                           const std::vector<Check>& checks, Output& output) {
  const auto history = open_history(fleet, reading);
  if (!history) return propagate(history);
  if (history->hosts().size() > 1) return report_nodes(*history, format, checks, output);
  const RunReader read = [&](const ReadOptions& options, FrameSink& sink) {
    return history->play(std::array{&sink}, options.should_stop).map([&] {
      return StoredRun{{.host = history->hosts().front()}};
    });
  };
  return report_run(read, fleet.match.empty() ? "Prometheus" : printable(fleet.match), reading, format, checks, output);
}

Result<int> report_main(const Arguments& arguments) {
  std::vector<Check> checks;
  ReportFormat format = format_for(arguments.text("output"));
  OptionReader options(arguments);
  options.choose("format", format,
                 {{"markdown", ReportFormat::markdown},
                  {"json", ReportFormat::json},
                  {"html", ReportFormat::html},
                  {"svg", ReportFormat::svg},
                  {"trace", ReportFormat::trace},
                  {"csv", ReportFormat::csv},
                  {"jsonl", ReportFormat::jsonl}});
  read_checks(options, checks);
  const ReadOptions reading = read_options(options);
  if (!options.result()) return propagate(options.result());
  const auto fleet = open_fleet(arguments);
  if (!fleet) return propagate(fleet);
  if (!*fleet && arguments.operands.empty())
    return bad_input("`report` needs a FILE or --prometheus. See `gpuvane report --help`");
  auto output = Output::open(arguments.text("output"), Privacy::personal, arguments.operands);
  if (!output) return propagate(output);
  if (*fleet) return report_history(**fleet, reading, format, checks, *output);

  const auto merged = report_nodes(arguments.operands, reading, format, checks, *output);
  if (!merged) return propagate(merged);
  if (*merged) return **merged;

  const auto read = [&](const ReadOptions& how, FrameSink& sink) { return read_run(arguments.operands, how, sink); };
  return report_run(read, source_name(arguments.operands), reading, format, checks, *output);
}

}  // namespace

Command report_command() {
  return {.name = "report",
          .summary = "Summarize a recording, or logs from nvidia-smi or gpuvane",
          .examples =
              "  gpuvane report run.gpv --gpus 0 --from 5m\n"
              "  gpuvane report run.gpv -o run.html\n"
              "  gpuvane report gpu.csv --fail-on memory_leak\n"
              "  zcat gpu.log.gz | gpuvane report - --format json\n"
              "  gpuvane report --prometheus http://prometheus:9090 --from 12h --match 'hpc_job=\"123\"'\n",
          .options = with_fleet_options(with_read_options(
              {{"format", "markdown|json|html|svg|trace|csv|jsonl", "Of the report (default: markdown)"},
               kOutputOption,
               kFailOnOption})),
          .operands = {"FILE", "A recording, one for each node, or the logs of one run in order; - is stdin", 0,
                       kAnyNumber},
          .run = report_main};
}

}  // namespace gpuvane
