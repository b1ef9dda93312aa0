#pragma once

#include <memory>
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

inline bool is_of_command(const std::shared_ptr<const ProcessIdentity>& identity) {
  return identity && identity->of_command;
}

}  // namespace gpuvane
