#include <algorithm>
#include <deque>
#include <utility>

#include "analysis/checks/comparison_checks.h"
#include "analysis/checks/run_flaws.h"
#include "cli/checks.h"
#include "cli/compare/operands.h"
#include "cli/output.h"
#include "cli/read_options.h"
#include "options/margin_option.h"
#include "report/compare/comparison_report.h"
#include "report/compare/recorded_groups_report.h"
#include "report/run_digest.h"

namespace gpuvane {
namespace {

struct CompareRequest {
  OutputFormat format;
  std::vector<Check> checks;
  double margin_percent = kDefaultMarginPercent;
  ReadOptions reading;
  ComparedFiles files;
  std::vector<std::string> paths;  // of all groups
};

// A run is named after its file. The directory is included only if another file has the same name.
std::string name_of(const std::string& path, const std::vector<std::string>& paths) {
  const std::string name = file_name_of(path);
  return printable(std::ranges::count(paths, name, file_name_of) == 1 ? name : path);
}

std::string flaw_of(const StoredRun& stored, const Summary& summary) {
  switch (stored.state) {
    case StoredRun::State::still_going:
      return "the run is still going";
    case StoredRun::State::cut_short:
      return "its recording is cut short";
    case StoredRun::State::damaged:
      return "its recording is damaged";
    case StoredRun::State::whole:
      break;
  }
  return find_flaw(summary, stored.exit);
}

// The digest keeps the series for the charts, if it was made to.
Result<ComparedRun> read_compared_run(const std::string& path, const CompareRequest& request, RunDigest& digest) {
  const auto stored = read_run({&path, 1}, request.reading, digest);
  if (!stored) return propagate(stored);
  digest.finish(stored->start, stored->end);
  std::string flaw = flaw_of(*stored, digest.summary);
  return ComparedRun{{name_of(path, request.paths), std::move(digest.summary)}, std::move(flaw)};
}

Result<int> compare_single_runs(const CompareRequest& request, Output& output) {
  std::vector<ComparedRun> runs;
  std::vector<charts::RunSeries> series;
  for (const std::string& path : request.paths) {
    RunDigest digest(/*is_charted=*/request.format == OutputFormat::html);
    auto run = read_compared_run(path, request, digest);
    if (!run) return propagate(run);
    runs.push_back(std::move(*run));
    if (digest.series) series.push_back(std::move(*digest.series));
  }
  Comparison comparison = compare_runs(std::move(runs));
  comparison.margin_percent = request.margin_percent;
  const std::string text = request.format == OutputFormat::html   ? comparison_html(comparison, series)
                           : request.format == OutputFormat::json ? comparison_json(comparison)
                                                                  : comparison_markdown(comparison);
  if (const auto written = output.write(text); !written) return propagate(written);
  int status = kSuccess;
  for (std::size_t run = 1; run < comparison.runs.size(); ++run) {
    const CheckOutcome outcome = check_compared_run(request.checks, comparison, run);
    status = std::max(status, announce(outcome, comparison.runs[run].name + ": "));
  }
  return status;
}

// A group may have hundreds of runs, so only the one that is drawn is read for its series, a second time.
Result<std::string> render_groups_page(const RecordedGroups& groups, CompareRequest request) {
  request.reading.on_warning = nullptr;
  std::deque<RunDigest> digests;
  std::deque<ComparedRun> runs;
  std::vector<charts::ChartedRun> charted;
  for (std::size_t group = 0; group < groups.firsts.size(); ++group) {
    const std::string& path = request.paths[groups.telling_run(group)];
    if (!can_be_read_again(path)) continue;
    auto run = read_compared_run(path, request, digests.emplace_back(/*is_charted=*/true));
    if (!run) return propagate(run);
    runs.push_back(std::move(*run));
    charted.push_back({runs.back().name, &runs.back().summary, &*digests.back().series});
  }
  return recorded_groups_html(groups, charted);
}

Result<int> compare_groups_of_runs(const CompareRequest& request, Output& output) {
  std::vector<NamedRuns> named;
  for (const FileGroup& files : request.files.groups) {
    NamedRuns& group = named.emplace_back(NamedRuns{files.name});
    for (const std::string& path : files.paths) {
      RunDigest digest(/*is_charted=*/false);
      auto run = read_compared_run(path, request, digest);
      if (!run) return propagate(run);
      group.runs.push_back(std::move(*run));
    }
  }
  const RecordedGroups groups = compare_recorded_groups(std::move(named), request.margin_percent, request.checks);
  const auto text = request.format == OutputFormat::html   ? render_groups_page(groups, request)
                    : request.format == OutputFormat::json ? recorded_groups_json(groups)
                                                           : recorded_groups_markdown(groups);
  if (!text) return propagate(text);
  if (const auto written = output.write(*text); !written) return propagate(written);
  return announce(check_recorded_groups(request.checks, groups));
}

Result<int> compare_main(const Arguments& arguments) {
  const auto format = choose_format(arguments, kComparisonFormats);
  if (!format) return propagate(format);
  CompareRequest request{.format = *format};
  OptionReader options(arguments);
  read_checks(options, request.checks, /*has_baseline=*/true);
  options.read("margin", request.margin_percent, parse_margin_percent);
  request.reading = read_options(options);
  if (!options.result()) return propagate(options.result());
  auto files = sort_compared_files(arguments.operands);
  if (!files) return propagate(files);
  request.files = std::move(*files);
  request.paths = request.files.paths();
  auto output = Output::open(arguments.text("output"), Privacy::personal, request.paths);
  if (!output) return propagate(output);
  return request.files.are_groups ? compare_groups_of_runs(request, *output) : compare_single_runs(request, *output);
}

}  // namespace

Command compare_command() {
  return {
      .name = "compare",
      .summary = "Set runs, or groups of runs, side by side, with their changes from the first",
      .examples =
          "  gpuvane compare before.gpv after.gpv\n"
          "  gpuvane compare main.gpv branch.gpv --fail-on 'max_memory>+5%'\n"
          "  gpuvane compare main-*.gpv vs branch-*.gpv -o compare.html\n",
      .options = with_read_options({format_option<kComparisonFormats>(), kOutputOption, kFailOnOption, kMarginOption}),
      .operands = {"FILE",
                   "A recording or a log for each run; the first is the baseline. For groups, put `vs` between "
                   "them, or give a directory or a quoted pattern for each",
                   2, kAnyNumber},
      .run = compare_main};
}

}  // namespace gpuvane
