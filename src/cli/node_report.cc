#include "cli/node_report.h"

#include <sys/stat.h>

#include <deque>

#include "analysis/summarizer.h"
#include "cli/checks.h"
#include "cli/console.h"
#include "recording/recording.h"
#include "report/charts/collector.h"
#include "report/summary/fleet_report.h"

namespace gpuvane {
namespace {

constexpr std::size_t kMostChartedNodes = 4;

// A pipe could not be read again.
bool is_recording_file(const std::string& path) {
  struct stat file{};
  return stat(path.c_str(), &file) == 0 && S_ISREG(file.st_mode) &&
         is_recording(read_file(path, kRecordingSniffBytes).value_or(""));
}

// One at a time, so that only their summaries are kept.
Result<std::vector<NamedRun>> summarize_each(std::span<const std::string> paths, const ReadOptions& reading) {
  std::vector<NamedRun> runs;
  for (const std::string& path : paths) {
    Summarizer summarizer;
    const auto stored = read_run({&path, 1}, reading, summarizer);
    if (!stored) return propagate(stored);
    runs.push_back({stored->start.host, summarizer.finish(stored->start, stored->end)});
  }
  std::map<std::string, int> files_of_host;
  for (const NamedRun& run : runs) ++files_of_host[run.name];
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (files_of_host[runs[i].name] > 1 || runs[i].name.empty()) runs[i].name = printable(file_name_of(paths[i]));
  }
  return runs;
}

// Gives the nodes' frames again, to those of `sinks` that are not null.
using Reread = std::function<Result<>(std::span<FrameSink* const> sinks)>;

// The straggler, and the first of the others.
Result<std::string> render_page(const Cluster& cluster, const Reread& reread) {
  std::vector<std::size_t> shown;
  if (cluster.straggler) shown.push_back(cluster.straggler->node);
  for (std::size_t node = 0; node < cluster.nodes.size() && shown.size() < kMostChartedNodes; ++node) {
    if (std::ranges::count(shown, node) == 0) shown.push_back(node);
  }
  std::map<std::size_t, charts::Collector> collectors;
  std::vector<FrameSink*> sinks(cluster.nodes.size());
  for (const std::size_t node : shown) sinks[node] = &collectors[node];
  if (const auto read = reread(sinks); !read) return propagate(read);
  std::deque<charts::RunSeries> series;
  std::vector<charts::ChartedRun> charted;
  charted.reserve(shown.size());
  for (const std::size_t node : shown) {
    charted.push_back(
        {cluster.nodes[node].name, &cluster.nodes[node].summary, &series.emplace_back(collectors[node].finish())});
  }
  return cluster_html(cluster, charted);
}

Result<int> write_merged(std::vector<NamedRun> runs, const Reread& reread, ReportFormat format,
                         const std::vector<Check>& checks, Output& output) {
  const Cluster cluster = merge_nodes(std::move(runs));
  Result<std::string> text =
      bad_input("several nodes can be reported as markdown, json or html; choose one node for other formats");
  if (format == ReportFormat::markdown) text = cluster_markdown(cluster);
  if (format == ReportFormat::json) text = cluster_json(cluster);
  if (format == ReportFormat::html) text = render_page(cluster, reread);
  if (const auto written = text.and_then([&](const std::string& report) { return output.write(report); }); !written)
    return propagate(written);
  int status = kSuccess;
  for (const NamedRun& node : cluster.nodes)
    status = std::max(status, announce(evaluate_checks(checks, node.summary), node.name + ": "));
  return status;
}

}  // namespace

Result<std::optional<int>> report_nodes(std::span<const std::string> paths, const ReadOptions& reading,
                                        ReportFormat format, const std::vector<Check>& checks, Output& output) {
  if (paths.size() < 2 || !std::ranges::all_of(paths, is_recording_file)) return std::nullopt;
  // One host's files may hold a GPU or a time only between them, so whose they are is settled on the whole of each.
  std::vector<std::string> warnings;
  auto runs = summarize_each(paths, {.on_warning = [&](std::string_view warning) { warnings.emplace_back(warning); }});
  if (!runs) return propagate(runs);
  if (!ran_side_by_side(*runs)) return std::nullopt;
  for (const std::string& warning : warnings) warn(warning);
  const ReadOptions silently{.selection = reading.selection, .on_warning = [](std::string_view) {}};
  const RunSelection& selection = reading.selection;
  if (selection.from || selection.to || !selection.gpus.selects_all()) runs = summarize_each(paths, silently);
  if (!runs) return propagate(runs);

  const Reread reread = [&](std::span<FrameSink* const> sinks) -> Result<> {
    for (std::size_t node = 0; node < sinks.size(); ++node) {
      if (sinks[node] == nullptr) continue;
      if (const auto stored = read_run(paths.subspan(node, 1), silently, *sinks[node]); !stored)
        return propagate(stored);
    }
    return {};
  };
  return write_merged(std::move(*runs), reread, format, checks, output);
}

Result<int> report_nodes(const prometheus::History& history, ReportFormat format, const std::vector<Check>& checks,
                         Output& output) {
  std::deque<Summarizer> summarizers;
  std::vector<FrameSink*> sinks(history.hosts().size());
  for (FrameSink*& sink : sinks) sink = &summarizers.emplace_back();
  const Reread play = [&](std::span<FrameSink* const> wanted) { return history.play(wanted); };
  if (const auto played = play(sinks); !played) return propagate(played);
  std::vector<NamedRun> runs;
  for (std::size_t node = 0; node < sinks.size(); ++node) {
    const std::string& host = history.hosts()[node];
    Summary summary = summarizers[node].finish({.host = host}, {});
    if (summary.samples == 0) {
      return bad_input("no step meets a sample of {}; try a shorter --interval, or leave it out with --match", host);
    }
    runs.push_back({host, std::move(summary)});
  }
  return write_merged(std::move(runs), play, format, checks, output);
}

}  // namespace gpuvane
