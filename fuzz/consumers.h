#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "analysis/findings/live_findings.h"
#include "analysis/summarizer.h"
#include "model/fleet.h"
#include "recording/compressed_frames.h"
#include "report/report_writer.h"

namespace gpuvane::fuzz {

// Checks what model/frame.h promises of a sample.
void require_sound(const DeviceSample& gpu);

// Does with one host's run what the commands would, so that a fuzzed reader's output also tests the code after it.
class Consumers final : public HostSink {
 public:
  // Writing every format for each input would be slow, so `pick`, which may be any number, chooses one.
  explicit Consumers(std::size_t pick);

  void add(const Frame& frame) override;
  void finish(const RunStart& start, const RunEnd& end) override;

 private:
  void check_report() const;
  void check_recording();

  OutputFormat format_;
  std::string report_;
  std::unique_ptr<ReportWriter> writer_;
  Summarizer summarizer_;
  Timeline timeline_;
  LiveFindings live_;
  CompressedFrameBuffer recorded_{std::size_t{1} << 30, Duration::max()};
};

}  // namespace gpuvane::fuzz
