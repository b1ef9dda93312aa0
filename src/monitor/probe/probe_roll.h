#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "model/frame.h"
#include "monitor/probe/probe_endpoint.h"

namespace gpuvane {

// A probe that has not loaded cannot say so. This compares who was heard from with who was there.
class ProbeRoll {
 public:
  void note_message(int pid, bool has_report);  // a reading, or the reason why there is none
  void note_processes(const Frame& frame);

  // For the end of the run: why there are no readings, or none from a process that used a GPU.
  std::vector<std::string> problems(std::string_view command, ProbeStart start = ProbeStart::with_command) const;

 private:
  void note_silent(std::map<int, std::string>& silent, int pid, const ProcessIdentity& identity) const;

  std::set<int> heard_;
  bool has_report_ = false;
  // The command lines of some that have not been heard from, by pid.
  std::map<int, std::string> silent_on_gpu_;
  std::map<int, std::string> silent_pythons_;
};

}  // namespace gpuvane
