#include "report/report_writer.h"

#include <utility>

#include <fmt/ranges.h>

#include "report/status/sample_printer.h"
#include "report/summary/summary_charts.h"
#include "report/summary/summary_report.h"
#include "report/trace/trace_writer.h"

namespace gpuvane {
namespace {

class SummaryWriter final : public ReportWriter {
 public:
  using Render = std::string (*)(const Summary&);

  SummaryWriter(Render render, std::string& out) : render_(render), out_(out) {}

  void add(const Frame& /*frame*/) override {}
  void finish(const Summary& summary) override { out_ += render_(summary); }

 private:
  Render render_;
  std::string& out_;
};

class ChartWriter final : public ReportWriter {
 public:
  using Render = std::string (*)(const Summary&, const charts::RunSeries&, std::string_view source);

  ChartWriter(Render render, std::string source, std::string& out)
      : render_(render), source_(std::move(source)), out_(out) {}

  void add(const Frame& frame) override { collector_.add(frame); }
  void finish(const Summary& summary) override { out_ += render_(summary, collector_.finish(), source_); }

 private:
  Render render_;
  std::string source_;
  std::string& out_;
  charts::Collector collector_;
};

class SampleWriter final : public ReportWriter {
 public:
  SampleWriter(OutputFormat format, std::string& out) : layout_{.format = format, .names_devices = true}, out_(out) {}

  void add(const Frame& frame) override {
    for (const DeviceSample& gpu : frame.gpus) seen_ = seen_ | gpu.metrics.fields();
    const bool is_first = !std::exchange(has_begun_, true);
    // Each line of JSON names its own fields, but CSV has only the one header.
    if (is_first || (layout_.format == OutputFormat::jsonl && seen_ != shown_)) show(seen_);
    if (is_first) out_ += format_header(layout_);
    out_ += format_samples(layout_, frame);
  }

  void finish(const Summary& /*summary*/) override {}

  std::vector<std::string> warnings() const override {
    std::vector<std::string_view> late;
    for (const Field field : seen_) {
      if (!shown_.contains(field)) late.push_back(info(field).name);
    }
    if (late.empty()) return {};
    return {fmt::format("the CSV has no column for {}, which the first sample lacks; --format jsonl keeps every field",
                        fmt::join(late, ", "))};
  }

 private:
  void show(const FieldSet& fields) {
    shown_ = fields;
    layout_.columns.clear();
    for (const Field field : fields) layout_.columns.push_back(field);
  }

  SampleLayout layout_;
  std::string& out_;
  bool has_begun_ = false;
  FieldSet seen_;
  FieldSet shown_;
};

}  // namespace

std::unique_ptr<ReportWriter> make_report_writer(OutputFormat format, const std::string& source, std::string& out) {
  switch (format) {
    case OutputFormat::json:
      return std::make_unique<SummaryWriter>(summary_json, out);
    case OutputFormat::html:
      return std::make_unique<ChartWriter>(summary_html, source, out);
    case OutputFormat::svg:
      return std::make_unique<ChartWriter>(summary_svg, source, out);
    case OutputFormat::trace:
      return std::make_unique<TraceWriter>(out);
    case OutputFormat::csv:
      return std::make_unique<SampleWriter>(OutputFormat::csv, out);
    case OutputFormat::jsonl:
      return std::make_unique<SampleWriter>(OutputFormat::jsonl, out);
    case OutputFormat::text:  // Markdown is how a summary is shown in a terminal too
    case OutputFormat::markdown:
      break;
  }
  return std::make_unique<SummaryWriter>(summary_markdown, out);
}

}  // namespace gpuvane
