#pragma once

#include <memory>

#include "library/run_report.h"

namespace gpuvane::python {

struct ReportView {
  std::shared_ptr<const RunReport> report;
};

}  // namespace gpuvane::python
