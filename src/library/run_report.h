#pragma once

#include <string>
#include <vector>

#include "analysis/summarizer.h"
#include "report/charts/collector.h"

namespace gpuvane {

// All that is needed to write a run's summary in any format, with its charts.
struct RunReport {
  Summary summary;
  charts::RunSeries series;
  std::string source;  // the report's title if the run has no command: the host or the file
  std::vector<std::string> warnings;
};

// Makes a RunReport in one pass and bounded memory.
class RunReporter final : public FrameSink {
 public:
  void add(const Frame& frame) override {
    summarizer_.add(frame);
    collector_.add(frame);
  }

  // Call once, after the last frame.
  RunReport finish(const RunStart& start, const RunEnd& end) {
    return {.summary = summarizer_.finish(start, end), .series = collector_.finish()};
  }

 private:
  Summarizer summarizer_;
  charts::Collector collector_;
};

}  // namespace gpuvane
