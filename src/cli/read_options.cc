#include "cli/read_options.h"

#include <cstdint>
#include <memory>
#include <string>

#include "base/units.h"
#include "cli/console.h"
#include "cli/gpu_access.h"
#include "cli/output.h"
#include "cli/progress.h"

namespace gpuvane {
namespace {

ReadOptions::OnBytesRead show_progress(const std::string& label, std::uint64_t size) {
  return [bar = std::make_shared<ProgressBar>(label, size)](std::uint64_t bytes) { bar->advance(bytes); };
}

}  // namespace

std::vector<Option> with_read_options(std::vector<Option> own) {
  own.insert(own.end(), {kGpusOption,
                         {"from", "TIME", "Start at this time: 5m into the run, 10:03:00 or '2026-03-01 10:03:00'"},
                         {"to", "TIME", "End at this time"},
                         {"columns", "LIST", "What each column holds, for a log that does not say"},
                         {"interval", "TIME", "The time between samples, for a log without times", 'i'}});
  return own;
}

ReadOptions read_options(OptionReader& options) {
  ReadOptions reading{.on_warning = warn, .on_file = show_progress};
  options.read("gpus", reading.selection.gpus, GpuSelection::parse);
  options.read("from", reading.selection.from, TimeBound::parse);
  options.read("to", reading.selection.to, TimeBound::parse);
  options.read("columns", reading.import.columns, [](const std::string& text) { return Result<std::string>(text); });
  options.read("interval", reading.import.interval, parse_interval);
  return reading;
}

Result<OutputFormat> choose_report_format(const Arguments& arguments) {
  if (!arguments.flag(kBriefOption.name)) return choose_format(arguments, kReportFormats);
  auto format = choose_format(arguments, kSummaryFormats);
  if (!format) return bad_input("with --brief, {}", format.error().message);
  return format;
}

}  // namespace gpuvane
