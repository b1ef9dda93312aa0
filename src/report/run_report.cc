#include "report/run_report.h"

#include <algorithm>
#include <deque>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "report/report_writer.h"
#include "report/run_digest.h"
#include "report/summary/brief_report.h"
#include "report/summary/fleet_report.h"
#include "report/summary/summary_charts.h"

namespace gpuvane {
namespace {

// More curves than this on top of each other cannot be read.
constexpr std::size_t kMostChartedNodes = 4;
constexpr std::size_t kReportBufferBytes = 1 << 16;
constexpr std::size_t kLongestHostInMessage = 60;

struct IgnoredHost final : HostSink {
  void add(const Frame& /*frame*/) override {}
  void finish(const RunStart& /*start*/, const RunEnd& /*end*/) override {}
};

bool holds_several_hosts(OutputFormat format) { return std::ranges::count(kFleetReportFormats, format) > 0; }

tl::unexpected<Error> refuse_second_host(const std::string& name, OutputFormat format) {
  return bad_input(
      "{} is a second host, and several can be reported only as one of {}; for {}, give the data of one host",
      ellipsize(name, kLongestHostInMessage), join_format_names(kFleetReportFormats, ", "), format_name(format));
}

// Reads the whole source, and fails if a report in a format for one host would.
Result<> check_has_one_host(const RunSource& source, OutputFormat format) {
  IgnoredHost ignored;
  bool has_host = false;
  const SinkForHost sink_for = [&](const std::string& name) -> Result<HostSink*> {
    if (std::exchange(has_host, true)) return refuse_second_host(name, format);
    return &ignored;
  };
  return source.read(sink_for, [] { return false; }).map([](const auto& /*names*/) {});
}

// Reads the source once more, for the charts of one node.
Result<charts::RunSeries> collect_series(const RunSource& source, std::size_t wanted) {
  IgnoredHost ignored;
  RunDigest digest(/*is_charted=*/true);
  std::size_t next = 0;
  const SinkForHost sink_for = [&](const std::string& /*name*/) -> Result<HostSink*> {
    if (next++ == wanted) return &digest;
    return &ignored;
  };
  const auto read = source.read(sink_for, [&] { return digest.series.has_value(); });
  if (digest.series) return std::move(*digest.series);
  if (!read) return propagate(read);
  return failure("{} changed while it was being read", source.name);
}

// The sink of the first host, and the owner of the others'.
class ReportBuilder final : public HostSink {
 public:
  ReportBuilder(const RunSource& source, const ReportRequest& request) : source_(source), request_(request) {
    // A page is drawn from the digests instead, because it may turn out to show several hosts.
    if (!is_page() && !request.is_brief) writer_ = make_report_writer(request.format, source.name, text_);
  }

  Result<std::optional<FleetSummary>> build() {
    const StopRequest should_stop = [this] { return !delivery_ || (!*delivery_ && !request_.needs_summary); };
    const auto names = source_.read([this](const std::string& name) { return sink_for(name); }, should_stop);
    if (!delivery_) return propagate(delivery_);
    if (should_stop()) return std::nullopt;
    if (!names) return propagate(names);

    std::vector<NamedRun> nodes;
    nodes.reserve(names->size());
    for (std::size_t i = 0; i < names->size(); ++i) {
      Summary& summary = digests_[i].summary;
      summary.is_still_going = request_.is_being_recorded && !summary.end.elapsed;
      nodes.push_back({(*names)[i], std::move(summary)});
    }
    FleetSummary fleet = summarize_fleet(std::move(nodes));
    if (request_.is_brief) {
      delivery_ = request_.write(request_.format == OutputFormat::json ? brief_json(fleet) : brief_markdown(fleet));
    } else if (fleet.nodes.size() == 1) {
      write_one_host(fleet.nodes.front().summary);
    } else {
      delivery_ = render_fleet(fleet).and_then(request_.write);
    }
    if (!delivery_) return propagate(delivery_);
    return std::optional(std::move(fleet));
  }

  void add(const Frame& frame) override {
    digests_.front().add(frame);
    if (!writer_ || !has_reader()) return;
    writer_->add(frame);
    if (text_.size() >= kReportBufferBytes) flush();
  }

  void finish(const RunStart& start, const RunEnd& end) override { digests_.front().finish(start, end); }

 private:
  bool is_page() const { return request_.format == OutputFormat::html; }
  bool has_reader() const { return delivery_.value_or(false); }

  Result<HostSink*> sink_for(const std::string& name) {
    const std::size_t position = digests_.size();
    if (position > 0 && !holds_several_hosts(request_.format)) return refuse_second_host(name, request_.format);
    RunDigest& digest = digests_.emplace_back(is_page() && position < kMostChartedNodes);
    if (position == 0) return this;
    return &digest;
  }

  void flush() {
    delivery_ = request_.write(text_);
    text_.clear();
  }

  void write_one_host(const Summary& summary) {
    if (is_page()) {
      delivery_ = request_.write(summary_html(summary, *digests_.front().series, source_.name));
    } else if (has_reader()) {
      writer_->finish(summary);
      flush();
      for (const std::string& warning : writer_->warnings()) request_.on_warning(warning);
    }
  }

  Result<std::string> render_fleet(const FleetSummary& fleet) {
    if (is_page()) return render_fleet_page(fleet);
    return request_.format == OutputFormat::json ? fleet_json(fleet) : fleet_markdown(fleet);
  }

  // The charts show the straggler, unless that would take a second reading of a pipe, and then the first other nodes.
  Result<std::string> render_fleet_page(const FleetSummary& fleet) {
    std::vector<std::size_t> shown;
    if (fleet.straggler) {
      auto& series = digests_[fleet.straggler->node].series;
      if (!series && source_.can_be_read_again) {
        auto collected = collect_series(source_, fleet.straggler->node);
        if (!collected) return propagate(collected);
        series = std::move(*collected);
      }
      if (series) shown.push_back(fleet.straggler->node);
    }
    for (std::size_t node = 0; node < fleet.nodes.size() && shown.size() < kMostChartedNodes; ++node) {
      if (std::ranges::count(shown, node) == 0) shown.push_back(node);
    }
    std::vector<charts::ChartedRun> charted;
    charted.reserve(shown.size());
    for (const std::size_t node : shown)
      charted.push_back({fleet.nodes[node].name, &fleet.nodes[node].summary, &*digests_[node].series});
    return fleet_html(fleet, charted);
  }

  const RunSource& source_;
  const ReportRequest& request_;
  std::deque<RunDigest> digests_;  // one for each host
  std::string text_;               // what the writer has made and has not yet been sent
  std::unique_ptr<ReportWriter> writer_;
  Result<bool> delivery_ = true;  // the outcome of the last write
};

}  // namespace

Result<std::optional<FleetSummary>> write_report(const RunSource& source, const ReportRequest& request) {
  // These formats are written while the source is read, so a late failure would already have replaced the old file.
  if (request.replaces_file && source.can_be_read_again && !holds_several_hosts(request.format)) {
    if (const auto checked = check_has_one_host(source, request.format); !checked) return propagate(checked);
  }
  return ReportBuilder(source, request).build();
}

}  // namespace gpuvane
