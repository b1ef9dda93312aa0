#pragma once

#include <string>

namespace gpuvane {

// Describes a process, from what /proc says about it.
struct ProcessIdentity {
  std::string user;
  std::string name;
  std::string command;
  std::string container;
  std::string slurm_job;
  bool of_command = false;  // it is the monitored command, or descends from it

  friend bool operator==(const ProcessIdentity&, const ProcessIdentity&) = default;
};

}  // namespace gpuvane
