#pragma once

#include "model/probe.h"

namespace gpuvane {

inline void append_reports(ProbeReports& reports, const ProbeReports& later) {
  const auto append = [](auto& list, const auto& more) { list.insert(list.end(), more.begin(), more.end()); };
  append(reports.allocators, later.allocators);
  append(reports.failures, later.failures);
  append(reports.errors, later.errors);
  append(reports.problems, later.problems);
}

}  // namespace gpuvane
