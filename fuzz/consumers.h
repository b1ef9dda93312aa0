#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "analysis/findings/live_findings.h"
#include "analysis/summarizer.h"
#include "model/frame.h"
#include "recording/compressed_frames.h"
#include "report/report_writer.h"

namespace gpuvane::fuzz {

// What model/frame.h promises of a sample.
void require_sound(const DeviceSample& gpu);

// Does with a run what the commands would, so that a reader is also held to what comes after it.
class Consumers final : public FrameSink {
 public:
  // All formats for each input would be slow, so any number picks one.
  explicit Consumers(std::size_t pick);

  void add(const Frame& frame) override;
  void finish(const RunStart& start, const RunEnd& end);

 private:
  void check_report() const;
  void check_tape();

  ReportFormat format_;
  std::string report_;
  std::unique_ptr<ReportWriter> writer_;
  Summarizer summarizer_;
  Timeline timeline_;
  LiveFindings live_;
  CompressedFrameBuffer tape_{std::size_t{1} << 30, Duration::max()};
};

}  // namespace gpuvane::fuzz
