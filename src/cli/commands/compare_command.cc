#include <algorithm>
#include <span>
#include <utility>

#include "cli/checks.h"
#include "cli/output.h"
#include "cli/read_options.h"
#include "report/compare/comparison_report.h"
#include "report/run_digest.h"

namespace gpuvane {
namespace {

std::string render(OutputFormat format, const Comparison& comparison, const std::vector<charts::RunSeries>& series) {
  if (format == OutputFormat::html) return comparison_html(comparison, series);
  return format == OutputFormat::json ? comparison_json(comparison) : comparison_markdown(comparison);
}

// A run is named after its file. The directory is included only if another file has the same name.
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
  const auto format = choose_format(arguments, kComparisonFormats);
  if (!format) return propagate(format);
  std::vector<Check> checks;
  OptionReader options(arguments);
  read_checks(options, checks, /*has_baseline=*/true);
  const ReadOptions reading = read_options(options);
  if (!options.result()) return propagate(options.result());
  auto output = Output::open(arguments.text("output"), Privacy::personal, arguments.operands);
  if (!output) return propagate(output);

  std::vector<NamedRun> runs;
  std::vector<charts::RunSeries> series;
  for (const std::string& path : arguments.operands) {
    RunDigest digest(/*is_charted=*/format == OutputFormat::html);
    const auto stored = read_run({&path, 1}, reading, digest);
    if (!stored) return propagate(stored);
    digest.finish(stored->start, stored->end);
    runs.push_back({name_of(path, arguments.operands), std::move(digest.summary)});
    if (digest.series) series.push_back(std::move(*digest.series));
  }
  const Comparison comparison = compare_runs(std::move(runs));
  if (const auto written = output->write(render(*format, comparison, series)); !written) return propagate(written);
  return check_against_baseline(checks, comparison.runs);
}

}  // namespace

Command compare_command() {
  return {.name = "compare",
          .summary = "Set runs side by side, with their changes from the first",
          .examples =
              "  gpuvane compare before.gpv after.gpv\n"
              "  gpuvane compare main.gpv branch.gpv --fail-on 'max_memory>+5%'\n",
          .options = with_read_options({format_option<kComparisonFormats>(), kOutputOption, kFailOnOption}),
          .operands = {"FILE", "A recording or a log for each run; the first is the baseline", 2, kAnyNumber},
          .run = compare_main};
}

}  // namespace gpuvane
