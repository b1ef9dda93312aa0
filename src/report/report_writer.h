#pragma once

// The formats in which one host's run can be reported, behind one interface.

#include <memory>
#include <string>
#include <vector>

#include "analysis/summary.h"
#include "report/formats.h"

namespace gpuvane {

// Takes a run's frames and then its summary, and appends the report to a string that the caller may drain at any time.
// The formats that hold every sample append as they go, and the others at the end.
class ReportWriter : public FrameSink {
 public:
  virtual void finish(const Summary& summary) = 0;

  // Says what the format had to leave out.
  virtual std::vector<std::string> warnings() const { return {}; }
};

// `source` names the run if no command does: printable text, such as the name of its file.
std::unique_ptr<ReportWriter> make_report_writer(OutputFormat format, const std::string& source, std::string& out);

}  // namespace gpuvane
