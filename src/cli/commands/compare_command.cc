#include "analysis/summarizer.h"
#include "cli/checks.h"
#include "cli/output.h"
#include "cli/read_options.h"
#include "report/compare/comparison_report.h"

namespace gpuvane {
namespace {

enum class ComparisonFormat { markdown, json, html };

// Gathers what the format needs of one run.
struct RunSink final : FrameSink {
  Summarizer summarizer;
  std::optional<charts::Collector> collector;

  void add(const Frame& frame) override {
    summarizer.add(frame);
    if (collector) collector->add(frame);
  }
};

ComparisonFormat comparison_format_for(const std::optional<std::string>& path) {
  const std::string extension = extension_of(path);
  if (extension == "html" || extension == "htm") return ComparisonFormat::html;
  return extension == "json" ? ComparisonFormat::json : ComparisonFormat::markdown;
}

std::string render(ComparisonFormat format, const Comparison& comparison,
                   const std::vector<charts::RunSeries>& series) {
  if (format == ComparisonFormat::html) return comparison_html(comparison, series);
  return format == ComparisonFormat::json ? comparison_json(comparison) : comparison_markdown(comparison);
}

// The file's name alone, if that tells it from the others.
std::string name_of(const std::string& path, const std::vector<std::string>& paths) {
  const std::string name = file_name_of(path);
  return printable(std::ranges::count(paths, name, file_name_of) == 1 ? name : path);
}

int check_against_baseline(const std::vector<Check>& checks, const std::vector<NamedRun>& runs) {
  int status = kSuccess;
  for (const NamedRun& run : std::span(runs).subspan(1)) {
    status = std::max(status, announce(evaluate_checks(checks, run.summary, &runs.front().summary), run.name + ": "));
  }
  return status;
}

Result<int> compare_main(const Arguments& arguments) {
  std::vector<Check> checks;
  ComparisonFormat format = comparison_format_for(arguments.text("output"));
  OptionReader options(arguments);
  options.choose(
      "format", format,
      {{"markdown", ComparisonFormat::markdown}, {"json", ComparisonFormat::json}, {"html", ComparisonFormat::html}});
  read_checks(options, checks, /*has_baseline=*/true);
  const ReadOptions reading = read_options(options);
  if (!options.result()) return propagate(options.result());
  auto output = Output::open(arguments.text("output"), Privacy::personal, arguments.operands);
  if (!output) return propagate(output);

  std::vector<NamedRun> runs;
  std::vector<charts::RunSeries> series;
  for (const std::string& path : arguments.operands) {
    RunSink sink;
    if (format == ComparisonFormat::html) sink.collector.emplace();
    const auto stored = read_run({&path, 1}, reading, sink);
    if (!stored) return propagate(stored);
    runs.push_back({name_of(path, arguments.operands), sink.summarizer.finish(stored->start, stored->end)});
    if (sink.collector) series.push_back(sink.collector->finish());
  }
  const Comparison comparison = compare_runs(std::move(runs));
  if (const auto written = output->write(render(format, comparison, series)); !written) return propagate(written);
  return check_against_baseline(checks, comparison.runs);
}

}  // namespace

Command compare_command() {
  return {
      .name = "compare",
      .summary = "Set runs side by side, with their changes from the first",
      .examples =
          "  gpuvane compare before.gpv after.gpv\n"
          "  gpuvane compare main.gpv branch.gpv --fail-on 'max_memory>+5%'\n",
      .options = with_read_options(
          {{"format", "markdown|json|html", "Of the comparison (default: markdown)"}, kOutputOption, kFailOnOption}),
      .operands = {"FILE", "A recording or a log for each run; the first is the baseline", 2, kAnyNumber},
      .run = compare_main};
}

}  // namespace gpuvane
