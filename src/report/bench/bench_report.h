#pragma once

#include "launch/bench/rounds.h"
#include "model/frame.h"
#include "report/groups/group_report.h"

namespace gpuvane {

// A benchmark that has ended.
struct BenchRecord {
  BenchResult result;
  RoundSettings settings;
  std::string assignment_name;  // "GPUs 2, 3"
  std::vector<Device> cards;
  std::vector<std::string> notes;
};

// It points into the record.
GroupReport bench_report(const BenchRecord& record);

}  // namespace gpuvane
