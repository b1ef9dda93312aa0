#pragma once

#include <memory>
#include <optional>

#include "analysis/summarizer.h"
#include "model/fleet.h"
#include "report/charts/collector.h"

namespace gpuvane {

// Keeps what a report needs of one host's run: its summary and, if it is to be drawn, the series for its charts.
class RunDigest final : public HostSink {
 public:
  explicit RunDigest(bool is_charted) {
    if (is_charted) collector_.emplace();
  }

  void add(const Frame& frame) override {
    summarizer_->add(frame);
    if (collector_) collector_->add(frame);
  }

  void finish(const RunStart& start, const RunEnd& end) override {
    summary = summarizer_->finish(start, end);
    if (collector_) series = collector_->finish();
    summarizer_.reset();  // it is far larger than its summary, and there may be hundreds of nodes
  }

  // These are set by finish().
  Summary summary;
  std::optional<charts::RunSeries> series;

 private:
  std::unique_ptr<Summarizer> summarizer_ = std::make_unique<Summarizer>();
  std::optional<charts::Collector> collector_;
};

}  // namespace gpuvane
