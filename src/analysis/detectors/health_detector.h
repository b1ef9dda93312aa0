#pragma once

#include <set>
#include <string>

#include "analysis/findings/finding_log.h"

namespace gpuvane {

// Finds where a GPU was lost, stopped answering, or raised an Xid error.
class HealthDetector {
 public:
  HealthDetector(int gpu, FindingLog& log) : gpu_(gpu), log_(log) {}

  void add(const SamplePosition& now, const DeviceSample& sample);
  void finish();

 private:
  void note_xid(const SamplePosition& now, int code);
  void close(bool recovered);

  int gpu_;
  FindingLog& log_;
  DeviceState state_ = DeviceState::ok;
  Span span_;  // of the present state
  std::string error_;
  std::set<int> xid_codes_;
};

}  // namespace gpuvane
