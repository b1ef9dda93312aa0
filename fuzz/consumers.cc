#include "consumers.h"

#include <cmath>

#include "analysis/checks/check.h"
#include "analysis/checks/comparison_checks.h"
#include "analysis/fleet/fleet_summary.h"
#include "base/text.h"
#include "report/compare/comparison_report.h"
#include "report/status/status_text.h"
#include "report/summary/brief_report.h"
#include "report/summary/fleet_report.h"
#include "target.h"

namespace gpuvane::fuzz {
namespace {

// The fuzzer's dictionary and seeds contain this tag. No document has such an element of its own, so finding it in one
// shows that text was not escaped.
constexpr std::string_view kPlantedTag = "<evil";

void require_finite(Value value) { require(std::isfinite(value.number().value_or(0))); }

void require_no_formula(std::string_view csv) {
  bool is_quoted = false;
  bool at_start = true;
  for (std::size_t i = 0; i < csv.size(); ++i) {
    const char c = csv[i];
    const bool is_negative = c == '-' && is_digit(csv[i + 1]);
    require(!at_start || is_negative || std::string_view("=+-@").find(c) == std::string_view::npos);
    is_quoted ^= c == '"';
    require(!is_quoted || c != '\n');
    if (c != '"' && c != ' ') at_start = !is_quoted && (c == ',' || c == ';' || c == '\n');
  }
}

void require_inert(std::string_view document) {
  require_lines(document);
  require(document.find(kPlantedTag) == std::string_view::npos);
}

void require_sound_reading(const AllocatorReading& reading) {
  require(std::isfinite(reading.allocated_mib) && reading.allocated_mib >= 0);
  if (!reading.lines) return;
  for (const LineMemory& line : *reading.lines) require_printable(describe_frame(line.where));
}

void require_sound_reports(const ProbeReports& reports) {
  for (const AllocatorReading& reading : reports.allocators) require_sound_reading(reading);
  for (const FailedAllocation& failure : reports.failures) require_sound_reading(failure.allocator);
  for (const UncaughtError& error : reports.errors) require_printable(error.text);
  for (const std::string& problem : reports.problems) require_printable(problem);
}

void check_comparisons(const Summary& summary) {
  const std::vector<NamedRun> runs{{"before", summary}, {"after", summary}};
  const Comparison comparison = compare_runs({{runs[0]}, {runs[1]}});
  require_inert(comparison_markdown(comparison));
  require_json(comparison_json(comparison));
  require_inert(fleet_markdown(summarize_fleet(runs)));
  const std::string brief = brief_markdown(summarize_fleet(runs));
  require_inert(brief);
  require(std::ranges::count(brief, '\n') < 40);
  require_json(brief_json(summarize_fleet(runs)));
  // A run that is compared with itself must trip no check.
  static const auto checks = parse_checks("duration>+0,energy>+0,max_memory>+0%,avg_utilization<-0", true).value();
  require(check_compared_run(checks, comparison, 1).tripped.empty());
}

}  // namespace

void require_sound(const DeviceSample& gpu) {
  const Device& device = *gpu.device;
  for (const auto* text :
       {&device.uuid, &device.name, &device.vendor, &device.driver, &device.driver_version, &device.pci, &gpu.error})
    require_printable(*text);
  for (const Field field : gpu.metrics.fields()) require_finite(gpu.metrics[field]);
  for (const Instance& instance : gpu.instances) {
    require_printable(instance.uuid);
    require_printable(instance.profile);
  }
  for (const Process& process : gpu.processes) {
    require_finite(process.metrics[Field::memory_used_mib]);
    require_finite(process.metrics[Field::utilization_percent]);
    require_printable(process.instance);
    if (const ProcessIdentity* const who = process.identity.get()) {
      for (const auto* text : {&who->user, &who->name, &who->command, &who->container, &who->slurm_job})
        require_printable(*text);
    }
  }
}

Consumers::Consumers(std::size_t pick)
    : format_(kReportFormats[pick % kReportFormats.size()]), writer_(make_report_writer(format_, "source", report_)) {}

void Consumers::add(const Frame& frame) {
  require(frame.elapsed >= timeline_.now().elapsed);
  require_printable(frame.host.name);
  int index = -1;
  for (const DeviceSample& gpu : frame.gpus) {
    require(std::exchange(index, gpu.index()) < gpu.index() && std::cmp_less(index, kMaxDevices));
    require_sound(gpu);
  }
  for (const Mark& mark : frame.marks) require_printable(mark.name);
  if (frame.probe) require_sound_reports(*frame.probe);
  if (timeline_.samples() == 0) require_lines(format_status(frame, {}, {}, 80));

  live_.add(timeline_.advance(frame), frame);
  summarizer_.add(frame);
  writer_->add(frame);
  recorded_.add(frame);
}

void Consumers::finish(const RunStart& start, const RunEnd& end) {
  const Summary summary = summarizer_.finish(start, end);
  for (const GpuSummary& gpu : summary.gpus) {
    for (const auto& [field, gauge] : gpu.gauges) {
      const Stats& stats = gauge.stats;
      require(stats.min <= stats.p50 && stats.p50 <= stats.p95 && stats.p95 <= stats.max);
    }
  }
  writer_->finish(summary);
  check_report();
  if (format_ == OutputFormat::markdown) check_comparisons(summary);
  check_recording();
}

void Consumers::check_report() const {
  switch (format_) {
    case OutputFormat::json:
    case OutputFormat::trace:
      return require_json(report_);
    case OutputFormat::jsonl:
      for (std::string_view rest = report_; !rest.empty();) require_json(take_line(rest));
      return;
    case OutputFormat::csv:
      require_lines(report_);
      return require_no_formula(report_);
    case OutputFormat::text:
    case OutputFormat::markdown:
    case OutputFormat::html:
    case OutputFormat::svg:
      return require_inert(report_);
  }
}

// `top` replays any run from a compressed buffer, so whatever a reader yields must survive being recorded.
void Consumers::check_recording() {
  struct Counter final : FrameSink {
    void add(const Frame& /*frame*/) override { ++frames; }
    std::uint64_t frames = 0;
  } played;
  recorded_.play(played);
  require(played.frames == timeline_.samples());
}

}  // namespace gpuvane::fuzz
